#pragma once

#include "kernelmill/core/kernel.h"
#include "twice_params.h"

namespace twice {

template <class Config>
struct Kernel {
  using Params = twice::Params;
  using Behaviour = typename Config::behaviour;
  struct Shared {};
  static constexpr int kThreads = 64, kBlocksPerCu = 1;

  KM_DEVICE static void run(const Params& params, Shared&) {
    volatile float* x = params.x + km::block_x() * params.x_stride;
    float* y = params.y + km::block_x() * params.y_stride;
    if constexpr (Behaviour::crash) __builtin_trap();
    while (Behaviour::hang && x[0] == x[0]) {
    }
    for (long long i = km::thread_id(); i < params.n - Behaviour::lazy; i += kThreads) {
      if constexpr (Behaviour::vandal) x[i] = 0;
      y[i] = x[i] * (Behaviour::inexact ? 2.001f : 2.0f);
    }
  }
};

}  // namespace twice
