cmake_minimum_required(VERSION 3.19)
project(multiply CXX)

execute_process(COMMAND kernelmill cmake OUTPUT_VARIABLE module
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
include("${module}")

set(GPU_TARGETS "" CACHE STRING "Such as gfx942;sm_90a. Empty for the GPU that is present, or the emulator.")
kernelmill_add_library(kernels CONFIG library.yaml TARGETS ${GPU_TARGETS})

add_executable(multiply multiply.cpp)
target_compile_features(multiply PRIVATE cxx_std_17)
target_link_libraries(multiply PRIVATE kernels)

set_target_properties(multiply PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS multiply)
kernelmill_install_library(kernels)
