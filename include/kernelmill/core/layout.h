// Which lane and slot of a wave hold each element of a matrix.
#pragma once

#include "kernelmill/core/bit_map.h"

namespace km {

// An element's row is lane_row(lane) + slot_row(slot), and likewise its column.
template <bits::Map Lanes, bits::Map Slots>
struct Layout {
  static constexpr bits::Map kLanes = Lanes, kSlots = Slots;
  static constexpr int kSize = 1 << bits::length(Slots);
  static constexpr int kRows = 1 << (bits::count(Lanes, bits::kRow) + bits::count(Slots, bits::kRow));
  static constexpr int kCols = 1 << (bits::count(Lanes, bits::kCol) + bits::count(Slots, bits::kCol));

  // The bits of a row or a column that vary within one lane.
  static constexpr int kSlotRowBits = bits::place_mask(Slots, bits::kRow);
  static constexpr int kSlotColBits = bits::place_mask(Slots, bits::kCol);
  // How many adjacent columns a lane holds.
  static constexpr int kColRun = (kSlotColBits + 1) & ~kSlotColBits;
  // The lane bits along which a row is spread.
  static constexpr int kLanesOfRow = bits::index_mask(Lanes, bits::kCol);
  static constexpr int kRowsPerLane = 1 << bits::count(Slots, bits::kRow);

  using Transposed = Layout<bits::transpose(Lanes), bits::transpose(Slots)>;

  KM_CONSTEXPR static int lane_row(int lane) { return bits::translate<Lanes, bits::kRow>(lane); }
  KM_CONSTEXPR static int lane_col(int lane) { return bits::translate<Lanes, bits::kCol>(lane); }
  KM_CONSTEXPR static int slot_row(int slot) { return bits::translate<Slots, bits::kRow>(slot); }
  KM_CONSTEXPR static int slot_col(int slot) { return bits::translate<Slots, bits::kCol>(slot); }
  KM_CONSTEXPR static int slot_at(int row, int col) {
    return bits::translate<Slots, bits::kRow, true>(row) | bits::translate<Slots, bits::kCol, true>(col);
  }

  // A lane numbers its rows from 0 to kRowsPerLane, for values that it keeps for each row.
  KM_CONSTEXPR static int row_number(int slot) { return bits::translate<kNumbered, bits::kRow>(slot); }
  KM_CONSTEXPR static int numbered_row(int number) {
    return slot_row(bits::translate<kNumbered, bits::kRow, true>(number));
  }

 private:
  static constexpr bits::Map kNumbered = bits::renumber(Slots, bits::kRow);
};

namespace bits {

KM_CONSTEXPR Map spread(Map map, int row_interleave, int col_interleave) {
  return relabel(relabel(map, kRow, kRow, log2_exact(row_interleave)), kCol, kCol,
                 log2_exact(col_interleave));
}

KM_CONSTEXPR Map fragment_index(int axis, int extent, int fragment, int interleave) {
  return join(run(axis, 0, log2_exact(interleave)),
              run(axis, log2_exact(fragment * interleave), log2_exact(extent / fragment / interleave)));
}

}  // namespace bits

// Rows x Cols covered with copies of Fragment, whose slots lie together in row-major order of copies.
// Interleaving n copies gives each every n-th row, so that a lane holds n adjacent ones.
template <class Fragment, int Rows, int Cols, int RowInterleave = 1, int ColInterleave = 1>
using Tiled = Layout<bits::spread(Fragment::kLanes, RowInterleave, ColInterleave),
                     bits::join(bits::spread(Fragment::kSlots, RowInterleave, ColInterleave),
                                bits::fragment_index(bits::kCol, Cols, Fragment::kCols, ColInterleave),
                                bits::fragment_index(bits::kRow, Rows, Fragment::kRows, RowInterleave))>;

}  // namespace km
