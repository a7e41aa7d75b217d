#pragma once

#include "kernelmill/core/kernel.h"
#include "params.h"

namespace hooked {

struct Index {
  template <class Added>
  KM_DEVICE static float at(int index, const Added&) {
    return index;
  }
};

template <class Config>
struct Fill {
  using Params = hooked::Params<typename Config::added_arguments>;
  struct Shared {};
  static constexpr int kThreads = 64, kBlocksPerCu = 1;

  KM_DEVICE static void run(const Params& params, Shared&) {
    const int index = km::thread_id();
    params.out[index] = Config::value::at(params.down ? 63 - index : index, params.added);
  }
};

}  // namespace hooked
