// Emulator: direct loads, which land only at their wait. Included through arch/cdna.h.
#pragma once

#include "kernelmill/arch/emu/memory.h"

namespace km::cdna {

// As on the GPU, the first lane's `shared` counts for the whole wave.
inline void load_direct(void* shared, const void* global) {
  char* first = static_cast<char*>(emu::gather(shared)[0]);
  emu::hooks().copy_async(first + thread_id() % kWaveSize * kDirectBytes, global, kDirectBytes, kDirectBytes);
}

inline void wait_direct_loads() {
  commit_copies();
  wait_copies<0>();
}

// The order of issue changes no result.
template <int Priority>
void set_priority() {}
inline void scheduling_barrier() {}
template <int Reads, int Ahead>
void interleave_reads() {}
template <class Registers>
void compute_now(const Registers&) {}

}  // namespace km::cdna
