// Moves a sequence's rows by TMA. Those past its end, and keys that no query sees, read as zeros and are not
// written.
//
// A map bounds each dimension at a fixed extent, but a sequence may end anywhere. So a map has rows
// twice: a short inner dimension, which bounds them, and an outer one that moves it to the sequence's end.
#pragma once

#include "common/window.h"
#include "kernelmill/warp/hopper/swizzled_tile.h"

namespace km::attention {

// The rows of a tensor from `first` to `end`, of which the first `skipped` read as zeros.
struct RowRun {
  int first, skipped, end, head, entry;
};

KM_DEVICE RowRun queries_from(const Sequence& sequence, int head, int query) {
  return {sequence.first_query + query, 0, sequence.first_query + sequence.queries, head, sequence.entry};
}

template <class Config>
KM_DEVICE RowRun keys_from(const Problem& problem, const Sequence& sequence, int head, int key) {
  const Range seen = Window<Config>(problem, sequence).seen();
  const int skipped = Window<Config>::kMasked ? max(0, seen.begin - key) : 0;
  return {sequence.first_key + key, skipped, sequence.first_key + seen.end, head, sequence.entry};
}

// A run whose box is all skipped. It starts at the tensor's first row.
KM_DEVICE RowRun no_rows(const RowMaps& maps, int box_rows) {
  return {0, box_rows, box_rows + maps.inner_rows, 0, 0};
}

// Calls move(shared, map, coordinates) for boxes that cover the tile, or `rows` rows of it where by_tile's
// box has that many. The run must not be empty.
template <class T, int Rows, int Cols, class Move>
KM_DEVICE void for_each_box(hopper::SwizzledTile<T, Rows, Cols>& tile, const RowMaps& maps, const RowRun& run,
                            int first_col, Move move, int first_row = 0, int rows = Rows) {
  const auto move_slabs = [&](const TensorMap& map, int tile_row, int inner, int outer) KM_INLINE {
    KM_UNROLL
    for (int slab = 0; slab < tile.kSlabs; ++slab) {
      const hopper::Coordinates at{first_col + slab * tile.kSlabCols, inner, {outer, run.head, run.entry}};
      move(tile.slabs[slab][first_row + tile_row], &map, at);
    }
  };
  const int begin = run.first + run.skipped, lead = max(0, maps.inner_rows - (run.end - begin));
  if (run.skipped ? lead == 0 : begin >= lead)
    return move_slabs(maps.by_tile, 0, lead - run.skipped, begin - lead);
  // The inner dimension bounds one end only. Nor can it start before the tensor to make room: a load out of
  // bounds still touches its start.
  KM_NO_UNROLL
  for (int row = 0; row < rows; ++row)
    move_slabs(maps.by_row, row, row < run.skipped || run.first + row >= run.end, run.first + row);
}

template <class Tile>
KM_DEVICE void load_rows(Tile& tile, const RowMaps& maps, const RowRun& run, hopper::Barrier& barrier) {
  for_each_box(tile, maps, run, 0, [&](void* shared, const TensorMap* map, const hopper::Coordinates& at) {
    hopper::load_box(shared, map, at, barrier);
  });
}

}  // namespace km::attention
