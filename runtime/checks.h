// Checks on what a C caller passes.
#pragma once

#include "status.h"

namespace km::host {

inline Status check_not_null(const char* name, const void* pointer) {
  return pointer ? Status::ok() : Status::invalid("%s is null", name);
}

// Guessing the members that a caller left out, or ignoring those that it added, could change a result unseen.
inline Status check_struct_size(const char* name, size_t given, size_t expected) {
  if (given == expected) return Status::ok();
  return Status::invalid(
      "%s->struct_size is %zu, but this library's is %zu: %s; set it with sizeof, and compile against the "
      "library's own header",
      name, given, expected,
      given == 0         ? "it was not set"
      : given < expected ? "no earlier header of this library had that size"
                         : "the caller's header is newer");
}

}  // namespace km::host
