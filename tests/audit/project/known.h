// A trip is half a unit: 16 MFMAs. Each lane loads, writes and reads 16 bytes, and adds one float.
// In LDS and in the sums, the lanes are `pitch` bytes apart.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/packed.h"
#include "kernelmill/warp/instructions.h"

template <class Config>
struct Known {
  static constexpr int kThreads = 256, kBlocksPerCu = 1, kPitch = Config::pitch / 4;
  struct Params {
    const float* in;
    float* sums;
    int trips;
  };
  struct Shared {
    alignas(16) float words[8192];
  };

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    using namespace km;
    const int lane = lane_id();
    float c[16] = {};
    KM_NO_UNROLL
    for (int trip = 0; trip < params.trips; ++trip) {
      store(shared.words + lane * kPitch, load<4>(params.in + trip * 256 + lane * 4));
      block_barrier();
      const auto read = load<4>(shared.words + (lane ^ 1) * kPitch);
      KM_UNROLL
      for (int i = 0; i < 16; ++i) mma::mfma_32x32x8<fp16, fp16>::run(c, read.words, read.words + 2);
      atomic_add<1>(params.sums + lane * kPitch, c);
    }
  }
};
