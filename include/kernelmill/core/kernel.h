// Turns a kernel type into a code object's entry point.
//
// A kernel type has `Params` (passed by value), `Shared` (the block's shared memory), `kThreads`,
// `kBlocksPerCu`, and `KM_DEVICE static void run(const Params&, Shared&)`.
#pragma once

#include "kernelmill/core/basics.h"

namespace km {

// Takes and returns the kernel's own `params`, for a kernel that reads more of them than AMD's scalar
// registers hold. The compiler would load them all early, spill them, and leave a stack frame behind.
template <class Params>
KM_DEVICE const Params& read_when_needed(const Params& params) {
#if defined(__AMDGCN__)
  auto* arguments = __builtin_amdgcn_kernarg_segment_ptr();
  asm volatile("" : "+s"(arguments));
  return *(const Params*)arguments;
#else
  return params;
#endif
}

// Returns an integer or a pointer, and hides from NVIDIA's compiler where it came from. So what follows from
// it is computed here, and not ahead of a loop, where it would wait in registers.
template <class T>
KM_DEVICE T compute_from_here(T value) {
#if defined(__NVCC__)
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
#endif
  return value;
}

}  // namespace km

#define KM_INSTANCE(name, ...)                                                                   \
  using km_kernel = __VA_ARGS__;                                                                 \
  static_assert(km_kernel::kThreads % km::kWaveSize == 0, "a block is made of whole waves");     \
  static_assert(sizeof(km_kernel::Shared) <= KM_LDS_BYTES, "the tiles exceed the target's LDS"); \
  KM_ENTRY(name, km_kernel)
