// Matrices spread over a wave's registers.
#pragma once

#include "kernelmill/core/layout.h"
#include "kernelmill/core/packed.h"

namespace km {

// One value for each row that a lane holds, by the layout's row numbers.
template <class T, int Count>
struct PerRow {
  T values[Count];

  KM_DEVICE T& operator[](int number) { return values[number]; }
  KM_DEVICE const T& operator[](int number) const { return values[number]; }
};

// What matrix instructions accumulate into.
template <class L, class T = float>
struct Tile {
  using Layout = L;
  using Rows = PerRow<float, L::kRowsPerLane>;

  T values[L::kSize];

  KM_DEVICE T& operator[](int slot) { return values[slot]; }
  KM_DEVICE const T& operator[](int slot) const { return values[slot]; }

  KM_DEVICE void scale(float factor) {
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) values[i] *= factor;
  }

  KM_DEVICE void scale_rows(const Rows& factors) {
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) values[i] *= factors[L::row_number(i)];
  }

  // Folds this lane's part of each row into `rows`.
  template <class Combine>
  KM_DEVICE void fold_rows(Rows& rows, Combine combine) const {
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) rows[L::row_number(i)] = combine(rows[L::row_number(i)], values[i]);
  }
};

// A tile of packed elements: what matrix instructions read.
template <class T, class L>
struct Operand : Packed<T, L::kSize> {
  using Layout = L;
};

// function(row) for each row of the tile that this lane holds.
template <class L, class Function>
KM_DEVICE auto for_own_rows(Function function) {
  PerRow<decltype(function(0)), L::kRowsPerLane> results;
  KM_UNROLL
  for (int number = 0; number < L::kRowsPerLane; ++number) {
    results[number] = function(L::lane_row(lane_id()) + L::numbered_row(number));
  }
  return results;
}

// Rounds a tile into an operand whose lanes hold the same elements.
//
// Where bf16 is rounded in software, ties go away from zero, which takes a third of the instructions. A NaN
// whose payload is all ones is then lost; arithmetic on 16-bit inputs gives no such NaN.
template <class T, class To, class From>
KM_DEVICE Operand<T, To> to_operand(const Tile<From>& tile) {
  static_assert(To::kLanes == From::kLanes && To::kSize == From::kSize);
  float values[To::kSize];
  KM_UNROLL
  for (int i = 0; i < To::kSize; ++i) values[i] = tile[From::slot_at(To::slot_row(i), To::slot_col(i))];
  if constexpr (kSame<T, bf16> && !kIsNvidia && !kHasBf16Convert) {
    Operand<T, To> operand;
    KM_UNROLL
    for (int i = 0; i < To::kSize; i += 2) {
      operand.words[i / 2] =
          join_halves(bit_cast<u32>(values[i]) + 0x8000, bit_cast<u32>(values[i + 1]) + 0x8000, true);
    }
    return operand;
  } else {
    return {pack<T, To::kSize>(values)};
  }
}

}  // namespace km
