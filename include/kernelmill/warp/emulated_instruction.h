// A matrix instruction computed from the registers that each emulated lane holds.
#pragma once

#include "kernelmill/arch/emu/subnormals.h"
#include "kernelmill/core/tile.h"

namespace km {

namespace emu {

template <class Accumulator>
struct LaneRegisters {
  Accumulator* c;
  const u32 *a, *b;
};

// For each lane and slot of a layout, its element's index in a dense array. The lane bits of a block or a
// repeat choose one of several matrices, since a lane's result comes from lanes that share those bits.
template <class L>
struct DensePlaces {
  static constexpr bits::Map kCopies =
      bits::renumber(bits::relabel(L::kLanes, bits::kRepeat, bits::kBlock, 0), bits::kBlock);
  static constexpr int kMatrices = 1 << bits::count(kCopies, bits::kBlock);

  int of_lane[kWaveSize] = {}, of_slot[L::kSize] = {};

  constexpr DensePlaces(int row_stride, int col_stride) {
    for (int lane = 0; lane < kWaveSize; ++lane) {
      of_lane[lane] = matrix(lane) * L::kRows * L::kCols + L::lane_row(lane) * row_stride +
                      L::lane_col(lane) * col_stride;
    }
    for (int slot = 0; slot < L::kSize; ++slot)
      of_slot[slot] = L::slot_row(slot) * row_stride + L::slot_col(slot) * col_stride;
  }

  static constexpr int matrix(int lane) { return bits::translate<kCopies, bits::kBlock>(lane); }
};

// Writes one lane's part of an operand into dense matrices, each [k][row].
template <class T, class L, class Accumulator>
void spread_operand(Accumulator* dense, int lane, const u32* words) {
  static constexpr DensePlaces<L> kPlaces(1, L::kRows);
  Packed<T, L::kSize> packed;
  __builtin_memcpy(&packed, words, sizeof packed);
  _Pragma("GCC unroll 4") for (int slot = 0; slot < L::kSize; ++slot) {
    const float value = packed[slot];
    const bool flushed = kMatrixUnitFlushes && kSame<T, fp16> && abs(value) < 0x1p-14f;
    dense[kPlaces.of_lane[lane] + kPlaces.of_slot[slot]] = flushed ? 0 : value;
  }
}

// Not inlined, so that none of its arithmetic moves across a change of the SubnormalMode.
template <class Instruction, class Accumulator>
__attribute__((noinline)) void multiply_for_wave(const LaneRegisters<Accumulator>* lanes) {
  using A = typename Instruction::A;
  using C = typename Instruction::C;
  constexpr int kM = C::kRows, kN = C::kCols, kK = A::kCols, kMatrices = DensePlaces<A>::kMatrices;
  constexpr int kWidth = min(kN, 8), kPieces = kN / kWidth;
  typedef Accumulator Piece __attribute__((vector_size(kWidth * sizeof(Accumulator))));
  static constexpr DensePlaces<C> kPlaces(kN, 1);
  Accumulator a[kMatrices * kK * kM];
  Piece b[kMatrices * kK * kPieces], c[kMatrices * kM * kPieces];
  for (int lane = 0; lane < kWaveSize; ++lane) {
    spread_operand<typename Instruction::AType, A>(a, lane, lanes[lane].a);
    spread_operand<typename Instruction::BType, typename Instruction::B>(reinterpret_cast<Accumulator*>(b),
                                                                         lane, lanes[lane].b);
  }
  // Each lane's first result, in the matrix that its operands went to.
  const auto first_result = [&](int lane) {
    const int moved = DensePlaces<A>::matrix(lane) - DensePlaces<C>::matrix(lane);
    return reinterpret_cast<Accumulator*>(c) + moved * kM * kN + kPlaces.of_lane[lane];
  };
  for (int piece = 0; piece < kMatrices * kM * kPieces; ++piece) {
    const int matrix = piece / (kM * kPieces), m = piece / kPieces % kM;
    Piece sum = {};
    _Pragma("GCC unroll 8") for (int k = matrix * kK; k < matrix * kK + kK; ++k) {
      sum += a[k * kM + m] * b[k * kPieces + piece % kPieces];
    }
    c[piece] = sum;
  }
  for (int lane = 0; lane < kWaveSize; ++lane) {
    const Accumulator* products = first_result(lane);
    Accumulator* sums = lanes[lane].c;
    _Pragma("GCC unroll 16") for (int slot = 0; slot < C::kSize; ++slot) {
      sums[slot] += products[kPlaces.of_slot[slot]];
    }
  }
}

}  // namespace emu

// The first lane computes for all, while the others still wait in the exchange.
template <class Instruction, class Accumulator>
__attribute__((noinline)) void matrix_instruction(Accumulator* c, const u32* a, const u32* b) {
  const auto* lanes = emu::gather_from_all(emu::LaneRegisters<Accumulator>{c, a, b});
  if (lane_id() != 0) return;
  const emu::SubnormalMode mode(kMatrixUnitFlushes);
  emu::multiply_for_wave<Instruction>(lanes);
}

}  // namespace km
