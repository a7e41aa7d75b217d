// AMD: who a thread is, how threads meet, and the kernel's entry point.
#pragma once

#include "kernelmill/arch/target.h"

namespace km {

KM_DEVICE int thread_id() { return __builtin_amdgcn_workitem_id_x(); }
KM_DEVICE int warp_id() { return __builtin_amdgcn_readfirstlane(thread_id() / kWaveSize); }
KM_DEVICE u32 block_x() { return __builtin_amdgcn_workgroup_id_x(); }
KM_DEVICE u32 block_y() { return __builtin_amdgcn_workgroup_id_y(); }
KM_DEVICE u32 block_z() { return __builtin_amdgcn_workgroup_id_z(); }

// Barriers order LDS alone, so that global loads stay in flight across them.
// Before clang 19 a fence cannot be narrowed to LDS.
KM_DEVICE void block_barrier() {
#if __clang_major__ >= 19
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#endif
}

// Orders LDS among the lanes of one wave.
KM_DEVICE void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The value of the lane whose id is this one's xor `lanes`.
KM_DEVICE float shuffle_xor(float value, int lanes) {
  const int source = thread_id() % kWaveSize ^ lanes;
  return bit_cast<float>(__builtin_amdgcn_ds_bpermute(source * 4, bit_cast<int>(value)));
}

// For a value that all lanes share. Where a wave has scalar registers, this moves it into one.
KM_DEVICE int same_in_wave(int value) { return __builtin_amdgcn_readfirstlane(value); }

KM_DEVICE bool wave_any(bool condition) {
#if KM_WAVE_SIZE == 64
  return __builtin_amdgcn_ballot_w64(condition) != 0;
#else
  return __builtin_amdgcn_ballot_w32(condition) != 0;
#endif
}

// Launches never overlap here.
KM_DEVICE void let_next_kernel_start() {}
KM_DEVICE void wait_for_previous_kernel() {}

// A CU has four SIMDs, and the compiler budgets registers by the waves on one of them.
template <class Kernel>
inline constexpr int kWavesPerSimd = (Kernel::kThreads * Kernel::kBlocksPerCu / kWaveSize + 3) / 4;

}  // namespace km

#define KM_ENTRY(name, Kernel)                                                                       \
  extern "C" __attribute__((constant, used))                                                         \
  const unsigned km_geometry[3] = {Kernel::kThreads, 0, sizeof(Kernel::Params)};                     \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(Kernel::kThreads, Kernel::kThreads), \
                            amdgpu_waves_per_eu(km::kWavesPerSimd<Kernel>))) void                    \
  name(const Kernel::Params params) {                                                                \
    __attribute__((shared)) Kernel::Shared shared;                                                   \
    Kernel::run(params, shared);                                                                     \
  }
