// What the runtime knows of an instance that is a host function, and launches its own kernels.
#pragma once

#include <stddef.h>

namespace km::host {

// `args` is the operator's C struct, and `plan` its Plan. A null message means yes, or success.
struct HostFunction {
  const char* (*refusal)(const void* args);
  size_t (*workspace_size)(const void* args, const void* plan);
  const char* (*launch)(const void* args, const void* plan, void* workspace, void* stream);
};

}  // namespace km::host
