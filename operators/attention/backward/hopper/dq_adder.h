// Adds a warp's 16 rows of dQ to the sums in global memory.
//
// In deterministic mode the tiles of keys add in their own order. Every job walks over the queries backwards,
// and each warp tells its twin in the next job how far it has come. That job has a later ticket, so no job
// waits for one that has not started.
#pragma once

#include "backward/dq_fragments.h"
#include "backward/hopper/job.h"

namespace km::fmha_bwd {

template <class Config>
class DqAdder {
 public:
  KM_DEVICE DqAdder(const TmaParams& params, const Job<Config>& job) : params_(params), job_(job) {
    // Earlier keys are seen by no later query than these are, so nothing before this job's start is pending.
    if (ordered() && job.has_tiles())
      announce(job.step_of(params, job.heads(params).begin, (job.tiles.end - 1) * job.kM));
  }

  // Comes before the additions to a tile of queries.
  KM_DEVICE void take_turn(int head, int query) const {
    if (!ordered()) return;
    const u32 step = job_.step_of(params_, head, query);
    // One fence serves this read and the announcement, so their round trips to the L2 cache overlap.
    const u32 reached = job_.key > 0 ? load_relaxed(progress() - 8) : ~0u;
    announce(step);
    if (reached <= step) wait_for(step + 1);
  }

  template <int Cols>
  KM_DEVICE void add(int head, int query, int col, const hopper::Accumulator<Cols>& dq) const {
    if (query >= job_.sequence.queries) return;
    DqFragments sums = DqFragments::of<Config>(params_, job_.sequence, head);
    sums.pitch = Config::hdim;
    float* own = sums.runs_at(query, col) + lane_id() * 4;
    KM_UNROLL
    for (int i = 0; i < Cols / 8; ++i) {
      if (Config::hdim % 64 == 0 || col + 8 * i < Config::hdim)
        atomic_add<4>(own + i * sums.kFloats, dq.values + 4 * i);
    }
  }

  KM_DEVICE void finish() const {
    if (!ordered()) return;
    if (!job_.has_tiles()) wait_for(~0u);  // the next job knows of earlier ones only through this one
    announce(~0u);
  }

 private:
  KM_DEVICE bool ordered() const { return Config::deterministic && params_.progress; }
  KM_DEVICE u32* progress() const { return params_.progress + i64(job_.slot) * 8 + warp_id() % 8; }

  // Says that this warp's additions of all earlier steps are done.
  KM_DEVICE void announce(u32 step) const {
    device_fence();
    wave_barrier();
    if (lane_id() == 0) store_relaxed(progress(), step);
  }

  KM_DEVICE void wait_for(u32 step) const {
    while (job_.key > 0 && load_acquire(progress() - 8) < step) {
    }
  }

  const TmaParams& params_;
  const Job<Config>& job_;
};

}  // namespace km::fmha_bwd
