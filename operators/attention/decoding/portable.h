// Split-KV for every target: all threads copy the keys, from any strides or from pages.
#pragma once

#include "decoding/splitkv.h"
#include "kernelmill/core/stages.h"

namespace km::fmha_fwd {

template <class Config>
struct CopiedKeys {
  using Params = SplitParams;
  using Roles = typename Config::dtype;
  static constexpr int kN = Config::tile::n, kThreads = Config::warps * kWaveSize;

  using KeyTile = SharedTile<typename Roles::gemm, kN, Config::hdim>;
  using BiasTile = SharedTile<typename Roles::bias, Config::tile::m, kN>;

  struct Stage {
    KeyTile k, v;
    If<Config::bias::elementwise, BiasTile, Nothing> bias;

    KM_DEVICE auto keys() { return k.view(); }
    KM_DEVICE auto values() { return v.view(); }
    KM_DEVICE auto bias_view(int key) { return attention::bias_view(bias, 0, key); }
  } stages[Config::stages];

  KM_DEVICE static void prepare(const Params&) {}
  KM_DEVICE void start(const Params&, const Split&) {}

  template <class Element>
  KM_DEVICE static auto keys_of(const Params& params, const Split& split, const Tensor<4>& tensor, int cols) {
    const attention::Sequence& sequence = split.sequence;
    const attention::Range seen = attention::Window<Config>(params.problem, sequence).seen();
    if constexpr (Config::paged) {
      const Tensor<2>& table = params.block_table;
      return PagedKeys<Element>{static_cast<Element*>(tensor.data) + split.key_head * tensor.strides[1],
                                static_cast<const int*>(table.data) + sequence.index * table.strides[0],
                                table.strides[1],
                                tensor.strides[0],
                                tensor.strides[2],
                                tensor.strides[3],
                                params.page_size,
                                seen.begin,
                                0,
                                seen.end,
                                cols};
    } else {
      return sequence.by_key<Element>(tensor, split.key_head, cols).at_most(seen.end, cols);
    }
  }

  template <class Compute>
  KM_DEVICE void for_each_tile(const Params& params, const Split& split, Compute compute) {
    const attention::Problem& problem = params.problem;
    auto k = keys_of<typename Roles::k>(params, split, problem.k, problem.hdim_q);
    auto v = keys_of<typename Roles::v>(params, split, problem.v, problem.hdim_v);
    const auto bias =
        split.sequence.by_score<typename Roles::bias>(problem.bias, split.key_head * problem.group);

    using BiasRows = PackedHeads<typename Roles::bias>;
    TileLoader<KeyTile, decltype(k), Bounds<true, Config::pad_hdim_q, Config::unaligned>, kThreads> k_loader;
    TileLoader<KeyTile, decltype(v), Bounds<true, Config::pad_hdim_v, Config::unaligned>, kThreads> v_loader;
    TileLoader<BiasTile, BiasRows, Bounds<true, true, true>, kThreads> bias_loader;
    const auto fetch = [&](int tile) {
      k_loader.fetch(k.below(tile * kN));
      v_loader.fetch(v.below(tile * kN));
      if (attention::stages_bias<Config>(problem)) {
        bias_loader.fetch(BiasRows::of(bias.right_of(tile * kN), problem.bias.strides[1], problem.group)
                              .below(split.first_row));
      }
    };
    const auto deliver = [&](int stage) {
      k_loader.deliver(stages[stage].k);
      v_loader.deliver(stages[stage].v);
      if constexpr (Config::bias::elementwise) {
        if (attention::stages_bias<Config>(problem)) bias_loader.deliver(stages[stage].bias);
      }
    };
    const attention::Window<Config> window(problem, split.sequence);
    run_stages<Config::stages>(split.tiles.begin, split.tiles.end, fetch, deliver, [&](int tile, int stage) {
      if (window.holds_unseen(tile * kN, kN)) {
        window.template clear_unseen<kThreads, kN, Config::hdim>(stages[stage].values(), tile * kN);
        block_barrier();
      }
      compute(tile, stages[stage]);
    });
  }
};

template <class Config>
using SplitKvKernel = SplitKv<Config, CopiedKeys<Config>>;

}  // namespace km::fmha_fwd
