// A matrix instruction computed from the registers that each emulated lane holds.
#pragma once

#include "kernelmill/core/tile.h"

namespace km {

namespace emu {

// The lane that holds a row and a column for the lane `asker`, which keeps to its own block and repeat.
template <class L>
constexpr int holder(int asker, int row, int col) {
  constexpr int kKept =
      bits::index_mask(L::kLanes, bits::kBlock) | bits::index_mask(L::kLanes, bits::kRepeat);
  return (asker & kKept) | bits::translate<L::kLanes, bits::kRow, true>(row) |
         bits::translate<L::kLanes, bits::kCol, true>(col);
}

template <class T, int N>
void unpack(float* values, const u32* words) {
  Packed<T, N> packed;
  __builtin_memcpy(&packed, words, sizeof packed);
  for (int i = 0; i < N; ++i) values[i] = packed[i];
}

}  // namespace emu

template <class Instruction>
__attribute__((noinline)) void matrix_instruction(float* c, const u32* a, const u32* b) {
  using A = typename Instruction::A;
  using B = typename Instruction::B;
  using C = typename Instruction::C;
  struct Registers {
    float a[A::kSize], b[B::kSize];
  } mine;
  emu::unpack<typename Instruction::AType, A::kSize>(mine.a, a);
  emu::unpack<typename Instruction::BType, B::kSize>(mine.b, b);
  const Registers* wave = emu::gather(mine);
  const int lane = lane_id();
  for (int slot = 0; slot < C::kSize; ++slot) {
    const int m = C::lane_row(lane) + C::slot_row(slot), n = C::lane_col(lane) + C::slot_col(slot);
    const Registers* of_m = wave + emu::holder<A>(lane, m, 0);
    const Registers* of_n = wave + emu::holder<B>(lane, n, 0);
    const int slot_m = A::slot_at(m, 0), slot_n = B::slot_at(n, 0);
    float sum = c[slot];
    _Pragma("GCC unroll 32") for (int k = 0; k < A::kCols; ++k) {
      sum += of_m[emu::holder<A>(0, 0, k)].a[slot_m + A::slot_at(0, k)] *
             of_n[emu::holder<B>(0, 0, k)].b[slot_n + B::slot_at(0, k)];
    }
    c[slot] = sum;
  }
}

}  // namespace km
