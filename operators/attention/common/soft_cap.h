// tanh for the soft cap. The hardware's own has 11 bits, and a cap of 50 would leave errors of 0.02 in a
// score.
#pragma once

#include "kernelmill/core/basics.h"

namespace km::attention {

inline constexpr float kSmallTanhBound = 0.625f;

// Up to kSmallTanhBound: a polynomial fitted to the relative error, which stays under 2e-7.
KM_DEVICE float small_tanh(float x) {
  const float square = x * x;
  float sum = fma(square, 0.01515964f, -0.05192005f);
  sum = fma(square, sum, 0.13307507f);
  sum = fma(square, sum, -0.33332294f);
  return fma(square * x, sum, x);
}

KM_DEVICE float tanh(float x) {
  const float large = fma(reciprocal(exp2(x * (2 * kLog2E)) + 1), -2, 1);
  return abs(x) <= kSmallTanhBound ? small_tanh(x) : large;
}

}  // namespace km::attention
