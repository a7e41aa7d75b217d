// A sum of exponentials, as weight·e^peak. Its logarithm in one float would lose the weight beside a large
// peak.
#pragma once

#include "kernelmill/core/basics.h"

namespace km::attention {

inline constexpr float kLowestFloat = -0x1.fffffep127f;

struct alignas(8) Mass {
  float peak, weight;

  // The peak is finite, so that a difference from it is never inf - inf.
  KM_DEVICE static Mass none() { return {kLowestFloat, 0}; }

  KM_DEVICE float log() const { return peak + log2(weight) * kLn2; }

  // e^score as a share of this sum.
  KM_DEVICE float share(float score) const { return exp2((score - peak) * kLog2E) * reciprocal(weight); }

  struct Shares {
    float earlier, added;
  };

  // Returns the two parts' shares of the new sum; both are 0 if it is.
  KM_DEVICE Shares add(const Mass& other) {
    const float higher = max(peak, other.peak);
    const float earlier = weight * exp2((peak - higher) * kLog2E);
    const float added = other.weight * exp2((other.peak - higher) * kLog2E);
    *this = {higher, earlier + added};
    const float factor = weight == 0 ? 0 : reciprocal(weight);
    return {earlier * factor, added * factor};
  }
};

}  // namespace km::attention
