#pragma once

#include "common.h"

template <class Config>
struct Fill : OneWave {
  struct Shared {
    volatile int words[Config::words];
  };
  KM_DEVICE static void run(const Params& params, Shared& shared) {
    shared.words[km::thread_id() % Config::words] = Config::value * (Config::twice ? 2 : 1);
    km::block_barrier();
    *params.out = shared.words[0];
  }
};
