// Emulator: scalar functions and conversions.
#pragma once

#include "kernelmill/arch/elements.h"

namespace km {

inline float exp2(float x) { return __builtin_exp2f(x); }
inline float log2(float x) { return __builtin_log2f(x == 0 ? 0 : x); }  // a subnormal equals 0 here
inline float reciprocal(float x) { return 1 / x; }
inline float rsqrt(float x) { return 1 / __builtin_sqrtf(x); }
inline float abs(float x) { return __builtin_fabsf(x); }

// As on every GPU, any NaN loses to a number, and -0 is less than +0.
inline float max(float a, float b) { return a > b || b != b ? a : a == 0 && b == 0 ? a + b : b; }
inline float min(float a, float b) { return -max(-a, -b); }

#if defined(__F16C__)
inline float fp16_to_float(u16 bits) {
  float value;
  asm("vcvtph2ps %1, %0" : "=x"(value) : "x"(u32(bits)));  // g++ and clang share no builtin for it
  return value;
}
#else
inline float fp16_to_float(u16 bits) { return decode<fp16>(bits); }
#endif

// Two values rounded to T, the first in the low bits. One-byte types take values within their range.
template <class T>
u32 encode_pair(float low, float high) {
  const auto encode = [](float value) -> u32 {
    const u32 bits = bit_cast<u32>(value);
    if (sizeof(T) == 2 && value != value) return 0x7fff;
    if (kHasFp8Convert && value != value) return kFp8IsFnuz ? 0x80 : 0x7f;
    if constexpr (kSame<T, bf16>) {
      return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    } else {
      const bool overflows = kSame<T, fp16> && abs(value) >= 65520.f;
      return overflows ? (bits >> 16 & 0x8000) | 0x7c00 : encode_finite<T>(value);
    }
  };
  return encode(low) | encode(high) << 8 * sizeof(T);
}

inline float fp8_to_float(u32 bits) { return decode<fp8>(bits); }

}  // namespace km
