// Split-KV for Hopper. Each warp streams its own keys of every tile by TMA, and waits for no other warp.
#pragma once

#include "decoding/fp8_products.h"
#include "decoding/splitkv.h"
#include "forward/key_boxes.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_fwd {

template <class Config>
class MappedKeys {
  using Element = typename Config::dtype::k;
  using Part = WarpPart<Config>;
  static constexpr int kN = Config::tile::n, kStages = Config::stages;
  static_assert(Part::kKeyWarps == Config::warps);

  static constexpr int kSlabCols = 128 / sizeof(Element);
  template <int Dim>
  using WholeSlabs =
      hopper::SwizzledTile<Element, Part::kKeys, (Dim + kSlabCols - 1) / kSlabCols * kSlabCols>;

  struct WarpStage {
    WholeSlabs<Config::hdim> k;
    WholeSlabs<Part::kValueDim> v;
  };

 public:
  using Params = SplitTmaParams;
  using Products = If<kSame<Element, fp8>, Fp8Products<Config>, PlainProducts<Config>>;
  using Stage = WarpStage[Config::warps];

  struct Signals {
    hopper::Barrier full[Config::warps][kStages];
  };

  KM_DEVICE MappedKeys(const Params& params, Signals& signals)
      : params_(params), warp_(same_in_wave(warp_id())), full_(signals.full[warp_]) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.keys.k.by_tile);
      hopper::prefetch_map(&params.keys.v.by_tile);
    }
    if (lane_id() < kStages) full_[lane_id()].init(1);
    hopper::publish_barriers();
    wave_barrier();
  }

  KM_DEVICE void start(Stage* stages, const Job& job) {
    boxes_ = KeyBoxes<Config>::of(params_.problem, job.sequence, job.key_head);
    first_ = job.tiles.begin * kN + warp_ * Part::kKeys;
    if (first_ + Part::kKeys <= boxes_.seen.begin) first_ += kN;
    end_ = min(job.tiles.end * kN, boxes_.seen.end);
    if (first_ >= end_) return;
    attention::RowRun next = keys_at(first_);
    hopper::Cursor<kStages> at = at_;
    KM_NO_UNROLL
    for (int key = first_; key < min(end_, first_ + kStages * kN); key += kN, at.advance()) {
      const attention::RowRun keys = next;
      next = keys_at(key + kN);
      if (lane_id() == 0) load(stages, at.stage, keys, job);
    }
  }

  KM_DEVICE void wait_for_queries() { wait_for_tiles(); }

  template <class Compute>
  KM_DEVICE void for_each_tile(Stage* stages, const Job& job, Compute compute) {
    KM_NO_UNROLL
    for (int key = first_; key < end_; key += kN, at_.advance()) {
      const int later = key + kStages * kN;
      const attention::RowRun later_keys = keys_at(later);
      WarpStage& stage = stages[at_.stage][warp_];
      full_[at_.stage].wait(at_.phase);
      compute(key, stage.k.elements(), stage.v.elements(), Nothing{});
      wave_barrier();
      if (lane_id() == 0 && later < end_) load(stages, at_.stage, later_keys, job);
    }
  }

  // The results lay where the next job's keys will.
  KM_DEVICE void finish() {
    hopper::publish_shared_writes();
    block_barrier();
  }

 private:
  // Called well before the load, which hides the look-up of a page. Past the end it gives the first keys.
  KM_DEVICE attention::RowRun keys_at(int key) const {
    return boxes_.from(params_.paging, key < end_ ? key : first_);
  }

  KM_DEVICE void load(Stage* stages, int index, const attention::RowRun& keys, const Job& job) {
    WarpStage& stage = stages[index][warp_];
    full_[index].arrive_expecting(sizeof(stage));
    load_rows(stage.k, params_.keys.k, keys, full_[index], job.evict_first);
    load_rows(stage.v, params_.keys.v, keys, full_[index], job.evict_first);
  }

  const Params& params_;
  const int warp_;
  hopper::Barrier* full_;
  hopper::Cursor<kStages> at_;
  KeyBoxes<Config> boxes_;
  int first_, end_;  // of this warp's keys in the job
};

template <class Config>
using SplitKvKernel = SplitKv<Config, MappedKeys<Config>>;

}  // namespace km::fmha_fwd
