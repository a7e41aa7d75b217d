// Hopper: the warpgroup matrix instruction for one-byte types, 64 x N x 32. Both operands have k contiguous.
#pragma once

#include "kernelmill/arch/nvidia/wgmma.h"

// i0 to i2 number the operands after the accumulators.
#define KM_BYTE_WGMMA(n, i0, i1, i2, types, constraint, signs)                                     \
  if constexpr (N == n) {                                                                          \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %" #i2 ", 0; wgmma.mma_async.sync.aligned.m64n" #n \
                 "k32." types " {" KM_NAMES_##n "}, %" #i0 ", %" #i1 ", p" signs ";}"              \
                 : KM_VALUES_##n(constraint)                                                       \
                 : "l"(a), "l"(b), "r"(int(accumulate)));                                          \
  }

#define KM_EACH_BYTE_WIDTH(...)               \
  KM_BYTE_WGMMA(64, 32, 33, 34, __VA_ARGS__)  \
  KM_BYTE_WGMMA(128, 64, 65, 66, __VA_ARGS__) \
  KM_BYTE_WGMMA(160, 80, 81, 82, __VA_ARGS__) \
  KM_BYTE_WGMMA(192, 96, 97, 98, __VA_ARGS__) \
  KM_BYTE_WGMMA(256, 128, 129, 130, __VA_ARGS__)

namespace km::hopper {

// c = a·bᵀ, plus c if `accumulate`. int8 sums are exact, in int32. fp8 sums keep only about 14 bits.
template <class A, class B, int N>
KM_DEVICE void wgmma_bytes(SumOf<A>* c, u64 a, u64 b, bool accumulate) {
  static_assert(N == 64 || N == 128 || N == 160 || N == 192 || N == 256);
  if constexpr (kSame<A, int8>) {
    KM_EACH_BYTE_WIDTH("s32.s8.s8", "+r", "")
  } else if constexpr (kSame<A, fp8> && kSame<B, fp8>) {
    KM_EACH_BYTE_WIDTH("f32.e4m3.e4m3", "+f", ", 1, 1")
  } else if constexpr (kSame<A, fp8>) {
    KM_EACH_BYTE_WIDTH("f32.e4m3.e5m2", "+f", ", 1, 1")
  } else if constexpr (kSame<B, fp8>) {
    KM_EACH_BYTE_WIDTH("f32.e5m2.e4m3", "+f", ", 1, 1")
  } else {
    KM_EACH_BYTE_WIDTH("f32.e5m2.e5m2", "+f", ", 1, 1")
  }
}

}  // namespace km::hopper
