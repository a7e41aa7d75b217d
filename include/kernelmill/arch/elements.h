// The element types that a blueprint's roles can name, and their encodings in software.
#pragma once

#include "kernelmill/arch/target.h"

namespace km {

using fp32 = float;
using int8 = signed char;
using uint8 = u8;
using int32 = int;

struct fp16 {
  static constexpr int kMantissa = 10, kBias = 15;
  u16 bits;
};

struct bf16 {
  u16 bits;
};

struct fp8 {
  static constexpr int kMantissa = 3, kBias = kFp8IsFnuz ? 8 : 7;
  u8 bits;
};

struct bf8 {
  static constexpr int kMantissa = 2, kBias = kFp8IsFnuz ? 16 : 15;
  u8 bits;
};

// What matrix instructions sum an operand type in.
template <class T>
struct Summed {
  using Type = fp32;
};
template <>
struct Summed<int8> {
  using Type = int32;
};
template <class T>
using SumOf = typename Summed<T>::Type;

// The largest magnitude that quantising to a one-byte type gives.
template <class T>
inline constexpr float kLargest = kSame<T, int8>  ? 127.f
                                  : kSame<T, bf8> ? 57344.f
                                  : kFp8IsFnuz    ? 240.f
                                                  : 448.f;

KM_DEVICE float infinity() { return bit_cast<float>(0x7f800000u); }

// Rounds a finite value within T's range to the nearest T, ties to even.
template <class T>
KM_DEVICE u32 encode_finite(float value) {
  constexpr int kDropped = 23 - T::kMantissa;
  const u32 magnitude = bit_cast<u32>(value) & 0x7fffffff;
  u32 code;
  if (magnitude < u32(128 - T::kBias) << 23) {
    // Adding a number whose last place is T's smallest subnormal makes the adder do the rounding.
    constexpr u32 kRounder = u32(128 - T::kBias + kDropped) << 23;
    code = bit_cast<u32>(bit_cast<float>(magnitude) + bit_cast<float>(kRounder)) - kRounder;
  } else {
    const u32 half = (1u << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
    code = (magnitude + half - (u32(127 - T::kBias) << 23)) >> kDropped;
  }
  if (sizeof(T) == 1 && kFp8IsFnuz && code == 0) return 0;  // FNUZ spends -0 on NaN
  return code | bit_cast<u32>(value) >> 31 << (8 * sizeof(T) - 1);
}

template <class T>
KM_DEVICE float decode(u32 code) {
  constexpr u32 kSign = 1u << (8 * sizeof(T) - 1);
  constexpr u32 kTopExponent = (kSign - 1) >> T::kMantissa << T::kMantissa;
  constexpr bool kFnuz = sizeof(T) == 1 && kFp8IsFnuz;
  const u32 magnitude = code & (kSign - 1);
  u32 bits = (magnitude << (23 - T::kMantissa)) + (u32(127 - T::kBias) << 23);
  if (magnitude >> T::kMantissa == 0) {
    bits = bit_cast<u32>(float(magnitude) * bit_cast<float>(u32(128 - T::kBias - T::kMantissa) << 23));
  }
  if (kFnuz ? code == kSign : kSame<T, fp8> ? magnitude == kSign - 1 : magnitude >= kTopExponent) {
    bits = magnitude == kTopExponent ? 0x7f800000 : 0x7fc00000;
  }
  return bit_cast<float>(bits | (code & kSign ? 0x80000000 : 0));
}

}  // namespace km
