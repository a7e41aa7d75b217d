// Hopper: the tensor memory accelerator. Every map here has rank 5, innermost dimension first.
#pragma once

#include "kernelmill/arch/nvidia/barriers.h"

namespace km::hopper {

struct Coordinates {
  int col, row, outer[3];
};

#define KM_COORDINATES(at) "r"(at.col), "r"(at.row), "r"(at.outer[0]), "r"(at.outer[1]), "r"(at.outer[2])

KM_DEVICE void prefetch_map(const void* map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map)); }

// Loads one box and counts its bytes on the barrier; with Blocks > 1, in each block of the cluster.
template <int Blocks = 1>
KM_DEVICE void load_box(void* shared, const void* map, const Coordinates& at, Barrier& barrier) {
#define KM_LOAD_BOX(multicast, blocks)                                                                  \
  asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast  \
               " [%0], [%1, {%2, %3, %4, %5, %6}], [%7]" blocks ";" ::"r"(shared_address(shared)),      \
               "l"(map), KM_COORDINATES(at), "r"(shared_address(&barrier)), "h"(u16((1 << Blocks) - 1)) \
               : "memory")
  if constexpr (Blocks == 1) {
    KM_LOAD_BOX("", "");
  } else {
    KM_LOAD_BOX(".multicast::cluster", ", %8");
  }
#undef KM_LOAD_BOX
}

// The same with a choice of whether the box's lines are the first to leave the L2 cache.
template <int Blocks = 1>
KM_DEVICE void load_box(void* shared, const void* map, const Coordinates& at, Barrier& barrier,
                        bool evict_first) {
  if (!evict_first) return load_box<Blocks>(shared, map, at, barrier);  // faster than a hint of evict_normal
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
#define KM_LOAD_BOX(multicast, blocks)                                                                       \
  asm volatile(                                                                                              \
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast                \
      ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5, %6}], [%7]" blocks ", %9;" ::"r"(shared_address(shared)), \
      "l"(map), KM_COORDINATES(at), "r"(shared_address(&barrier)), "h"(u16((1 << Blocks) - 1)), "l"(policy)  \
      : "memory")
  if constexpr (Blocks == 1) {
    KM_LOAD_BOX("", "");
  } else {
    KM_LOAD_BOX(".multicast::cluster", ", %8");
  }
#undef KM_LOAD_BOX
}

KM_DEVICE void store_box(const void* map, const Coordinates& at, const void* shared) {
  asm volatile(
      "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4, %5}], [%6];" ::"l"(map),
      KM_COORDINATES(at), "r"(shared_address(shared))
      : "memory");
}

KM_DEVICE void add_box(const void* map, const Coordinates& at, const void* shared) {
  asm volatile(
      "cp.reduce.async.bulk.tensor.5d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3, %4, %5}], [%6];" ::
          "l"(map),
      KM_COORDINATES(at), "r"(shared_address(shared))
      : "memory");
}

#undef KM_COORDINATES

KM_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until this thread's stores, but for the latest groups, have read their shared memory.
template <int GroupsLeftPending = 0>
KM_DEVICE void wait_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(GroupsLeftPending) : "memory");
}

KM_DEVICE void wait_stores_written() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

// The inverse of load_matrices<4, false>.
KM_DEVICE void store_matrices(void* shared_row, const u32* words) {
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(shared_row)),
      "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
      : "memory");
}

}  // namespace km::hopper
