// One warp GEMM on the top left corners of matrices in global memory.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/tile.h"
#include "kernelmill/warp/warp_gemm.h"
#include "params.h"

template <class L>
KM_DEVICE int place(int slot) {
  return (L::lane_row(km::lane_id()) + L::slot_row(slot)) * kSide + L::lane_col(km::lane_id()) +
         L::slot_col(slot);
}

template <class T, class L>
KM_DEVICE km::Packed<T, L::kSize> read(const float* matrix) {
  float values[L::kSize];
  for (int slot = 0; slot < L::kSize; ++slot) values[slot] = matrix[place<L>(slot)];
  return km::pack<T, L::kSize>(values);
}

// A and B are the types that the entry was asked for, whatever its adapters made of them.
template <class Gemm, class A, class B>
KM_DEVICE void product(const Operands& operands) {
  using C = typename Gemm::C;
  float* const c = operands.c + km::block_x() * kSide * kSide;
  km::SumOf<A> sums[C::kSize];
  for (int slot = 0; slot < C::kSize; ++slot) sums[slot] = c[place<C>(slot)];
  Gemm::run(sums, read<A, typename Gemm::A>(operands.a).words, read<B, typename Gemm::B>(operands.b).words);
  for (int slot = 0; slot < C::kSize; ++slot) c[place<C>(slot)] = sums[slot];
}
