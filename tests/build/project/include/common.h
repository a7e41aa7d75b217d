#pragma once

#include "kernelmill/core/kernel.h"

struct OneWave {
  struct Params {
    int* out;
  };
  static constexpr int kThreads = 64, kBlocksPerCu = 1;
};
