// Small helpers that every kernel uses.
#pragma once

#include "kernelmill/arch/arch.h"

namespace km {

template <bool Condition, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};
template <bool Condition, class Then, class Else>
using If = typename Choose<Condition, Then, Else>::Type;

// Stands in for a member that an instance does not need.
struct Nothing {};

// Whether matrix instructions take fp16 and bf16 subnormals as zero.
inline constexpr bool kMatrixUnitFlushes = KM_HAS_FLUSHING_PRODUCTS;

// Whether LDS can transpose 16-bit elements as it reads them.
inline constexpr bool kHasTransposingRead = KM_HAS_TRANSPOSING_READ;

inline constexpr float kLog2E = 1.4426950408889634f;
inline constexpr float kLn2 = 0.6931471805599453f;

KM_CONSTEXPR int min(int a, int b) { return a < b ? a : b; }
KM_CONSTEXPR int max(int a, int b) { return a > b ? a : b; }
KM_CONSTEXPR int ceil_div(int count, int size) { return (u32(count) + size - 1) / size; }
KM_CONSTEXPR int log2_exact(int power) { return power <= 1 ? 0 : 1 + log2_exact(power / 2); }
KM_CONSTEXPR int ceil_to_power_of_two(int count) { return 1 << log2_exact(2 * count - 1); }

KM_DEVICE int lane_id() { return thread_id() % kWaveSize; }

// a·b + c, rounded once on every target.
KM_DEVICE float fma(float a, float b, float c) {
#if defined(__NVCC__)
  asm("fma.rn.ftz.f32 %0, %1, %2, %0;" : "+f"(c) : "f"(a), "f"(b));
  return c;
#else
  return __builtin_fmaf(a, b, c);
#endif
}

// The low halves of two words, or their high halves, the first word's in the low bits.
KM_DEVICE u32 join_halves(u32 first, u32 second, bool high) {
#if defined(__AMDGCN__)
  return __builtin_amdgcn_perm(second, first, high ? 0x07060302 : 0x05040100);
#else
  return high ? first >> 16 | (second & 0xffff0000) : (first & 0xffff) | second << 16;
#endif
}

// Takes the lowest digit, in base `radix`, off a flat index.
KM_DEVICE int take_digit(u32& index, int radix) {
  const u32 digit = index % u32(radix);
  index /= u32(radix);
  return digit;
}

struct Sum {
  KM_DEVICE float operator()(float a, float b) const { return a + b; }
};
struct Max {
  KM_DEVICE float operator()(float a, float b) const { return max(a, b); }
};

// Combines the values of all lanes whose ids differ only in the bits of LaneBits.
template <int LaneBits, class Combine>
KM_DEVICE float reduce_lanes(float value, Combine combine) {
  KM_UNROLL
  for (int bit = 1; bit < kWaveSize; bit *= 2) {
    if (LaneBits & bit) value = combine(value, shuffle_xor(value, bit));
  }
  return value;
}

}  // namespace km
