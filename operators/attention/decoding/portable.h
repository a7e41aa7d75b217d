// Split-KV for every target: all threads copy the keys, from any strides or from pages.
#pragma once

#include "decoding/splitkv.h"
#include "forward/pages.h"
#include "kernelmill/core/stages.h"

namespace km::fmha_fwd {

template <class Config>
struct CopiedKeys {
  using Params = SplitParams;
  using Products = PlainProducts<Config>;
  using Signals = Nothing;
  using Roles = typename Config::dtype;
  using Part = WarpPart<Config>;
  static constexpr int kN = Config::tile::n, kThreads = Config::warps * kWaveSize;

  using KeyTile = SharedTile<typename Roles::gemm, kN, Part::kKeyCols>;
  using ValueTile = SharedTile<typename Roles::gemm, kN, Part::kValueCols>;
  using BiasTile = SharedTile<typename Roles::bias, Config::tile::m, kN>;

  struct Stage {
    KeyTile k;
    ValueTile v;
    If<Config::bias::elementwise, BiasTile, Nothing> bias;
  };

  const Params& params;

  KM_DEVICE CopiedKeys(const Params& params, Signals&) : params(params) {}
  KM_DEVICE void start(Stage*, const Job&) {}
  KM_DEVICE void wait_for_queries() {}  // they arrive with the first tile
  KM_DEVICE void finish() { block_barrier(); }

  template <class Compute>
  KM_DEVICE void for_each_tile(Stage* stages, const Job& job, Compute compute) {
    const attention::Problem& problem = params.problem;
    auto k = keys_of<Config, typename Roles::k>(problem, params.paging, job.sequence, problem.k, job.key_head,
                                                problem.hdim_q);
    auto v = keys_of<Config, typename Roles::v>(problem, params.paging, job.sequence, problem.v, job.key_head,
                                                problem.hdim_v);
    const auto bias = job.sequence.by_score<typename Roles::bias>(problem.bias, job.key_head * problem.group);

    using BiasRows = PackedHeads<typename Roles::bias>;
    TileLoader<KeyTile, decltype(k), Bounds<true, Config::pad_hdim_q, Config::unaligned>, kThreads> k_loader;
    TileLoader<ValueTile, decltype(v), Bounds<true, Config::pad_hdim_v, Config::unaligned>, kThreads>
        v_loader;
    TileLoader<BiasTile, BiasRows, Bounds<true, true, true>, kThreads> bias_loader;
    const auto fetch = [&](int tile) {
      k_loader.fetch(k.below(tile * kN));
      v_loader.fetch(v.below(tile * kN));
      if (attention::stages_bias<Config>(problem)) {
        bias_loader.fetch(
            BiasRows::of(bias.right_of(tile * kN), problem.bias.strides[1], params.sharing.group)
                .below(job.first_row));
      }
    };
    const auto deliver = [&](int stage) {
      k_loader.deliver(stages[stage].k);
      v_loader.deliver(stages[stage].v);
      if constexpr (Config::bias::elementwise) {
        if (attention::stages_bias<Config>(problem)) bias_loader.deliver(stages[stage].bias);
      }
    };
    const attention::Window<Config> window(problem, job.sequence);
    run_stages<Config::stages>(job.tiles.begin, job.tiles.end, fetch, deliver, [&](int tile, int index) {
      Stage& stage = stages[index];
      if (window.holds_unseen(tile * kN, kN)) {
        window.template clear_unseen<kThreads, kN, Part::kValueCols>(stage.v.view(), tile * kN);
        block_barrier();
      }
      compute(tile * kN + Part::key(), stage.k.view().from(Part::key(), 0),
              stage.v.view().from(Part::key(), Part::col()),
              attention::bias_view(stage.bias, Part::row(), Part::key()));
    });
  }
};

template <class Config>
using SplitKvKernel = SplitKv<Config, CopiedKeys<Config>>;

template <class Config>
using TallKernel = SplitKvKernel<WithEveryCheck<Config>>;

}  // namespace km::fmha_fwd
