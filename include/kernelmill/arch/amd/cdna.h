// AMD: direct loads, wave priority and scheduling barriers. Included through arch/cdna.h.
#pragma once

namespace km::cdna {

// Starts a copy from each lane's own address. The lanes' bytes land side by side, from `shared` on.
// It is assembly because, given the builtin, the compiler waits for the copy at the next barrier or
// LDS read. The s_nop is the wait state that M0 needs after it is written.
KM_DEVICE void load_direct(void* shared, const void* global) {
  const u32 address = __builtin_amdgcn_readfirstlane(u64(shared));  // the low half is the offset in LDS
  if constexpr (kDirectBytes == 16) {
    asm volatile("s_nop 0\n global_load_lds_dwordx4 %0, off" ::"v"(global), "{m0}"(address) : "memory");
  } else {
    asm volatile("s_nop 0\n global_load_lds_dword %0, off" ::"v"(global), "{m0}"(address) : "memory");
  }
}

// Waits for this wave's direct loads. Other waves may read them after the next barrier.
KM_DEVICE void wait_direct_loads() { asm volatile("s_waitcnt vmcnt(0)" ::: "memory"); }

// Of the waves on a SIMD that are ready, the one with the highest priority, 0 to 3, issues first.
template <int Priority>
KM_DEVICE void set_priority() {
  __builtin_amdgcn_s_setprio(Priority);
}

// The compiler's scheduler moves no instruction across this.
KM_DEVICE void scheduling_barrier() { __builtin_amdgcn_sched_barrier(0); }

// Orders the LDS reads between two scheduling barriers: Ahead of them come first, and each of the
// rest follows one matrix instruction, which hides its latency.
template <int Reads, int Ahead>
KM_DEVICE void interleave_reads() {
  constexpr int kMatrixInstructions = 0x8, kLdsReads = 0x100;
  __builtin_amdgcn_sched_group_barrier(kLdsReads, Ahead, 0);
  KM_UNROLL
  for (int read = Ahead; read < Reads; ++read) {
    __builtin_amdgcn_sched_group_barrier(kMatrixInstructions, 1, 0);
    __builtin_amdgcn_sched_group_barrier(kLdsReads, 1, 0);
  }
  __builtin_amdgcn_sched_group_barrier(kMatrixInstructions, Ahead, 0);
}

// Has the registers computed by this point. Passes before the scheduler would sink the work to its use.
template <class Registers>
KM_DEVICE void compute_now(const Registers& registers) {
  u32 words[sizeof registers / 4];
  __builtin_memcpy(words, &registers, sizeof words);
  KM_UNROLL
  for (const u32 word : words) asm volatile("" ::"v"(word));
}

}  // namespace km::cdna
