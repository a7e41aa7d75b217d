// AMD: atomics and transposing reads. Tiles reach LDS through registers, so there is never a copy to wait
// for.
#pragma once

#include "kernelmill/arch/amd/arithmetic.h"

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

// Adds 1 to a counter in global memory, and returns what it held.
KM_DEVICE u32 take_ticket(u32* counter) {
  return __hip_atomic_fetch_add(counter, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

// Orders this thread's accesses to global memory as the whole device sees them.
KM_DEVICE void device_fence() { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent"); }

// Each group of 16 lanes reads four rows of 16 two-byte elements, and each lane gets one column. Lane l gives
// the address of row l / 4, from column l % 4 * 4 on. It needs the whole wave.
KM_DEVICE void read_transposed(u32* words, const void* shared) {
#if KM_HAS_TRANSPOSING_READ
  using Source = __attribute__((address_space(3))) Vector<short, 4>;
  const auto column = __builtin_amdgcn_ds_read_tr16_b64_v4i16((Source*)shared);
  __builtin_memcpy(words, &column, sizeof column);
#else
  __builtin_trap();  // kHasTransposingRead leaves every call out
#endif
}

KM_DEVICE void commit_copies() {}

template <int GroupsLeftPending>
KM_DEVICE void wait_copies() {}

// Named by code that kHasAsyncCopy and kHasMatrixLoad leave out.
template <class T>
KM_DEVICE void copy_async(T* shared, const T* global, bool inside) = delete;
template <int Count, bool Transposed, class T>
KM_DEVICE void load_matrices(u32* words, const T* shared_row) = delete;

}  // namespace km
