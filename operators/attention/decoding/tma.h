// Split-KV for Hopper: one thread streams the keys by TMA.
#pragma once

#include "common/boxes.h"
#include "decoding/splitkv.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_fwd {

template <class Config>
struct MappedKeys {
  using Params = SplitTmaParams;
  static constexpr int kN = Config::tile::n, kStages = Config::stages;

  struct Stage {
    hopper::SwizzledTile<typename Config::dtype::gemm, kN, Config::hdim> k, v;

    KM_DEVICE auto keys() { return k.elements(); }
    KM_DEVICE auto values() { return v.elements(); }
    KM_DEVICE Nothing bias_view(int) { return {}; }
  } stages[kStages];
  hopper::Barrier full[kStages];

  KM_DEVICE static void prepare(const Params& params) {
    if (thread_id() != 0) return;
    hopper::prefetch_map(&params.k.by_tile);
    hopper::prefetch_map(&params.v.by_tile);
  }

  KM_DEVICE void start(const Params& params, const Split& split) {
    if (thread_id() != 0) return;
    KM_UNROLL
    for (int stage = 0; stage < kStages; ++stage) full[stage].init(1);
    hopper::publish_barriers();
    KM_NO_UNROLL
    for (int stage = 0; stage < kStages; ++stage) load(params, split, split.tiles.begin + stage, stage);
  }

  template <class Compute>
  KM_DEVICE void for_each_tile(const Params& params, const Split& split, Compute compute) {
    wait_for_tiles();
    hopper::Cursor<kStages> at;
    KM_NO_UNROLL
    for (int tile = split.tiles.begin; tile < split.tiles.end; ++tile, at.advance()) {
      full[at.stage].wait(at.phase);
      compute(tile, stages[at.stage]);
      block_barrier();
      if (thread_id() == 0) load(params, split, tile + kStages, at.stage);
    }
  }

  KM_DEVICE void load(const Params& params, const Split& split, int tile, int stage) {
    if (tile >= split.tiles.end) return;
    const attention::RowRun keys =
        attention::keys_from<Config>(params.problem, split.sequence, split.key_head, tile * kN);
    full[stage].arrive_expecting(sizeof(Stage));
    load_rows(stages[stage].k, params.k, keys, full[stage], params.evict_first);
    load_rows(stages[stage].v, params.v, keys, full[stage], params.evict_first);
  }
};

template <class Config>
using SplitKvKernel = SplitKv<Config, MappedKeys<Config>>;

}  // namespace km::fmha_fwd
