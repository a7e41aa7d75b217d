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
    const bool first = km::block_x() == 0 && km::thread_id() == 0;
    if (first && (Behaviour::fine || Behaviour::crash)) __builtin_printf("n is %lld\n", params.n);
    if (first && Behaviour::overrun) y[4 * params.y_stride] = 1;
    if (first && Behaviour::underrun) y[-1] = 1;
    if constexpr (Behaviour::crash) __builtin_trap();
    while (Behaviour::hang && x[0] == x[0]) {
    }
    for (long long i = km::thread_id(); i < params.n - Behaviour::lazy; i += kThreads) {
      if constexpr (Behaviour::vandal) x[i] = 0;
      y[i] = x[i] * (Behaviour::inexact ? 2.001f : 2.0f);
      if constexpr (Behaviour::scribble) x[i] = 0;
    }
  }
};

}  // namespace twice
