// What happens to a product q·k before the softmax: the scale, a bias, ALiBi and the mask.
// Every pipeline of the forward, decoding and the backward gets its scores from here.
#pragma once

#include "common/sequence.h"
#include "kernelmill/core/shared_tile.h"

namespace km::attention {

template <class L>
using Queries = PerRow<int, L::kRowsPerLane>;

// Whether an instance does nothing to a product but scale and mask it.
template <class Config>
inline constexpr bool kOnlyScales = Config::bias::none;

// A view of a staged bias from (row, col) on, in an instance that has one.
template <class BiasTile>
KM_DEVICE auto bias_view(BiasTile& tile, int row, int col) {
  if constexpr (kSame<BiasTile, Nothing>) {
    return Nothing{};
  } else {
    return tile.view().from(row, col);
  }
}

// For a warp's tiles of layout L, whose rows are queries, or keys if Transposed. Without Scales the
// scale is left to the caller, who folds it into the exponent's multiply-add.
template <class Config, class L, bool Scales, bool Transposed = false>
struct ScoreFunction {
  static_assert(Scales || kOnlyScales<Config>);
  static constexpr int kRows = L::kRowsPerLane;

  const Problem& problem;
  Window<Config> window;
  int first_row, last_row;  // of the warp
  PerRow<int, kRows> rows;  // of this lane
  PerRow<float, kRows> alibi_slopes;

  // index_of(row) is the query or key of one of the tile's rows, and head_of(row) its query head.
  template <class IndexOf, class HeadOf>
  KM_DEVICE ScoreFunction(const Problem& problem, const Sequence& sequence, IndexOf index_of, HeadOf head_of)
      : problem(problem),
        window(problem, sequence),
        first_row(index_of(0)),
        last_row(index_of(L::kRows - 1)),
        rows(for_own_rows<L>(index_of)),
        alibi_slopes(for_own_rows<L>(
            [&](int row) { return Config::bias::alibi ? sequence.slope(problem, head_of(row)) : 0; })) {}

  // For rows that follow each other in one head.
  KM_DEVICE ScoreFunction(const Problem& problem, const Sequence& sequence, int head, int first_row)
      : ScoreFunction(
            problem, sequence, [&](int row) { return first_row + row; }, [&](int) { return head; }) {}

  // Turns the products from column `col` on into scores. `bias` is a view of the tile's elementwise bias.
  template <class BiasView = Nothing>
  KM_DEVICE void operator()(Tile<L>& scores, int col, BiasView bias = {}) const {
    apply(scores, col, bias, [] {});
  }

  // The same, with a step of the caller's before the mask, so that hidden scores stay -inf through it.
  template <class BiasView, class Step>
  KM_DEVICE void apply(Tile<L>& scores, int col, BiasView bias, Step before_mask) const {
    if constexpr (Scales) scores.scale(problem.scale);
    if constexpr (Config::bias::elementwise) add_bias(scores, bias);
    if constexpr (Config::bias::alibi) add_alibi(scores, col);
    before_mask();
    const int height = last_row - first_row + 1;
    if (Transposed ? window.cuts(col, L::kCols, first_row, height)
                   : window.cuts(first_row, height, col, L::kCols))
      hide(scores, col);
  }

 private:
  template <class View>
  KM_DEVICE static void add_bias(Tile<L>& scores, View bias) {
    const auto tile = load_tile<L>(bias);
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) scores[i] += tile[i];
  }

  KM_DEVICE void add_alibi(Tile<L>& scores, int col) const {
    const int first = col + L::lane_col(lane_id()), shift = Transposed ? -window.shift : window.shift;
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) {
      const int number = L::row_number(i);
      scores[i] -= alibi_slopes[number] * abs(float(rows[number] + shift - first) - L::slot_col(i));
    }
  }

  KM_DEVICE void hide(Tile<L>& scores, int col) const {
    const int lane_col = L::lane_col(lane_id());
    PerRow<Range, kRows> shown;
    KM_UNROLL
    for (int number = 0; number < kRows; ++number) {
      const int row = rows[number];
      const Range range = Transposed ? window.queries_of(row, row) : window.keys_of(row, row);
      shown[number] = {range.begin - col - lane_col, range.end - col - lane_col};
    }
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) {
      const Range range = shown[L::row_number(i)];
      if ((Config::mask && L::slot_col(i) < range.begin) | (L::slot_col(i) >= range.end))
        scores[i] = -infinity();
    }
  }
};

}  // namespace km::attention
