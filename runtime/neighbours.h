// Finding the measured shape that is nearest to a call, in the grid that render/neighbours.py writes.
#pragma once

#include <string.h>

#include "signature.h"

namespace km::host {

// The same as in space/serving/dispatch.py, which says why.
constexpr int16_t kOvershoot = 3;

// log2 in sixteenths, rounded up, read off the bits of a float. Sizes below 1 count as 1.
inline uint32_t place_of(int64_t size) {
  constexpr uint32_t kBitsOfOne = 0x3F800000, kSixteenth = 1 << 19;
  const float value = size > 1 ? size : 1;
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (bits - kBitsOfOne + kSixteenth - 1) / kSixteenth;
}

using GroupRow = int16_t __attribute__((vector_size(2 * table::kGroupPoints)));

inline GroupRow read_row(const int16_t* group, uint32_t row) {
  GroupRow values;
  memcpy(&values, group + row * table::kGroupPoints, sizeof values);
  return values;
}

// The first column that holds the row's least value.
inline int column_of_least(GroupRow row) {
  GroupRow least = row;
  const auto take_lesser = [&least](GroupRow other) { least = other < least ? other : least; };
  take_lesser(GroupRow{least[4], least[5], least[6], least[7], least[0], least[1], least[2], least[3]});
  take_lesser(GroupRow{least[2], least[3], least[0], least[1], least[6], least[7], least[4], least[5]});
  take_lesser(GroupRow{least[1], least[0], least[3], least[2], least[5], least[4], least[7], least[6]});
  using Bytes = int8_t __attribute__((vector_size(table::kGroupPoints)));
  return __builtin_ctzll(reinterpret_cast<uint64_t>(__builtin_convertvector(row == least, Bytes))) / 8;
}

using Places = List<uint32_t>;

// The few measured shapes that can be nearest, however many were measured. Null if the cell needs no search.
inline const table::Leaf* find_leaf(const table::Cell& cell, Places places) {
  if (!cell.grid) return nullptr;
  const table::Ruler* const rulers = cell.rulers.get();
  uint32_t box = 0;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < places.size; ++i) box += rulers[i].steps[places[i]];
  const table::Leaf* leaf = &cell.grid[box];
  __builtin_prefetch(leaf->rows.get());
  return leaf;
}

// |a - b| is a + b - 2 min(a, b). The call's own places add the same to every distance, and are left out.
inline GroupRow distances(const int16_t* group, Places places) {
  GroupRow lesser = {}, overshoots = {};
#pragma GCC unroll 8
  for (uint32_t i = 0; i < places.size; ++i) {
    const GroupRow measured = read_row(group, table::Leaf::kPlaces + i),
                   called = GroupRow{} + int16_t(places[i]);
    lesser += measured < called ? measured : called;
    overshoots -= called > measured;  // A comparison that holds is -1.
  }
  return read_row(group, table::Leaf::kSums) - lesser - lesser + kOvershoot * overshoots;
}

// The winner at the first of the nearest shapes.
inline uint32_t nearest_winner(const table::Leaf& leaf, Places places) {
  const int16_t* group = leaf.rows.get();
  GroupRow winners = read_row(group, table::Leaf::kWinners), least = distances(group, places);
  for (uint32_t more = leaf.groups - 1; more; --more) {
    group += (table::Leaf::kPlaces + places.size) * table::kGroupPoints;
    const GroupRow others = distances(group, places);
    winners = others < least ? read_row(group, table::Leaf::kWinners) : winners;
    least = others < least ? others : least;
  }
  return uint16_t(winners[column_of_least(least)]);
}

}  // namespace km::host
