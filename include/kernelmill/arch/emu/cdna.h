// Emulator: buffers and lane broadcasts. Included through arch/cdna.h.
#pragma once

#include "kernelmill/arch/emu/memory.h"

namespace km::cdna {

struct Buffer {
  char* start;
  u32 bytes;

  // The hardware checks each word by itself.
  u32* word(u32 offset, int number) const {
    return u64(offset) + 4 * number + 4 <= bytes ? reinterpret_cast<u32*>(start + offset) + number : nullptr;
  }
};

inline int in_scalar_register(int value) { return value; }

inline Buffer make_buffer(const void* start, u32 bytes) { return {(char*)start, bytes}; }

template <int Words>
void load_buffer(u32* words, Buffer buffer, u32 offset) {
  for (int i = 0; i < Words; ++i) words[i] = buffer.word(offset, i) ? *buffer.word(offset, i) : 0;
}

template <int Words>
void store_buffer(Buffer buffer, u32 offset, const u32* words) {
  for (int i = 0; i < Words; ++i) {
    if (u32* word = buffer.word(offset, i)) *word = words[i];
  }
}

inline void add_to_buffer(Buffer buffer, u32 offset, float value) {
  if (u32* word = buffer.word(offset, 0)) atomic_add<1>(reinterpret_cast<float*>(word), &value);
}

inline void share_among_16(float* values, float own) {
  __builtin_memcpy(values, emu::gather_from_all(own) + thread_id() % kWaveSize / 16 * 16, 16 * sizeof own);
}

// The order of issue changes no result.
template <int Priority>
void set_priority() {}
inline void scheduling_barrier() {}
template <int Products, int Each>
void interleave_with_products() {}
template <class Registers>
void wait_once_for(const Registers&) {}
template <class Registers>
void compute_now(const Registers&) {}

}  // namespace km::cdna
