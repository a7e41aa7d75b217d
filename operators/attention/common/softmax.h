// The online softmax over the tiles of a warp's rows.
#pragma once

#include "kernelmill/core/tile.h"

namespace km::attention {

// With Prescaled the scores come already scaled. Otherwise the scale must be positive, and is
// folded into the exponent's multiply-add.
template <class L, bool Prescaled>
class OnlineSoftmax {
  using Rows = typename Tile<L>::Rows;
  static constexpr int kRows = L::kRowsPerLane;
  // A row's reference may trail its maximum by this many doublings, which spares many tiles the
  // rescaling of the output. More would cost accuracy: only the reference's own weight rounds exactly.
  static constexpr float kSlack = 1;

 public:
  KM_DEVICE explicit OnlineSoftmax(float scale) : to_log2_(Prescaled ? kLog2E : scale * kLog2E) {
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) {
      reference_[row] = Prescaled ? -0x1.fffffep127f : -1e30f;  // finite, so that -inf scores give 0
      sum_[row] = 0;
    }
  }

  // Takes in a tile's maxima. If it returns true, the output so far must be scaled by `factors`.
  KM_DEVICE bool raise(const Tile<L>& scores, Rows& factors) {
    Rows largest = reference_;
    scores.fold_rows(largest, Max{});
    bool outgrown = false;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) outgrown |= (largest[row] - reference_[row]) * to_log2_ > kSlack;
    if (!wave_any(outgrown)) return false;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) {
      largest[row] = reduce_lanes<L::kLanesOfRow>(largest[row], Max{});
      factors[row] = exp2((reference_[row] - largest[row]) * to_log2_);
      sum_[row] *= factors[row];
    }
    reference_ = largest;
    return true;
  }

  // Turns scores into weights.
  KM_DEVICE void exponentiate(Tile<L>& scores) {
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) {
      const float reference = reference_[L::row_number(i)];
      scores[i] =
          exp2(Prescaled ? (scores[i] - reference) * to_log2_ : scores[i] * to_log2_ - reference * to_log2_);
    }
    scores.fold_rows(sum_, Sum{});
  }

  template <class Output>
  KM_DEVICE void update(Tile<L>& scores, Output& output) {
    Rows factors;
    if (raise(scores, factors)) output.scale_rows(factors);
    exponentiate(scores);
  }

  // Normalises the output, times `gain`, and returns each row's lse. Rows without keys give 0 and -inf.
  template <class Output>
  KM_DEVICE Rows finish(Output& output, float gain = 1) {
    Rows factors, lse;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const float sum = reduce_lanes<L::kLanesOfRow>(sum_[row], Sum{});
      factors[row] = sum == 0 ? 0 : gain * reciprocal(sum);
      lse[row] = (Prescaled ? reference_[row] : reference_[row] * to_log2_ * kLn2) + log2(sum) * kLn2;
    }
    output.scale_rows(factors);
    return lse;
  }

 private:
  float to_log2_;
  Rows reference_, sum_;  // the sum is this lane's part alone
};

}  // namespace km::attention
