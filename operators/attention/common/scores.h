// What happens to a tile of scores before the softmax. `key` is that of the tile's first column,
// and `queries` those of the lane's rows.
#pragma once

#include "common/sequence.h"
#include "kernelmill/core/shared_tile.h"

namespace km::attention {

template <class L>
using Queries = PerRow<int, L::kRowsPerLane>;

// Sets a row's scores outside range_of(row number), in the tile's own columns, to `hidden`.
template <bool HasBegin, class L, class RangeOf>
KM_DEVICE void hide_outside(Tile<L>& scores, float hidden, RangeOf range_of) {
  const int col = L::lane_col(lane_id());
  PerRow<Range, L::kRowsPerLane> ranges;
  KM_UNROLL
  for (int number = 0; number < L::kRowsPerLane; ++number) {
    const Range range = range_of(number);
    ranges[number] = {range.begin - col, range.end - col};
  }
  KM_UNROLL
  for (int i = 0; i < L::kSize; ++i) {
    const Range range = ranges[L::row_number(i)];
    if ((HasBegin && L::slot_col(i) < range.begin) | (L::slot_col(i) >= range.end)) scores[i] = hidden;
  }
}

template <class L, bool Masked, bool PadKeys>
KM_DEVICE void apply_mask(Tile<L>& scores, const Window<Masked, PadKeys>& window, const Queries<L>& queries,
                          int key) {
  hide_outside<Masked>(scores, -infinity(), [&](int number) {
    const Range seen = window.keys_of(queries[number], queries[number]);
    return Range{seen.begin - key, seen.end - key};
  });
}

template <class L, class View>
KM_DEVICE void add_bias(Tile<L>& scores, View bias) {
  const auto tile = load_tile<L>(bias);
  KM_UNROLL
  for (int i = 0; i < L::kSize; ++i) scores[i] += tile[i];
}

template <class L>
KM_DEVICE void add_alibi(Tile<L>& scores, const typename Tile<L>::Rows& slopes, int shift,
                         const Queries<L>& queries, int key) {
  const int first = key + L::lane_col(lane_id());
  KM_UNROLL
  for (int i = 0; i < L::kSize; ++i) {
    const int number = L::row_number(i);
    scores[i] -= slopes[number] * abs(float(queries[number] + shift - first) - L::slot_col(i));
  }
}

}  // namespace km::attention
