// The one search for libamdhip64, which `kernelmill doctor` also compiles and runs.
#pragma once

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared_object.h"

namespace km::host::hip_library {

constexpr const char* kNames[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                  "libamdhip64.so.5"};
// Inside site-packages: ROCm's own wheel, and PyTorch's for ROCm.
constexpr const char* kWheelFolders[] = {"_rocm_sdk_core/lib", "torch/lib"};
constexpr int kOldestPython = 11, kNewestPython = 30;

struct Path {
  char text[4096] = {};
};

template <class... Parts>
bool find_in(Path& path, const char* folder_format, Parts... parts) {
  char folder[sizeof path.text - 32];
  snprintf(folder, sizeof folder, folder_format, parts...);
  for (const char* name : kNames) {
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    if (access(path.text, R_OK) == 0) return true;
  }
  return false;
}

inline bool find_by_settings(Path& path) {
  const char* folders = secure_getenv("LD_LIBRARY_PATH");
  while (folders && *folders) {
    const int length = strcspn(folders, ":");
    if (length && find_in(path, "%.*s", length, folders)) return true;
    folders += length + (folders[length] == ':');
  }
  const char* rocm = secure_getenv("ROCM_PATH");
  return rocm && *rocm && find_in(path, "%s/lib", rocm);
}

// In Python, an extension module that is loaded shows where the packages are.
inline int find_beside_module(dl_phdr_info* module, size_t, void* path) {
  const char* packages = strstr(module->dlpi_name, "-packages/");
  if (!packages) return false;
  const int length = packages - module->dlpi_name;
  for (const char* wheel : kWheelFolders) {
    if (find_in(*static_cast<Path*>(path), "%.*s-packages/%s", length, module->dlpi_name, wheel)) return true;
  }
  return false;
}

inline bool find_in_environment(Path& path, const char* variable) {
  const char* prefix = secure_getenv(variable);
  for (int minor = kOldestPython; prefix && *prefix && minor <= kNewestPython; ++minor) {
    for (const char* wheel : kWheelFolders) {
      if (find_in(path, "%s/lib/python3.%d/site-packages/%s", prefix, minor, wheel)) return true;
    }
  }
  return false;
}

inline SharedObject open() {
  SharedObject library;
  Path path;
  const bool chosen = library.take_loaded(kNames) || (find_by_settings(path) && library.open(path.text)) ||
                      (dl_iterate_phdr(find_beside_module, &path) && library.open(path.text)) ||
                      (find_in_environment(path, "VIRTUAL_ENV") && library.open(path.text)) ||
                      (find_in_environment(path, "CONDA_PREFIX") && library.open(path.text));
  if (!chosen && !library.open_any(kNames) && find_in(path, "%s", "/opt/rocm/lib")) library.open(path.text);
  return library;
}

}  // namespace km::host::hip_library
