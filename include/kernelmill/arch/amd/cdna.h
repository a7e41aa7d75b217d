// AMD: buffers, lane broadcasts, wave priority and scheduling barriers. Included through arch/cdna.h.
#pragma once

namespace km::cdna {

// A stretch of global memory, the same for the whole wave. Outside it, loads give zeros and writes are
// dropped.
using Buffer = Vector<int, 4>;

// LLVM's own names for the instructions, since clang 18 has no builtins for them.
namespace llvm {
#define KM_INTRINSIC(declaration, name) \
  __attribute__((device)) declaration asm("llvm.amdgcn.raw.buffer." name)
KM_INTRINSIC(u32 load1(Buffer, u32 offset, int scalar_offset, int policy), "load.i32");
using Words2 = Vector<u32, 2>;
using Words4 = Vector<u32, 4>;
KM_INTRINSIC(Words2 load2(Buffer, u32, int, int), "load.v2i32");
KM_INTRINSIC(Words4 load4(Buffer, u32, int, int), "load.v4i32");
KM_INTRINSIC(void store2(Words2, Buffer, u32, int, int), "store.v2i32");
KM_INTRINSIC(void store4(Words4, Buffer, u32, int, int), "store.v4i32");
KM_INTRINSIC(float add(float, Buffer, u32, int, int), "atomic.fadd.f32");
#undef KM_INTRINSIC
}  // namespace llvm

// For a value that the whole wave shares. The compiler would clamp it with a vector instruction, and then
// loop over the lanes wherever it needs a scalar.
KM_DEVICE int in_scalar_register(int value) {
  value = __builtin_amdgcn_readfirstlane(value);
  asm("" : "+s"(value));
  return value;
}

KM_DEVICE Buffer make_buffer(const void* start, u32 bytes) {
  constexpr int kWordFormat = 0x20000;  // without a format, a buffer counts as unbound
  return {int(u64(start)), int(u64(start) >> 32 & 0xffff), int(bytes), kWordFormat};
}

template <int Words>
KM_DEVICE void load_buffer(u32* words, Buffer buffer, u32 offset) {
  const auto keep = [&](auto loaded) { __builtin_memcpy(words, &loaded, 4 * Words); };
  if constexpr (Words == 1) keep(llvm::load1(buffer, offset, 0, 0));
  if constexpr (Words == 2) keep(llvm::load2(buffer, offset, 0, 0));
  if constexpr (Words == 4) keep(llvm::load4(buffer, offset, 0, 0));
}

template <int Words>
KM_DEVICE void store_buffer(Buffer buffer, u32 offset, const u32* words) {
  static_assert(Words == 2 || Words == 4);
  if constexpr (Words == 2) llvm::store2({words[0], words[1]}, buffer, offset, 0, 0);
  if constexpr (Words == 4) llvm::store4({words[0], words[1], words[2], words[3]}, buffer, offset, 0, 0);
}

// Atomically.
KM_DEVICE void add_to_buffer(Buffer buffer, u32 offset, float value) {
  llvm::add(value, buffer, offset, 0, 0);
}

// In each group of 16 lanes, gives every lane the values of all 16.
template <int Lane = 0>
KM_DEVICE void share_among_16(float* values, float own) {
  constexpr int kRowBroadcast = 0x150, kAllLanes = 0xf;
  values[Lane] = bit_cast<float>(
      __builtin_amdgcn_update_dpp(0, bit_cast<int>(own), kRowBroadcast + Lane, kAllLanes, kAllLanes, true));
  if constexpr (Lane < 15) share_among_16<Lane + 1>(values, own);
}

// Of the waves on a SIMD that are ready, the one with the highest priority, 0 to 3, issues first.
template <int Priority>
KM_DEVICE void set_priority() {
  __builtin_amdgcn_s_setprio(Priority);
}

// The compiler's scheduler moves no instruction across this.
KM_DEVICE void scheduling_barrier() { __builtin_amdgcn_sched_barrier(0); }

// Deals the instructions since the last scheduling barrier out among its Products matrix instructions, up to
// Each after each. A wave can issue them while its matrix instruction runs.
template <int Products, int Each>
KM_DEVICE void interleave_with_products() {
  constexpr int kMatrix = 0x8, kVectorAlu = 0x2, kScalarAlu = 0x4, kGlobalMemory = 0x10, kLdsWrite = 0x200,
                kTranscendental = 0x400;
  KM_UNROLL
  for (int product = 0; product < Products; ++product) {
    __builtin_amdgcn_sched_group_barrier(kMatrix, 1, 0);
    __builtin_amdgcn_sched_group_barrier(
        kVectorAlu | kScalarAlu | kGlobalMemory | kLdsWrite | kTranscendental, Each, 0);
  }
}

// Has the compiler wait once for registers that are being read, where it would wait for each read in turn.
template <class Registers>
KM_DEVICE void wait_once_for(const Registers& registers) {
  constexpr int kParts = sizeof registers / 16;
  llvm::Words4 parts[kParts];
  __builtin_memcpy(parts, &registers, sizeof parts);
  asm volatile("" ::"v"(parts[0]), "v"(parts[kParts / 3]), "v"(parts[2 * kParts / 3]),
               "v"(parts[kParts - 1]));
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
