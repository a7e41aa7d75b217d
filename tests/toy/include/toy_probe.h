// For emulators only: it calls their hooks directly.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/instructions.h"

namespace toy {

template <class Config>
struct Probe {
  static constexpr int kThreads = 128, kBlocksPerCu = 1;
  struct Params {
    int* out;
  };
  struct Shared {
    int words[kThreads];
  };

  static void run(const Params& params, Shared& shared) {
    using Is = typename Config::behaviour;
    const int thread = km::thread_id();
    int& out = params.out[km::block_x() * kThreads + thread];
    volatile int* words = shared.words;
    if (Is::early_return && thread % 3 == 0) return;
    if (Is::deadlock) return thread == 5 ? km::block_barrier() : km::wave_barrier();
    if (Is::overrun) words[thread + 1] = 0;
    if (Is::partial_product && thread == 9) return;
    if (Is::arithmetic) {
      if (thread == 0) arithmetic(reinterpret_cast<float*>(&out));
    } else if (Is::subnormal_product || Is::partial_product) {
      out = km::bit_cast<int>(thread < 64 ? product<km::fp16>(0x0001, 0x3c00)
                                          : product<km::bf16>(0x0001, 0x7f00));
    } else if (Is::exchange) {
      out = km::emu::gather(
          km::emu::gather(thread)[(thread + 1) % km::kWaveSize])[(thread + 1) % km::kWaveSize];
    } else if (Is::copies) {
      if (thread == 0) copies(&out, shared.words);
    } else {
      words[thread] = thread;
      Is::no_barrier ? km::wave_barrier() : km::block_barrier();
      out = words[(thread + kThreads / 2) % kThreads];
    }
  }

  // Replaces x[0...] by results, which the compiler cannot work out since the caller gives the inputs.
  static void arithmetic(float* x) {
    x[0] = km::fma(x[0], x[0], -1);
    x[1] = x[1] * x[1] - 1;
    x[2] = x[2] * 0.5f;
    x[3] = x[3] * 0x1p100f;
    x[4] = km::max(x[4], 3.f);
    x[5] = km::min(3.f, x[5]);
    x[6] = km::max(x[6], -x[6]);
    x[7] = km::log2(x[7]);
  }

  // a·b, for elements with these bits.
  template <class T>
  static float product(km::u32 a_bits, km::u32 b_bits) {
    const km::u32 a[2] = {km::lane_id() < 16 ? a_bits : 0}, b[2] = {b_bits};
    float c[4] = {};
    km::mma::mfma_16x16x16<T, T>::run(c, a, b);
    return c[0];
  }

  // Copies out[0] and half of out[1] in two groups, and notes in out[2...] what has landed at each step.
  static void copies(int* out, int* words) {
    const km::emu::Hooks& hooks = km::emu::hooks();
    words[0] = words[1] = 7;
    for (int group = 0; group < 2; ++group) {
      hooks.copy_async(words + group, out + group, 4, 4 >> group);
      hooks.commit_copies();
    }
    for (int step = 0; step < 3; ++step) {
      hooks.wait_copies(2 - step);
      out[2 + 2 * step] = words[0];
      out[3 + 2 * step] = words[1];
    }
  }
};

}  // namespace toy
