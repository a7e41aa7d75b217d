// Split-KV for Hopper. Each warp streams its own keys of every tile by TMA, and waits for no other warp.
#pragma once

#include "common/hopper_tiles.h"
#include "decoding/fp8_products.h"
#include "decoding/splitkv.h"
#include "forward/pages.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_fwd {

template <class Config>
class MappedKeys {
  using Element = typename Config::dtype::k;
  using Part = WarpPart<Config>;
  static constexpr int kN = Config::tile::n, kStages = Config::stages;
  static_assert(Part::kKeyWarps == Config::warps);

  struct WarpStage {
    attention::HeadTile<Element, Part::kKeys, Config::hdim> k;
    attention::HeadTile<Element, Part::kKeys, Part::kValueDim> v;
  };

 public:
  using Params = DecodingTmaParams;
  using Products = If<kSame<Element, fp8>, Fp8Products<Config>, PlainProducts<Config>>;
  using Stage = WarpStage[Config::warps];

  struct Signals {
    hopper::Barrier full[Config::warps][kStages];
  };

  KM_DEVICE MappedKeys(const Params& params, Signals& signals)
      : params_(params), warp_(same_in_wave(warp_id())), full_(signals.full[warp_]) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.k);
      hopper::prefetch_map(&params.v);
    }
    if (lane_id() < kStages) full_[lane_id()].init(1);
    hopper::publish_barriers();
    wave_barrier();
  }

  KM_DEVICE void start(Stage* stages, const Job& job) {
    seen_ = attention::Window<Config>(params_.problem, job.sequence).seen();
    first_ = job.tiles.begin * kN + warp_ * Part::kKeys;
    if (first_ + Part::kKeys <= seen_.begin) first_ += kN;
    end_ = min(job.tiles.end * kN, seen_.end);
    if (first_ >= end_) return;
    hopper::Coordinates next = keys_at(job, first_);
    hopper::Cursor<kStages> at = at_;
    KM_NO_UNROLL
    for (int key = first_; key < min(end_, first_ + kStages * kN); key += kN, at.advance()) {
      const hopper::Coordinates keys = next;
      next = keys_at(job, key + kN);
      if (lane_id() == 0) load(stages, at.stage, keys, job);
    }
  }

  KM_DEVICE void wait_for_queries() { wait_for_tiles(); }

  template <class Compute>
  KM_DEVICE void for_each_tile(Stage* stages, const Job& job, Compute compute) {
    KM_NO_UNROLL
    for (int key = first_; key < end_; key += kN, at_.advance()) {
      const int later = key + kStages * kN;
      const hopper::Coordinates later_keys = keys_at(job, later);
      WarpStage& stage = stages[at_.stage][warp_];
      full_[at_.stage].wait(at_.phase);
      if (!seen_.holds(key, Part::kKeys)) clear_unseen(stage, key);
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
  KM_DEVICE hopper::Coordinates keys_at(const Job& job, int key) const {
    key = key < end_ ? key : first_;
    if constexpr (Config::paged) {
      const PagePlace place = find_page(params_.paging, job.sequence.index, key);
      return {0, place.row, {0, job.key_head, place.page}};
    } else {
      return {0, job.sequence.first_key + key, {0, job.key_head, job.sequence.entry}};
    }
  }

  KM_DEVICE void load(Stage* stages, int index, const hopper::Coordinates& keys, const Job& job) {
    WarpStage& stage = stages[index][warp_];
    full_[index].arrive_expecting(sizeof(stage));
    stage.k.load(params_.k, keys, full_[index], 0, job.evict_first);
    stage.v.load(params_.v, keys, full_[index], 0, job.evict_first);
  }

  // A box is loaded whole, and keys that no query sees may hold anything.
  KM_DEVICE void clear_unseen(WarpStage& stage, int key) const {
    static_assert(2 * Part::kKeys == kWaveSize);
    const int row = lane_id() / 2;
    const auto clear = [&](auto& tile) {
      KM_NO_UNROLL
      for (int col = lane_id() % 2 * tile.kRun; col < tile.kSlabs * tile.kSlabCols; col += 2 * tile.kRun)
        store(tile.at(row, col), Packed<Element, 16 / sizeof(Element)>{});
    };
    if (!seen_.holds(key + row, 1)) {
      clear(stage.k);
      clear(stage.v);
    }
    hopper::publish_shared_writes();
    wave_barrier();
  }

  const Params& params_;
  const int warp_;
  hopper::Barrier* full_;
  hopper::Cursor<kStages> at_;
  attention::Range seen_;
  int first_, end_;  // of this warp's keys in the job
};

template <class Config>
using SplitKvKernel = SplitKv<Config, MappedKeys<Config>>;

}  // namespace km::fmha_fwd
