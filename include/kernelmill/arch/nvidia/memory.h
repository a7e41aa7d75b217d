// NVIDIA: atomics, asynchronous copies and matrix loads.
#pragma once

#include "kernelmill/arch/target.h"

extern "C" __attribute__((device)) unsigned long __nv_cvta_generic_to_shared_impl(const void*);

namespace km {

KM_DEVICE u32 shared_address(const void* pointer) { return u32(__nv_cvta_generic_to_shared_impl(pointer)); }

// Adds N consecutive values, aligned as a whole, to global memory.
template <int N>
KM_DEVICE void atomic_add(float* address, const float* values) {
  constexpr int kStep = !kHasVectorAtomics ? 1 : N % 4 == 0 ? 4 : N % 2 == 0 ? 2 : 1;
  KM_UNROLL
  for (int i = 0; i < N; i += kStep) {
    if constexpr (kStep == 4) {
      asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address + i), "f"(values[i]),
                   "f"(values[i + 1]), "f"(values[i + 2]), "f"(values[i + 3]));
    } else if constexpr (kStep == 2) {
      asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(address + i), "f"(values[i]),
                   "f"(values[i + 1]));
    } else {
      asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address + i), "f"(values[i]));
    }
  }
}

KM_DEVICE void atomic_max(u32* address, u32 value) {
  asm volatile("red.global.max.u32 [%0], %1;" ::"l"(address), "r"(value));
}

KM_DEVICE u32 take_ticket(u32* counter) {
  u32 ticket;
  asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], 1;" : "=r"(ticket) : "l"(counter));
  return ticket;
}

// Orders this thread's accesses to global memory as the whole device sees them.
KM_DEVICE void device_fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

// A flag that another block polls. A device_fence before the store makes it a release.
KM_DEVICE void store_relaxed(u32* address, u32 value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

KM_DEVICE u32 load_acquire(const u32* address) {
  u32 value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

// Starts copying 16 bytes, or writing 16 zeros without reading when the source is not inside.
KM_DEVICE void copy_async(void* shared, const void* global, bool inside) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
               "l"(global), "r"(inside ? 16 : 0)
               : "memory");
}

KM_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int GroupsLeftPending>
KM_DEVICE void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(GroupsLeftPending) : "memory");
}

// Loads Count 8x8 matrices of 16-bit cells. Lane 8i + r points at row r of matrix i.
template <int Count, bool Transposed>
KM_DEVICE void load_matrices(u32* words, const void* shared_row) {
#define KM_LDMATRIX(order)                                                                   \
  if constexpr (Count == 4) {                                                                \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])            \
                 : "r"(shared_address(shared_row))                                           \
                 : "memory");                                                                \
  } else {                                                                                   \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" order ".shared.b16 {%0, %1}, [%2];"         \
                 : "=r"(words[0]), "=r"(words[1])                                            \
                 : "r"(shared_address(shared_row))                                           \
                 : "memory");                                                                \
  }
  static_assert(Count == 2 || Count == 4);
  if constexpr (Transposed) {
    KM_LDMATRIX(".trans")
  } else {
    KM_LDMATRIX("")
  }
#undef KM_LDMATRIX
}

}  // namespace km
