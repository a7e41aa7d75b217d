// A value for each column of a CDNA wave's tile, such as a query's lse where the columns are queries.
#pragma once

#include "kernelmill/arch/cdna.h"
#include "kernelmill/core/tile.h"

namespace km::fmha_bwd {

// Sixteen neighbouring lanes have the same columns in their slots, so each loads one value in 16 for all.
template <class L>
class ColumnValues {
  static constexpr int kOwn = L::kSize / 16;
  static_assert(L::kRowsPerLane == 1 && L::kLanesOfRow % 16 == 0);

 public:
  // For the columns from `first` on. Those from `end` on repeat the last.
  template <class Element>
  KM_DEVICE void fetch(const Element* values, i64 stride, int first, int end) {
    KM_UNROLL
    for (int i = 0; i < kOwn; ++i) own_[i] = load_float(values + min(first + column(i), end - 1) * stride);
  }

  // function(value, column in the tile) for every slot.
  template <class Function>
  KM_DEVICE Tile<L> for_each_slot(Function function) const {
    Tile<L> results;
    KM_UNROLL
    for (int i = 0; i < kOwn; ++i) cdna::share_among_16(&results[i * 16], function(own_[i], column(i)));
    return results;
  }

 private:
  KM_DEVICE static int column(int i) { return L::lane_col(lane_id()) + L::slot_col(i * 16 + lane_id() % 16); }

  float own_[kOwn];
};

}  // namespace km::fmha_bwd
