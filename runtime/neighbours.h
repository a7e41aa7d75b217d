// Finding the measured shape that is nearest to a call, in the grid that render/neighbours.py writes.
#pragma once

#include <string.h>

#include "signature.h"

namespace km::host {

// The same as in space/dispatch.py, which says why.
constexpr int16_t kOvershoot = 3;

// log2 in sixteenths, rounded up, read off the bits of a float, and moved onto the ruler.
inline int place_on(const table::Ruler& ruler, int64_t size) {
  const float value = size;
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const int place = ((bits - 1) >> 19) - ruler.origin, capped = place < ruler.last ? place : ruler.last;
  return capped & ~(capped >> 31);  // Compilers make a branch of max(capped, 0).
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

// It has two steps, so that the caller can do other work while the leaf comes from memory.
class NearestShape {
 public:
  // The grid leads to the few measured shapes that can be nearest, however many were measured.
  void find_leaf(const table::Cell& cell, List<uint32_t> size_facts, const int64_t* facts) {
    leaf_ = nullptr;
    if (!cell.grid) return;
    uint32_t box = 0;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < size_facts.size; ++i) {
      const table::Ruler& ruler = cell.rulers[i];
      const int place = place_on(ruler, facts[size_facts[i]]);
      places_[i] = place;
      box += (place >> ruler.shift) * ruler.stride;
    }
    leaf_ = &cell.grid[box];
    __builtin_prefetch(leaf_->rows.get());
  }

  // The winner at the first of the nearest shapes, or 0 without a leaf.
  uint32_t winner(uint32_t size_count) const {
    if (!leaf_) return 0;
    const int16_t* group = leaf_->rows.get();
    GroupRow winners = read_row(group, table::Leaf::kWinners), least = distances(group, size_count);
    for (uint32_t more = leaf_->groups - 1; more; --more) {
      group += (table::Leaf::kPlaces + size_count) * table::kGroupPoints;
      const GroupRow others = distances(group, size_count);
      winners = others < least ? read_row(group, table::Leaf::kWinners) : winners;
      least = others < least ? others : least;
    }
    return uint16_t(winners[column_of_least(least)]);
  }

 private:
  // |a - b| is a + b - 2 min(a, b). The call's own places add the same to every distance, and are left out.
  GroupRow distances(const int16_t* group, uint32_t size_count) const {
    GroupRow lesser = {}, overshoots = {};
#pragma GCC unroll 8
    for (uint32_t i = 0; i < size_count; ++i) {
      const GroupRow measured = read_row(group, table::Leaf::kPlaces + i), called = GroupRow{} + places_[i];
      lesser += measured < called ? measured : called;
      overshoots -= called > measured;  // A comparison that holds is -1.
    }
    return read_row(group, table::Leaf::kSums) - lesser - lesser + kOvershoot * overshoots;
  }

  const table::Leaf* leaf_;  // Null where the cell has one winner at most.
  int16_t places_[kMaxEach];
};

}  // namespace km::host
