// NVIDIA: mma.sync, c += a·b on one lane's registers.
#pragma once

#include "kernelmill/arch/elements.h"

namespace km {

template <class Instruction>
KM_DEVICE void matrix_instruction(float* c, const u32* a, const u32* b) {
  using A = typename Instruction::AType;
  using B = typename Instruction::BType;
#define KM_MMA(shape, types)                                                 \
  asm("mma.sync.aligned." shape ".row.col.f32." types                        \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (kSame<A, fp16>) KM_MMA("m16n8k16", "f16.f16");
  if constexpr (kSame<A, bf16>) KM_MMA("m16n8k16", "bf16.bf16");
  if constexpr (kSame<A, fp8> && kSame<B, fp8>) KM_MMA("m16n8k32", "e4m3.e4m3");
  if constexpr (kSame<A, fp8> && kSame<B, bf8>) KM_MMA("m16n8k32", "e4m3.e5m2");
  if constexpr (kSame<A, bf8> && kSame<B, fp8>) KM_MMA("m16n8k32", "e5m2.e4m3");
  if constexpr (kSame<A, bf8> && kSame<B, bf8>) KM_MMA("m16n8k32", "e5m2.e5m2");
#undef KM_MMA
}

template <class Instruction>
KM_DEVICE void matrix_instruction(int* c, const u32* a, const u32* b) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
      "%1, %2, %3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace km
