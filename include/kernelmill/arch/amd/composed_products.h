// AMD: matrix instructions that a target lacks, composed of those that it has. The layouts stay the same.
#pragma once

#include "kernelmill/arch/amd/arithmetic.h"

namespace km::amd {

// CDNA 1's bf16 instructions take two elements a lane, not four. A sum's order is free, so two calls do.
template <int M, class C>
KM_DEVICE C mfma_bf16_in_halves(C c, const u32* a, const u32* b) {
#if KM_HAS_SHORT_BF16_PRODUCTS
  KM_UNROLL
  for (int word = 0; word < 2; ++word) {
    const auto x = __builtin_bit_cast(Vector<short, 2>, a[word]),
               y = __builtin_bit_cast(Vector<short, 2>, b[word]);
    if constexpr (M == 32) c = __builtin_amdgcn_mfma_f32_32x32x4bf16(x, y, c, 0, 0, 0);
    if constexpr (M == 16) c = __builtin_amdgcn_mfma_f32_16x16x8bf16(x, y, c, 0, 0, 0);
    if constexpr (M == 4) c = __builtin_amdgcn_mfma_f32_4x4x2bf16(x, y, c, 0, 0, 0);
  }
#endif
  return c;
}

#if KM_HAS_SOFTWARE_PRODUCTS

// What the same lane of the wave's other half holds.
KM_DEVICE u32 from_other_half(u32 word) {
  return __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xfedcba98, true, false);
}

// In the upper half of the wave, lane i takes what lane i ^ 8 holds.
KM_DEVICE u32 swap_upper_eights(u32 word) {
  constexpr int kRowXorMask = 0x160, kOddRows = 0b1010, kAllBanks = 0b1111;
  return __builtin_amdgcn_update_dpp(word, word, kRowXorMask + 8, kOddRows, kAllBanks, false);
}

template <class T>
KM_DEVICE float element_of(u32 word, int half) {
  if constexpr (kSame<T, fp16>) return fp16_to_float(word >> 16 * half);
  return __builtin_bit_cast(float, half ? word & 0xffff0000 : word << 16);
}

// c[i] += a, as lane i of this half of the wave holds it, times b.
template <int Row = 0, class C>
KM_DEVICE void add_column(C& c, float a, float b) {
  constexpr int kRowShare = 0x150, kAll = 0b1111;
  const int shared = __builtin_amdgcn_mov_dpp(__builtin_bit_cast(int, a), kRowShare + Row, kAll, kAll, true);
  c[Row] = __builtin_fmaf(__builtin_bit_cast(float, shared), b, c[Row]);
  if constexpr (Row < 7) add_column<Row + 1>(c, a, b);
}

#endif

// RDNA 4's WMMA with plain FMAs. Lane j of half h holds half of row j of A and of B, and sums rows 8h to
// 8h + 7 of column j.
template <class T, class C>
KM_DEVICE C wmma_with_fmas(C c, const u32* a, const u32* b) {
#if KM_HAS_SOFTWARE_PRODUCTS
  KM_UNROLL
  for (int word = 0; word < 8; ++word) {
    // Or the compiler keeps the broadcasts of an operand for the next product that has it.
    u32 own_a = a[word % 4], own_b = b[word % 4];
    asm volatile("" : "+v"(own_a), "+v"(own_b));
    const u32 x = swap_upper_eights(word < 4 ? own_a : from_other_half(own_a));
    const u32 y = word < 4 ? own_b : from_other_half(own_b);
    add_column(c, element_of<T>(x, 0), element_of<T>(y, 0));
    add_column(c, element_of<T>(x, 1), element_of<T>(y, 1));
    // Or the compiler makes all 128 broadcasts first, each in a register.
    asm volatile("" : "+v"(c));
    __builtin_amdgcn_sched_barrier(0);
  }
#endif
  return c;
}

}  // namespace km::amd
