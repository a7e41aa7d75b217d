#pragma once

#include "common.h"

template <class Config>
struct Clear : OneWave {
  struct Shared {};
  KM_DEVICE static void run(const Params& params, Shared&) { *params.out = 0; }
};
