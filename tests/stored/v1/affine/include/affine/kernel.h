// The device code, for every target. Config has a member for each of the blueprint's axes.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/packed.h"
#include "affine/params.h"

namespace affine_op {

template <class Config>
struct Kernel {
  using Element = typename Config::dtype::element;
  using Params = affine_op::Params;
  struct Shared {};
  static constexpr int kThreads = Config::threads, kBlocksPerCu = 1, kVector = Config::vector;

  // A block takes one piece of one row, and each of its threads one vector.
  KM_DEVICE static void run(const Params& params, Shared&) {
    const km::i64 row = km::block_x() / params.blocks_per_row;
    const int piece = km::block_x() % params.blocks_per_row;
    const int column = (piece * kThreads + km::thread_id()) * kVector;
    if (Config::pad_n && column >= params.n) return;

    const auto x = km::load<kVector>(address(params.x, row, column));
    const auto bias = km::load<kVector>(address(params.bias, column));
    float y[kVector];
    KM_UNROLL
    for (int i = 0; i < kVector; ++i) {
      y[i] = params.alpha * x[i] + bias[i];
    }
    km::store(address(params.y, row, column), km::pack<Element, kVector>(y));
  }

  KM_DEVICE static Element* address(const km::Tensor<2>& matrix, km::i64 row, int column) {
    return static_cast<Element*>(matrix.data) + row * matrix.strides[0] + column * matrix.strides[1];
  }

  KM_DEVICE static Element* address(const km::Tensor<1>& vector, int column) {
    return static_cast<Element*>(vector.data) + column * vector.strides[0];
  }
};

}  // namespace affine_op
