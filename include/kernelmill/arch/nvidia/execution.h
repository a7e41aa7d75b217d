// NVIDIA: who a thread is, how threads meet, and the kernel's entry point.
#pragma once

#include "kernelmill/arch/target.h"

namespace km {

#define KM_SPECIAL_REGISTER(function, name)       \
  KM_DEVICE u32 function() {                      \
    u32 value;                                    \
    asm("mov.u32 %0, %%" name ";" : "=r"(value)); \
    return value;                                 \
  }
KM_SPECIAL_REGISTER(thread_x, "tid.x")
KM_SPECIAL_REGISTER(block_x, "ctaid.x")
KM_SPECIAL_REGISTER(block_y, "ctaid.y")
KM_SPECIAL_REGISTER(block_z, "ctaid.z")
KM_SPECIAL_REGISTER(grid_x, "nctaid.x")
#undef KM_SPECIAL_REGISTER

// The mask tells the optimiser that the id is small and not negative.
KM_DEVICE int thread_id() { return thread_x() & 1023; }
KM_DEVICE int warp_id() { return thread_id() / kWaveSize; }

KM_DEVICE void block_barrier() { asm volatile("bar.sync 0;" ::: "memory"); }
KM_DEVICE void wave_barrier() { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

KM_DEVICE float shuffle_xor(float value, int lanes) {
  float other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(other) : "f"(value), "r"(lanes));
  return other;
}

// By way of a shuffle, from which the compiler learns that the whole warp agrees.
KM_DEVICE int same_in_wave(int value) {
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
  return value;
}

KM_DEVICE bool wave_any(bool condition) {
  int any;
  asm volatile(
      "{.reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.any.pred p, p, 0xffffffff; selp.s32 %0, 1, 0, p;}"
      : "=r"(any)
      : "r"(int(condition)));
  return any;
}

// A kernel launched to overlap the previous one must wait before it reads that one's results.
KM_DEVICE void let_next_kernel_start() {
  if constexpr (kHasDependentLaunch) asm volatile("griddepcontrol.launch_dependents;");
}

KM_DEVICE void wait_for_previous_kernel() {
  if constexpr (kHasDependentLaunch) asm volatile("griddepcontrol.wait;" ::: "memory");
}

}  // namespace km

#ifndef KM_ENTRY_ATTRIBUTES
#define KM_ENTRY_ATTRIBUTES(Kernel)
#endif

#define KM_ENTRY(name, Kernel)                                                                              \
  extern "C" {                                                                                              \
  __attribute__((device)) extern const unsigned km_geometry[3] = {Kernel::kThreads, sizeof(Kernel::Shared), \
                                                                  sizeof(Kernel::Params)};                  \
  __attribute__((global)) void __attribute__((launch_bounds(Kernel::kThreads, Kernel::kBlocksPerCu)))       \
  KM_ENTRY_ATTRIBUTES(Kernel) name(const __attribute__((grid_constant)) Kernel::Params params) {            \
    extern __attribute__((shared, aligned(1024))) char km_shared[];                                         \
    Kernel::run(params, *reinterpret_cast<Kernel::Shared*>(km_shared));                                     \
  }                                                                                                         \
  }
