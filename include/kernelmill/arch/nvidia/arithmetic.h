// NVIDIA: scalar functions and conversions.
#pragma once

#include "kernelmill/arch/elements.h"

namespace km {

#define KM_UNARY(function, instruction)            \
  KM_DEVICE float function(float x) {              \
    asm(instruction ".ftz.f32 %0, %0;" : "+f"(x)); \
    return x;                                      \
  }
KM_UNARY(exp2, "ex2.approx")
KM_UNARY(log2, "lg2.approx")
KM_UNARY(reciprocal, "rcp.approx")
KM_UNARY(rsqrt, "rsqrt.approx")
KM_UNARY(abs, "abs")
#undef KM_UNARY

KM_DEVICE float max(float a, float b) {
  asm("max.ftz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

KM_DEVICE float min(float a, float b) {
  asm("min.ftz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

KM_DEVICE float fp16_to_float(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Four values to two pairs, exactly. The target must have fp8_convert.
KM_DEVICE void fp8_to_fp16(u32 bytes, u32& low, u32& high) {
  asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.rn.f16x2.e4m3x2 %0, a; cvt.rn.f16x2.e4m3x2 %1, b;}"
      : "=r"(low), "=r"(high)
      : "r"(bytes));
}

KM_DEVICE float fp8_to_float(u32 bits) {
#if KM_HAS_FP8_CONVERT
  u32 low, high;
  fp8_to_fp16(bits, low, high);
  return fp16_to_float(u16(low));
#else
  return decode<fp8>(bits);
#endif
}

KM_DEVICE u32 swap_middle_bytes(u32 word) {
  asm("prmt.b32 %0, %0, 0, 0x3120;" : "+r"(word));
  return word;
}

// Two values rounded to T, the first in the low bits. One-byte types take values within their range.
template <class T>
KM_DEVICE u32 encode_pair(float low, float high) {
  if constexpr (sizeof(T) == 2) {
    u32 pair;
    if constexpr (kSame<T, fp16>) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    if constexpr (kSame<T, bf16>) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
  } else if constexpr (!kHasFp8Convert) {
    return encode_finite<T>(low) | encode_finite<T>(high) << 8;
  } else {
    u16 pair;
    if constexpr (kSame<T, fp8>)
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    if constexpr (kSame<T, bf8>)
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
  }
}

}  // namespace km
