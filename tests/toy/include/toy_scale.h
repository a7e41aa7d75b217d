#pragma once

#include "kernelmill/core/kernel.h"
#include "toy_params.h"

namespace toy {

template <class Element, int kBlock, bool kPadded, bool kShifted>
struct Rows {
  using Params = ScaleParams;
  struct Shared {};
  static constexpr int kThreads = kBlock, kBlocksPerCu = 1;

  KM_DEVICE static void run(const Params& params, Shared&) {
    const long long row = km::block_y(), column = km::block_x() * (kBlock + 0LL) + km::thread_id();
    km::wait_for_previous_kernel();
    if (kPadded && column >= params.n) return;
    const Element x = static_cast<const Element*>(params.x)[row * params.x_stride + column];
    static_cast<Element*>(params.y)[row * params.y_stride + column] =
        params.factor * x + (kShifted ? params.shift : 0);
  }
};

template <class Config>
using Scale = Rows<typename Config::dtype::x, Config::block, Config::pad_n, Config::shifted>;
template <class Config>
using Stage = Rows<float, 64, true, false>;

}  // namespace toy
