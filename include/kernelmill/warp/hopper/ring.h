// The hand-over of shared-memory stages between a producer warp and consumer warpgroups.
#pragma once

#include "kernelmill/arch/nvidia/barriers.h"
#include "kernelmill/core/basics.h"

namespace km::hopper {

// A place in a ring. Each side keeps its own.
template <int Stages>
struct Cursor {
  int stage = 0;
  u32 phase = 0;

  KM_DEVICE void advance() {
    if (++stage == Stages) {
      stage = 0;
      phase ^= 1;
    }
  }
};

template <int Stages>
struct Ring {
  Barrier full[Stages], empty[Stages];

  KM_DEVICE void init(int consumer_warps, int producer_arrivals = 1) {
    KM_UNROLL
    for (int stage = 0; stage < Stages; ++stage) {
      full[stage].init(producer_arrivals);
      empty[stage].init(consumer_warps);
    }
  }

  KM_DEVICE void wait_until_free(Cursor<Stages> at) { empty[at.stage].wait(at.phase ^ 1); }

  // Waits for the stage to be free, and returns the barrier that its loads count their bytes on.
  KM_DEVICE Barrier& acquire(Cursor<Stages> at, int bytes) {
    wait_until_free(at);
    full[at.stage].arrive_expecting(bytes);
    return full[at.stage];
  }

  // Called by every warp that has written its part of the stage itself.
  KM_DEVICE void fill(Cursor<Stages> at) {
    wave_barrier();
    if (lane_id() == 0) full[at.stage].arrive();
  }

  KM_DEVICE void wait(Cursor<Stages> at) { full[at.stage].wait(at.phase); }

  // Called by every consumer warp. With Blocks > 1 it tells each block of the cluster.
  template <int Blocks = 1>
  KM_DEVICE void release(Cursor<Stages> at) {
    wave_barrier();  // one lane speaks for the reads of all
    if constexpr (Blocks == 1) {
      if (lane_id() == 0) empty[at.stage].arrive();
    } else {
      if (lane_id() < Blocks) empty[at.stage].arrive_in(lane_id());
    }
  }
};

// Warpgroup 0 gives its registers to the Groups after it. produce() runs in its first warp.
template <int Groups, int ProducerRegisters, int ProducerWarps = 1, class Produce, class Consume>
KM_DEVICE void specialise(Produce produce, Consume consume) {
  constexpr int kAtLaunch = 512 / (Groups + 1) / 8 * 8;
  constexpr int kConsumerRegisters = (kAtLaunch * (Groups + 1) - ProducerRegisters) / Groups / 8 * 8;
  const int group = warpgroup_id();
  if (group == 0) {
    if constexpr (Groups > 1) shrink_registers<ProducerRegisters>();
    if (uniform(warp_id()) < ProducerWarps) produce();
  } else {
    if constexpr (Groups > 1) grow_registers<kConsumerRegisters>();
    consume(group - 1);
  }
}

// Lets the consumer warpgroups start their products in turn, so that one's other work hides behind the next
// one's.
template <int Groups>
struct Turns {
  int group;

  KM_DEVICE explicit Turns(int own_group) : group(own_group) {
    if (group == Groups - 1) pass();
  }

  KM_DEVICE void take() const { named_barrier<2 * kGroupThreads>(1 + group); }
  KM_DEVICE void pass() const { pass_named_barrier<2 * kGroupThreads>(group + 1 == Groups ? 1 : group + 2); }

  // Takes up the last pass, so that no barrier is left half full.
  KM_DEVICE void end() const {
    if (group == 0) take();
  }
};

}  // namespace km::hopper
