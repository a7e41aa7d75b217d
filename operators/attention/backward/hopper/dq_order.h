// In deterministic mode the tiles of keys add to dQ in their own order. Every job walks over the queries
// backwards, and tells the next job how far it has come. That job has a later ticket, so no job waits for one
// that has not started.
//
// Two warps beside the producer do the telling and the listening, so that the consumers never wait for a
// round trip to the L2 cache.
#pragma once

#include "backward/hopper/job.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_bwd {

template <class Config>
struct DqOrder {
  using Cursor = hopper::Cursor<2>;
  static constexpr int kWarps = Config::deterministic ? 2 : 0;

  // A turn is one tile's additions. `listen` gives it, the consumers end it, and `tell` frees it.
  hopper::Ring<2> turns;
  hopper::Barrier ended[2];

  KM_DEVICE void init() {
    turns.init(1);
    for (hopper::Barrier& barrier : ended) barrier.init(kConsumerWarps);
  }

  KM_DEVICE static bool is_kept(const TmaParams& params) { return Config::deterministic && params.progress; }

  KM_DEVICE void take_turn(const TmaParams& params, Cursor at) {
    if (is_kept(params)) turns.wait(at);
  }

  KM_DEVICE void end_turn(const TmaParams& params, Cursor at) {
    if (!is_kept(params)) return;
    wave_barrier();
    if (lane_id() == 0) ended[at.stage].arrive();
  }

  KM_DEVICE void listen(const TmaParams& params, const Job<Config>& job, Cursor& at) {
    const attention::Range steps = job.steps(params);
    u32 reached = 0;
    KM_NO_UNROLL
    for (int step = steps.begin; step < steps.end; ++step, at.advance()) {
      if (reached <= u32(step)) reached = wait_for_previous(params, job, step + 1);
      turns.wait_until_free(at);
      turns.fill(at);
    }
  }

  // A job's progress is a step before which all its additions are done.
  KM_DEVICE void tell(const TmaParams& params, const Job<Config>& job, Cursor& at) {
    const attention::Range steps = job.steps(params);
    const auto announce = [&](u32 step) {
      if (lane_id() == 0) store_relaxed(progress(params, job), step);
    };
    // Earlier keys are seen by no later query than these are, so nothing before this job's start is pending.
    if (job.has_tiles()) announce(steps.begin);
    KM_NO_UNROLL
    for (int step = steps.begin; step < steps.end; ++step, at.advance()) {
      ended[at.stage].wait(at.phase);
      turns.release(at);
      device_fence();  // it also covers the additions that the barrier has just reported
      announce(step + 1);
    }
    if (!job.has_tiles()) {
      wait_for_previous(params, job, kDone);  // the next job knows of earlier ones only through this one
      device_fence();
    }
    announce(kDone);
  }

 private:
  static constexpr u32 kDone = ~0u;

  KM_DEVICE static u32* progress(const TmaParams& params, const Job<Config>& job) {
    return params.progress + job.slot;
  }

  KM_DEVICE static u32 wait_for_previous(const TmaParams& params, const Job<Config>& job, u32 step) {
    if (job.key == 0) return kDone;
    for (;;) {
      const u32 reached = load_acquire(progress(params, job) - 1);
      if (reached >= step) return reached;
    }
  }
};

}  // namespace km::fmha_bwd
