// What each bit of an index stands for: a bit of a row, of a column or of a block, or a repeat.
//
// Matrix instructions only ever permute index bits, so two of these maps, one for the lane and
// one for the slot within a lane, describe any operand. A map holds a byte for each index bit.
#pragma once

#include "kernelmill/core/basics.h"

namespace km::bits {

using Map = u64;

enum Axis { kRow = 0x10, kCol = 0x20, kBlock = 0x30, kRepeat = 0x40, kSpare = 0x50 };

KM_CONSTEXPR int axis(Map map, int bit) { return bit < 8 ? map >> 8 * bit & 0xf0 : 0; }
KM_CONSTEXPR int place(Map map, int bit) { return bit < 8 ? map >> 8 * bit & 0x0f : 0; }
KM_CONSTEXPR int length(Map map) { return map ? 1 + length(map >> 8) : 0; }

KM_CONSTEXPR Map run(int axis, int first, int count) {
  return count > 0 ? Map(axis + first) | run(axis, first + 1, count - 1) << 8 : 0;
}
KM_CONSTEXPR Map rows(int first, int count) { return run(kRow, first, count); }
KM_CONSTEXPR Map cols(int first, int count) { return run(kCol, first, count); }

// Concatenates maps, lowest index bits first.
KM_CONSTEXPR Map join(Map low, Map high) { return high ? low | high << 8 * length(low) : low; }
KM_CONSTEXPR Map join(Map low, Map middle, Map high) { return join(join(low, middle), high); }

// Turns the places [first, last) of axis `from` into places of axis `to`, `shift` higher.
KM_CONSTEXPR Map relabel(Map map, int from, int to, int shift, int first = 0, int last = 16) {
  if (!map) return 0;
  const int at = place(map, 0);
  const bool moves = axis(map, 0) == from && first <= at && at < last;
  return (moves ? to + at + shift : map & 0xff) | relabel(map >> 8, from, to, shift, first, last) << 8;
}

KM_CONSTEXPR Map transpose(Map map) {
  return relabel(relabel(relabel(map, kRow, kSpare, 0), kCol, kRow, 0), kSpare, kCol, 0);
}

// Drops the index bits that stand for an axis's places below `end`.
KM_CONSTEXPR Map without(Map map, int of, int end) {
  if (!map) return 0;
  const Map rest = without(map >> 8, of, end);
  return axis(map, 0) == of && place(map, 0) < end ? rest : (map & 0xff) | rest << 8;
}

// The index bits that stand for an axis.
KM_CONSTEXPR int index_mask(Map map, int of) {
  return map ? (axis(map, 0) == of) | index_mask(map >> 8, of) << 1 : 0;
}

// The bits of an axis that the map holds.
KM_CONSTEXPR int place_mask(Map map, int of) {
  return map ? (axis(map, 0) == of ? 1 << place(map, 0) : 0) | place_mask(map >> 8, of) : 0;
}

KM_CONSTEXPR int count(Map map, int of) { return map ? (axis(map, 0) == of) + count(map >> 8, of) : 0; }

// Renumbers an axis's places first, first + 1, … in the order of the index bits.
KM_CONSTEXPR Map renumber(Map map, int of, int first = 0) {
  if (!map) return 0;
  const bool hit = axis(map, 0) == of;
  return (hit ? of + first : map & 0xff) | renumber(map >> 8, of, first + hit) << 8;
}

// How many index bits, from the lowest, stand for consecutive places.
KM_CONSTEXPR int consecutive(Map map) {
  return (map >> 8 & 0xff) == (map & 0xff) + 1 ? 1 + consecutive(map >> 8) : 1;
}

// The coordinate along an axis that an index stands for, or with Inverse the other way round.
template <Map M, int Of, bool Inverse = false, int Bit = 0>
KM_CONSTEXPR int translate(int value) {
  constexpr Map kRest = Bit < 8 ? M >> 8 * (Bit % 8) : 0;
  if constexpr (index_mask(kRest, Of) == 0) {
    return 0;
  } else if constexpr (axis(kRest, 0) != Of) {
    return translate<M, Of, Inverse, Bit + 1>(value);
  } else {
    constexpr int kCount = consecutive(kRest), kPlace = place(kRest, 0);
    constexpr int kFrom = Inverse ? kPlace : Bit, kTo = Inverse ? Bit : kPlace;
    return (value >> kFrom & ((1 << kCount) - 1)) << kTo | translate<M, Of, Inverse, Bit + kCount>(value);
  }
}

}  // namespace km::bits
