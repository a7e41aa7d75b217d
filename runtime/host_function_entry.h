// Turns the struct that a user's template defines into the one symbol that its instance exports.
#pragma once

#include <stdio.h>

#include <exception>

#include "host_function.h"

namespace km::host {

// No exception may reach the C interface.
template <class Body>
const char* message_of(Body body) {
#ifdef __cpp_exceptions
  static thread_local char message[256];
  try {
    return body();
  } catch (const std::exception& error) {
    snprintf(message, sizeof message, "%s", error.what());
    return message;
  } catch (...) {
    return "an exception was thrown";
  }
#else
  return body();
#endif
}

template <class Instance, class Args>
struct HostFunctionOf {
  static const Args& typed(const void* args) { return *static_cast<const Args*>(args); }

  // Sizing is tried here too, since only a refusal can report that it throws.
  static const char* refusal(const void* args) {
    return message_of([&] {
      const char* reason = Instance::refusal(typed(args));
      if (!reason) workspace_size(args);
      return reason;
    });
  }

  static size_t workspace_size(const void* args) { return Instance::workspace_size(typed(args)); }

  static const char* launch(const void* args, void* workspace, void* stream) {
    return message_of([&] { return Instance::launch(typed(args), workspace, stream); });
  }
};

}  // namespace km::host

#define KM_HOST_FUNCTION(name, Args)                                                                     \
  extern "C" __attribute__((visibility("default"))) const km::host::HostFunction* km_function_##name() { \
    using Of = km::host::HostFunctionOf<name, Args>;                                                     \
    static const km::host::HostFunction function{Of::refusal, Of::workspace_size, Of::launch};           \
    return &function;                                                                                    \
  }
