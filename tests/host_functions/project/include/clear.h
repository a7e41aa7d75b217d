#pragma once

#include "kernelmill/core/kernel.h"

template <class Config>
struct Clear {
  using Params = float*;
  struct Shared {};
  static constexpr int kThreads = 64, kBlocksPerCu = 1;

  KM_DEVICE static void run(const Params& y, Shared&) { y[km::block_x()] = 0; }
};
