// Emulator: atomics, asynchronous copies and matrix loads.
#pragma once

#include "kernelmill/arch/emu/execution.h"

namespace km {

template <int N>
void atomic_add(float* address, const float* values) {
  for (int i = 0; i < N; ++i) {
    float seen, sum;
    __atomic_load(address + i, &seen, __ATOMIC_RELAXED);
    do {
      sum = seen + values[i];
    } while (!__atomic_compare_exchange(address + i, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  }
}

inline void atomic_max(u32* address, u32 value) {
  u32 seen = __atomic_load_n(address, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(address, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

inline u32 take_ticket(u32* counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }
inline void device_fence() { __atomic_thread_fence(__ATOMIC_ACQ_REL); }

inline void copy_async(void* shared, const void* global, bool inside) {
  emu::hooks().copy_async(shared, global, 16, inside ? 16 : 0);
}

inline void commit_copies() { emu::hooks().commit_copies(); }

template <int GroupsLeftPending>
void wait_copies() {
  emu::hooks().wait_copies(GroupsLeftPending);
}

inline void read_transposed(u32* words, const void* shared) {
  struct Run {
    u16 cells[4];
  };
  const int lane = thread_id() % kWaveSize;
  const Run* runs = emu::gather_from_all(*static_cast<const Run*>(shared)) + lane / 16 * 16 + lane % 16 / 4;
  for (int i = 0; i < 2; ++i)
    words[i] = runs[8 * i].cells[lane % 4] | u32(runs[8 * i + 4].cells[lane % 4]) << 16;
}

// Each lane reads its row before the exchange, so that no lane runs ahead and overwrites it.
template <int Count, bool Transposed>
void load_matrices(u32* words, const void* shared_row) {
  struct Row {
    u16 cells[8];
  };
  const Row* rows = emu::gather(*static_cast<const Row*>(shared_row));
  const int lane = thread_id() % kWaveSize, across = lane / 4, along = lane % 4 * 2;
  for (int matrix = 0; matrix < Count; ++matrix, rows += 8) {
    words[matrix] = Transposed ? rows[along].cells[across] | u32(rows[along + 1].cells[across]) << 16
                               : rows[across].cells[along] | u32(rows[across].cells[along + 1]) << 16;
  }
}

}  // namespace km
