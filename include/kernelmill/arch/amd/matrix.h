// AMD: the matrix instructions, each c += a·b on one lane's registers.
#pragma once

#include "kernelmill/arch/amd/arithmetic.h"
#include "kernelmill/arch/amd/composed_products.h"

namespace km::amd {

template <class To>
KM_DEVICE To registers(const void* from) {
  // By way of a vector: clang would read an integer from LDS again, beside the wider read that it is part of.
  if constexpr (kSame<To, i64>)
    return __builtin_bit_cast(
        i64, Vector<u32, 2>{static_cast<const u32*>(from)[0], static_cast<const u32*>(from)[1]});
  To to;
  __builtin_memcpy(&to, from, sizeof to);
  return to;
}

template <class A, class B, int M, int K, class C>
KM_DEVICE C mfma(C c, const u32* a, const u32* b) {
#define KM_ANY_MFMA(name, ...) \
  __builtin_amdgcn_mfma_##name(registers<__VA_ARGS__>(a), registers<__VA_ARGS__>(b), c, 0, 0, 0)
#define KM_MFMA(name, ...) KM_ANY_MFMA(f32_##name, __VA_ARGS__)
  if constexpr (kSame<A, int8>) {
    if constexpr (K == 8) return KM_ANY_MFMA(i32_32x32x8i8, int);
    if constexpr (K == 16) return KM_ANY_MFMA(i32_32x32x16_i8, i64);
    if constexpr (K == 32) return KM_ANY_MFMA(i32_32x32x32_i8, Vector<int, 4>);
  } else if constexpr (sizeof(A) == 1 && K == 64) {
    // The formats are 0 for fp8 and 1 for bf8. Constant zeros for the scales select the form that has none.
    using Operand = Vector<int, 8>;
    return __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(registers<Operand>(a), registers<Operand>(b), c,
                                                           kSame<A, bf8>, kSame<B, bf8>, 0, 0, 0, 0);
  } else if constexpr (sizeof(A) == 1) {
    if constexpr (kSame<A, fp8> && kSame<B, fp8>) return KM_MFMA(32x32x16_fp8_fp8, i64);
    if constexpr (kSame<A, fp8> && kSame<B, bf8>) return KM_MFMA(32x32x16_fp8_bf8, i64);
    if constexpr (kSame<A, bf8> && kSame<B, fp8>) return KM_MFMA(32x32x16_bf8_fp8, i64);
    if constexpr (kSame<A, bf8> && kSame<B, bf8>) return KM_MFMA(32x32x16_bf8_bf8, i64);
  } else if constexpr (kSame<A, fp16>) {
    if constexpr (M == 32 && K == 8) return KM_MFMA(32x32x8f16, Vector<_Float16, 4>);
    if constexpr (M == 16 && K == 16) return KM_MFMA(16x16x16f16, Vector<_Float16, 4>);
    if constexpr (M == 4) return KM_MFMA(4x4x4f16, Vector<_Float16, 4>);
    if constexpr (M == 32 && K == 16) return KM_MFMA(32x32x16_f16, Vector<_Float16, 8>);
    if constexpr (M == 16 && K == 32) return KM_MFMA(16x16x32_f16, Vector<_Float16, 8>);
  } else {
    if constexpr (M == 32 && K == 8) return KM_MFMA(32x32x8bf16_1k, Vector<short, 4>);
    if constexpr (M == 16 && K == 16) return KM_MFMA(16x16x16bf16_1k, Vector<short, 4>);
    if constexpr (M == 4) return KM_MFMA(4x4x4bf16_1k, Vector<short, 4>);
    if constexpr (M == 32 && K == 16) return KM_MFMA(32x32x16_bf16, Vector<__bf16, 8>);
    if constexpr (M == 16 && K == 32) return KM_MFMA(16x16x32_bf16, Vector<__bf16, 8>);
  }
#undef KM_MFMA
#undef KM_ANY_MFMA
}

template <class A, class C>
KM_DEVICE C wmma(C c, const u32* a, const u32* b) {
#define KM_WMMA(name, ...) \
  __builtin_amdgcn_wmma_f32_16x16x16_##name(registers<__VA_ARGS__>(a), registers<__VA_ARGS__>(b), c)
  if constexpr (kHasRepeatedOperands && kSame<A, fp16>) return KM_WMMA(f16_w32, Vector<_Float16, 16>);
  if constexpr (kHasRepeatedOperands && kSame<A, bf16>) return KM_WMMA(bf16_w32, Vector<short, 16>);
  if constexpr (!kHasRepeatedOperands && kSame<A, fp16>) return KM_WMMA(f16_w32_gfx12, Vector<_Float16, 8>);
  if constexpr (!kHasRepeatedOperands && kSame<A, bf16>) return KM_WMMA(bf16_w32_gfx12, Vector<short, 8>);
#undef KM_WMMA
#define KM_SIGNED_WMMA(name, ...)                                                  \
  __builtin_amdgcn_wmma_i32_16x16x16_##name(true, registers<__VA_ARGS__>(a), true, \
                                            registers<__VA_ARGS__>(b), c, false)
  if constexpr (kHasRepeatedOperands && kSame<A, int8>) return KM_SIGNED_WMMA(iu8_w32, Vector<int, 4>);
  if constexpr (!kHasRepeatedOperands && kSame<A, int8>) return KM_SIGNED_WMMA(iu8_w32_gfx12, Vector<int, 2>);
#undef KM_SIGNED_WMMA
}

}  // namespace km::amd

namespace km {

template <class Instruction, class Sum>
KM_DEVICE void matrix_instruction(Sum* c, const u32* a, const u32* b) {
  using A = typename Instruction::AType;
  auto sum = amd::registers<Vector<Sum, Instruction::C::kSize>>(c);
  if constexpr (kMatrixUnit == MatrixUnit::wmma) {
    if constexpr (kHasSoftwareProducts) {
      sum = amd::wmma_with_fmas<A>(sum, a, b);
    } else {
      sum = amd::wmma<A>(sum, a, b);
    }
    // Without a use here, clang 22 sinks the instruction into a later branch that only some lanes take.
    asm volatile("" ::"v"(sum));
  } else if constexpr (kHasShortBf16Products && kSame<A, bf16>) {
    sum = amd::mfma_bf16_in_halves<Instruction::A::kRows>(sum, a, b);
  } else {
    sum = amd::mfma<A, typename Instruction::BType, Instruction::A::kRows, Instruction::A::kCols>(sum, a, b);
  }
  __builtin_memcpy(c, &sum, sizeof sum);
}

}  // namespace km
