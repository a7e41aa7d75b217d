// Turns the struct that a user's template defines into the one symbol that its instance exports.
#pragma once

#include <stdio.h>
#include <string.h>

#include <exception>
#include <type_traits>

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

// An instance's workspace_size and launch may each take the Plan after the arguments.
struct Sizing {
  template <class I, class... Values>
  auto operator()(I*, Values... values) -> decltype(I::workspace_size(values...));
};
struct Launching {
  template <class I, class... Values>
  auto operator()(I*, Values... values) -> decltype(I::launch(values...));
};

template <class Instance, class Args, class Plan>
struct HostFunctionOf {
  static constexpr bool kSizesByPlan = std::is_invocable_v<Sizing, Instance*, Args, Plan>;
  static constexpr bool kLaunchesByPlan = std::is_invocable_v<Launching, Instance*, Args, Plan, void*, void*>;

  static const Args& typed(const void* args) { return *static_cast<const Args*>(args); }

  static Plan typed_plan(const void* instances) {
    Plan plan;
    memcpy(&plan, instances, sizeof plan);
    return plan;
  }

  // Sizing is tried here too, since only a refusal can report that it throws.
  static const char* refusal(const void* args) {
    return message_of([&] {
      const char* reason = Instance::refusal(typed(args));
      if constexpr (!kSizesByPlan) {
        if (!reason) Instance::workspace_size(typed(args));
      }
      return reason;
    });
  }

  static size_t workspace_size(const void* args, const void* plan) {
    size_t bytes = 0;
    message_of([&]() -> const char* {
      if constexpr (kSizesByPlan)
        bytes = Instance::workspace_size(typed(args), typed_plan(plan));
      else
        bytes = Instance::workspace_size(typed(args));
      return nullptr;
    });
    return bytes;
  }

  static const char* launch(const void* args, const void* plan, void* workspace, void* stream) {
    return message_of([&] {
      // There was no plan when it was asked, so if sizing throws, this call reports it.
      if constexpr (kSizesByPlan) Instance::workspace_size(typed(args), typed_plan(plan));
      if constexpr (kLaunchesByPlan)
        return Instance::launch(typed(args), typed_plan(plan), workspace, stream);
      else
        return Instance::launch(typed(args), workspace, stream);
    });
  }
};

}  // namespace km::host

#define KM_HOST_FUNCTION(name, Args, Plan)                                                               \
  extern "C" __attribute__((visibility("default"))) const km::host::HostFunction* km_function_##name() { \
    using Of = km::host::HostFunctionOf<name, Args, Plan>;                                               \
    static const km::host::HostFunction function{Of::refusal, Of::workspace_size, Of::launch};           \
    return &function;                                                                                    \
  }
