# kernelmill_add_library(<target> CONFIG <file or shipped name>
#                        [TARGETS <target>...] [ONLY <expression>] [OUT <folder>] [JOBS <count>])
#
# Adds an imported shared library that `kernelmill build` makes during the project's build. The keywords are
# that command's options. The target's property KERNELMILL_OUT is the output folder.
include_guard(GLOBAL)
cmake_policy(VERSION 3.19...3.31)

find_program(KERNELMILL_EXECUTABLE kernelmill REQUIRED DOC "The kernelmill command")

function(kernelmill_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG;ONLY;OUT;JOBS" "TARGETS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_CONFIG)
    message(FATAL_ERROR "kernelmill_add_library(${target}) needs CONFIG, and takes TARGETS, ONLY, OUT and JOBS; "
                        "it was given: ${ARGN}")
  endif()
  if(NOT DEFINED arg_OUT)
    set(arg_OUT "kernelmill/${target}")
  endif()
  get_filename_component(out "${arg_OUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  _kernelmill_library_names(name soname "${arg_CONFIG}")
  set(library "${out}/lib/lib${name}.so")

  list(TRANSFORM arg_TARGETS PREPEND "--target=" OUTPUT_VARIABLE options)
  if(DEFINED arg_ONLY)
    string(REPLACE "\n" " " only "${arg_ONLY}")
    list(APPEND options "--only=${only}")
  endif()
  if(DEFINED arg_JOBS)
    list(APPEND options "--jobs=${arg_JOBS}")
  endif()

  # It runs on every build: only kernelmill knows all that a library depends on, and it leaves the files'
  # times alone when nothing has changed.
  add_custom_target(${target}_build ALL
    COMMAND "${KERNELMILL_EXECUTABLE}" build "${arg_CONFIG}" --out "${out}" ${options}
    BYPRODUCTS "${library}" "${out}/include/${name}.h"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building kernelmill library ${target}"
    USES_TERMINAL VERBATIM)

  file(MAKE_DIRECTORY "${out}/include")  # CMake refuses an imported include folder that is missing
  add_library(${target} SHARED IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${library}"
    IMPORTED_SONAME "${soname}"
    INTERFACE_INCLUDE_DIRECTORIES "${out}/include"
    KERNELMILL_OUT "${out}")
  add_dependencies(${target} ${target}_build)
endfunction()

# kernelmill_install_library(<target>)
#
# Has `cmake --install` copy the library with its packs, header, and CMake and pkg-config files.
function(kernelmill_install_library target)
  get_target_property(out ${target} KERNELMILL_OUT)
  install(DIRECTORY "${out}/lib" "${out}/include" "${out}/share" DESTINATION . USE_SOURCE_PERMISSIONS)
endfunction()

# The config names the library, so CMake also runs again when a file that the config reads changes.
function(_kernelmill_library_names name_variable soname_variable config)
  execute_process(
    COMMAND "${KERNELMILL_EXECUTABLE}" cmake --describe "${config}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    OUTPUT_VARIABLE description ERROR_VARIABLE error RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "kernelmill cannot read ${config} (${status})\n  ${error}")
  endif()
  string(JSON count LENGTH "${description}" sources)
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON source GET "${description}" sources ${index})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  endforeach()
  string(JSON name GET "${description}" name)
  string(JSON soname GET "${description}" soname)
  set(${name_variable} "${name}" PARENT_SCOPE)
  set(${soname_variable} "${soname}" PARENT_SCOPE)
endfunction()
