// How well code for one architecture suits a device of another: 0 if it cannot run there, else more is
// better.
#pragma once

#include <stdio.h>
#include <string.h>

namespace km::host {

// The names must be equal, and the device must have each suffix of the code's, such as :xnack-.
inline int amd_fit(const char* code, const char* device) {
  const size_t length = strcspn(code, ":");
  if (length != strcspn(device, ":") || strncmp(code, device, length) != 0) return 0;
  int fit = 1;
  for (const char* suffix = strchr(code, ':'); suffix; suffix = strchr(suffix + 1, ':'), ++fit) {
    if (!memmem(device, strlen(device), suffix, 1 + strcspn(suffix + 1, ":"))) return 0;
  }
  return fit;
}

// A cubin also runs on the later minor versions of its major version, unless its name ends in `a`.
// sm_80's does not here, since sm_86 and sm_89 have less shared memory than its instances may use.
inline int nvidia_fit(const char* code, const char* device) {
  int built = 0, found = 0;
  char letter = 0;
  if (sscanf(code, "sm_%d%c", &built, &letter) < 1 || sscanf(device, "sm_%d", &found) < 1) return 0;
  const bool carries_over = letter != 'a' && built != 80 && built / 10 == found / 10 && built < found;
  return built == found || carries_over ? 2 * built + (letter == 'a') : 0;
}

}  // namespace km::host
