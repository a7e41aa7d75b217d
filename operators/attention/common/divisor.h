// Division by a number that the host knows, as one multiplication. A GPU has no instruction that divides, and
// a short kernel's start would be a chain of such divisions. Host code includes this too.
#pragma once

#include "kernelmill/arch/integers.h"
#if defined(KM_WAVE_SIZE)  // only device code is told its target
#include "kernelmill/arch/target.h"
#endif

namespace km::attention {

// For dividends below 2^31.
struct Divisor {
  int value;
  u32 multiplier, shift;

#if defined(KM_WAVE_SIZE)
  KM_DEVICE int divide(u32 dividend) const { return u64(dividend) * multiplier >> shift; }

  // Takes the lowest digit, in this base, off a flat index.
  KM_DEVICE int take_digit(u32& index) const {
    const u32 whole = index;
    index = divide(whole);
    return whole - index * value;
  }
#else
  static Divisor of(i64 value) {
    if (value <= 1) return {1, 1, 0};
    const u32 shift = 31 + 64 - __builtin_clzl(value - 1);
    return {int(value), u32(((1ul << shift) + value - 1) / value), shift};
  }
#endif
};

}  // namespace km::attention
