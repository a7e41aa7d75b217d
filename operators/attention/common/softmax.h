// The online softmax over the tiles of a warp's rows.
#pragma once

#include "common/mass.h"
#include "kernelmill/core/tile.h"

namespace km::attention {

// The weights are later rounded to T. With Prescaled the scores come already scaled. Otherwise the scale
// must be positive, and is folded into the exponent's multiply-add.
template <class T, class L, bool Prescaled>
class OnlineSoftmax {
  using Rows = typename Tile<L>::Rows;
  static constexpr int kRows = L::kRowsPerLane;
  // A row's reference may trail its maximum by this many doublings, which spares many tiles the
  // rescaling of the output. More would cost accuracy: only the reference's own weight rounds exactly.
  static constexpr float kSlack = 1;
  // Past this, the rounding error of reference·to_log2 would show in the weights, and at last overflow them.
  // Such a row has its reference subtracted before the multiplication.
  static constexpr float kLargeExponent = 1024;

 public:
  KM_DEVICE OnlineSoftmax(float scale, int keys) : scale_(Prescaled ? 1 : scale), lowering_(lowering(keys)) {
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) {
      reference_[row] = kLowestFloat;
      sum_[row] = 0;
    }
  }

  // Takes in a tile's maxima. If it returns true, the output so far must be scaled by `factors`.
  KM_DEVICE bool raise(Tile<L>& scores, Rows& factors) {
    Rows largest = reference_;
    scores.fold_rows(largest, Max{});
    bool unusual = false;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row)
      unusual |= ((largest[row] - reference_[row]) * to_log2() > kSlack) | is_large(row);
    if (!wave_any(unusual)) return false;
    bool any_large = false;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) {
      largest[row] = reduce_lanes<L::kLanesOfRow>(largest[row], Max{});
      factors[row] = exp2((reference_[row] - largest[row]) * to_log2());
      sum_[row] *= factors[row];
      reference_[row] = largest[row];
      any_large |= is_large(row);
    }
    if (wave_any(any_large)) {
      KM_UNROLL
      for (int i = 0; i < L::kSize; ++i)
        scores[i] -= is_large(L::row_number(i)) ? largest[L::row_number(i)] : 0;
    }
    return true;
  }

  // Turns the scores that `raise` has seen into weights.
  KM_DEVICE void exponentiate(Tile<L>& scores) {
    Rows offsets;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row)
      offsets[row] = (is_large(row) ? 0 : reference_[row]) * -to_log2() - lowering_;
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) scores[i] = exp2(scores[i] * to_log2() + offsets[L::row_number(i)]);
    // The tile's own sum first: small weights that are added one by one to a large sum all round the same
    // way.
    Rows sums;
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i)
      sums[L::row_number(i)] = L::slot_col(i) == 0 ? scores[i] : sums[L::row_number(i)] + scores[i];
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) sum_[row] += sums[row];
  }

  template <class Output>
  KM_DEVICE void update(Tile<L>& scores, Output& output) {
    Rows factors;
    if (raise(scores, factors)) output.scale_rows(factors);
    exponentiate(scores);
  }

  // Normalises the output, times `gain`, and returns each row's mass. `sink`, if given, is one more score of
  // every row. A row without keys gives 0.
  template <class Output>
  KM_DEVICE PerRow<Mass, kRows> finish(Output& output, float gain = 1, const float* sink = nullptr) {
    Rows factors;
    PerRow<Mass, kRows> masses;
    KM_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const float sum = reduce_lanes<L::kLanesOfRow>(sum_[row], Sum{});
      masses[row] = sum == 0 ? Mass::none() : Mass{reference_[row] * scale_, sum * exp2(lowering_)};
      factors[row] = sum == 0 ? 0 : gain * reciprocal(sum);
      if (sink) factors[row] *= masses[row].add({*sink, 1}).earlier;
    }
    output.scale_rows(factors);
    return masses;
  }

 private:
  // By how many doublings the weights are made smaller. In bf16 they sum to under 1, so that their product
  // with V cannot overflow. In fp16 they are raised instead, so that small ones are not subnormal.
  KM_DEVICE static float lowering(int keys) {
    return kSame<T, fp16> ? -14 : int(bit_cast<u32>(float(keys | 1)) >> 23) - 125;
  }

  KM_DEVICE float to_log2() const { return scale_ * kLog2E; }
  KM_DEVICE bool is_large(int row) const { return abs(reference_[row] * to_log2()) > kLargeExponent; }

  float scale_, lowering_;
  Rows reference_, sum_;  // the sum is this lane's part alone
};

}  // namespace km::attention
