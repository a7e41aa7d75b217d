// For emulators only: it calls their hooks directly.
#pragma once

#include "kernelmill/core/kernel.h"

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
    if (Is::exchange) {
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
