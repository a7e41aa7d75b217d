// AMD: atomics. Tiles reach LDS through registers, so there is never a copy to wait for.
#pragma once

#include "kernelmill/arch/target.h"

namespace km {

// Adds N consecutive values, aligned as a whole, to global memory.
template <int N>
KM_DEVICE void atomic_add(float* address, const float* values) {
  KM_UNROLL
  for (int i = 0; i < N; ++i) {
    __hip_atomic_fetch_add(address + i, values[i], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  }
}

KM_DEVICE void atomic_max(u32* address, u32 value) {
  __hip_atomic_fetch_max(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

KM_DEVICE u32 take_ticket(u32* counter) {
  return __hip_atomic_fetch_add(counter, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

// Orders this thread's accesses to global memory as the whole device sees them.
KM_DEVICE void device_fence() { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent"); }

KM_DEVICE void commit_copies() {}

template <int GroupsLeftPending>
KM_DEVICE void wait_copies() {}

// Named by code that kHasAsyncCopy and kHasMatrixLoad leave out.
template <class T>
KM_DEVICE void copy_async(T* shared, const T* global, bool inside) = delete;
template <int Count, bool Transposed, class T>
KM_DEVICE void load_matrices(u32* words, const T* shared_row) = delete;

}  // namespace km
