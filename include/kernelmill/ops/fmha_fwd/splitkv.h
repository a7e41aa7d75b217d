// Attention for short queries. A block takes one split of one key head's keys, for all the query
// heads that share it. Each warp has its own keys of every tile, and the warps merge at the end.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/stages.h"
#include "kernelmill/ops/attention/scores.h"
#include "kernelmill/ops/attention/softmax.h"
#include "kernelmill/ops/fmha_fwd/decode_rows.h"
#include "kernelmill/ops/fmha_fwd/partial.h"
#include "kernelmill/warp/product.h"

namespace km::fmha_fwd {

template <class Config>
struct SplitKvKernel {
  using Params = SplitParams;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  using Sequence = attention::Sequence;

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim,
                       kWarps = Config::warps;
  static constexpr int kWarpKeys = kN / kWarps;
  static constexpr int kThreads = kWarps * kWaveSize, kBlocksPerCu = 1;

  using QK = WarpProduct<typename Config::warp_gemm_qk, kM, kWarpKeys>;
  using PV = WarpProduct<typename Config::warp_gemm_pv, kM, kDim, false, true>;
  using S = typename QK::C;

  using QKBounds = Bounds<true, Config::pad_hdim_q, Config::unaligned>;
  using VBounds = Bounds<true, Config::pad_hdim_v, Config::unaligned>;
  using KeyTile = SharedTile<T, kN, kDim>;
  using BiasTile = SharedTile<typename Roles::bias, kM, kN>;

  struct Stage {
    KeyTile k, v;
    If<Config::bias::elementwise, BiasTile, Nothing> bias;
  };

  struct LoopTiles {
    Stage stages[Config::stages];
    SharedTile<T, kM, kDim> q;
    Handover<T, typename PV::template A<kWarpKeys>, S> handover[kWarps];
  };

  struct WarpResult {
    SharedTile<float, kM, kDim> o;
    float lse[kM];
  };

  union Shared {
    LoopTiles loop;
    WarpResult results[kWarps];
  };

  template <class Element>
  KM_DEVICE static auto keys_of(const Params& params, const Sequence& sequence, const Tensor<4>& tensor,
                                int head, int cols) {
    if constexpr (Config::paged) {
      const Tensor<2>& table = params.block_table;
      return PagedKeys<Element>{static_cast<Element*>(tensor.data) + head * tensor.strides[1],
                                static_cast<const int*>(table.data) + sequence.index * table.strides[0],
                                table.strides[1],
                                tensor.strides[0],
                                tensor.strides[2],
                                tensor.strides[3],
                                params.page_size,
                                0,
                                sequence.keys,
                                cols};
    } else {
      return sequence.by_key<Element>(tensor, head, cols);
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    let_next_kernel_start();
    u32 index = block_x();
    const int first_row = take_digit(index, params.row_tiles) * kM;
    const int key_head = take_digit(index, problem.heads_k), split = take_digit(index, params.splits);
    const Sequence sequence = Sequence::find<Config>(problem, index);
    const int group = problem.group, first_head = key_head * group;
    const int rows = min(kM, sequence.queries * group - first_row);
    if (rows <= 0) return;

    const auto query_of = [&](int row) -> int { return u32(first_row + row) / group; };
    const auto head_of = [&](int row) -> int { return first_head + u32(first_row + row) % group; };
    const Window<Config::mask, true> window(problem, sequence);
    const Range tiles = tiles_of(window.keys_of(query_of(0), query_of(rows - 1)), kN);
    const int share = ceil_div(tiles.end - tiles.begin, params.splits), begin = tiles.begin + split * share;
    const auto queries = for_own_rows<S>(query_of);
    const auto slopes = for_own_rows<S>(
        [&](int row) { return Config::bias::alibi ? sequence.slope(problem, head_of(row)) : 0; });
    auto k = keys_of<typename Roles::k>(params, sequence, problem.k, key_head, problem.hdim_q);
    auto v = keys_of<typename Roles::v>(params, sequence, problem.v, key_head, problem.hdim_v);
    const auto bias = sequence.by_score<typename Roles::bias>(problem.bias, first_head);
    LoopTiles& loop = shared.loop;

    const auto q = sequence.by_query<typename Roles::q>(problem.q, first_head, problem.hdim_q);
    read_tile<QKBounds, kThreads>(
        loop.q, PackedHeads<typename Roles::q>::of(q, problem.q.strides[1], group).below(first_row));

    using BiasRows = PackedHeads<typename Roles::bias>;
    TileLoader<KeyTile, decltype(k), QKBounds, kThreads, true> k_loader;
    TileLoader<KeyTile, decltype(v), VBounds, kThreads, true> v_loader;
    TileLoader<BiasTile, BiasRows, Bounds<true, true, true>, kThreads> bias_loader;
    const auto fetch = [&](int tile) {
      k_loader.fetch(k.below(tile * kN));
      v_loader.fetch(v.below(tile * kN));
      if constexpr (Config::bias::elementwise) {
        bias_loader.fetch(
            BiasRows::of(bias.right_of(tile * kN), problem.bias.strides[1], group).below(first_row));
      }
    };
    const auto deliver = [&](int stage) {
      k_loader.deliver(loop.stages[stage].k);
      v_loader.deliver(loop.stages[stage].v);
      if constexpr (Config::bias::elementwise) bias_loader.deliver(loop.stages[stage].bias);
    };

    Tile<typename PV::C> output{};
    OnlineSoftmax<S, true> softmax(problem.scale);
    run_stages<Config::stages>(
        begin, min(begin + share, tiles.end), fetch, deliver, [&](int tile, int stage_index) {
          Stage& stage = loop.stages[stage_index];
          const int warp_key = warp_id() * kWarpKeys, key = tile * kN + warp_key;
          Tile<S> scores{};
          QK::template accumulate<kDim>(scores, loop.q.view(), stage.k.view().from(warp_key, 0));
          scores.scale(problem.scale);
          if constexpr (Config::bias::elementwise) add_bias(scores, stage.bias.view().from(0, warp_key));
          if constexpr (Config::bias::alibi) add_alibi(scores, slopes, window.shift, queries, key);
          apply_mask(scores, window, queries, key);
          softmax.update(scores, output);
          PV::accumulate(output, loop.handover[warp_id()](scores),
                         stage.v.view().from(warp_key, 0).transposed());
        });

    const auto lse = softmax.finish(output);
    const auto own_rows = for_own_rows<S>([](int row) { return row; });
    wait_for_tiles();
    store_tile(shared.results[warp_id()].o.view(), output);
    KM_UNROLL
    for (int number = 0; number < S::kRowsPerLane; ++number) {
      if (!(lane_id() & S::kLanesOfRow)) shared.results[warp_id()].lse[own_rows[number]] = lse[number];
    }
    block_barrier();

    constexpr int kPartsPerRow = kDim / Partial::kCols;
    KM_NO_UNROLL
    for (int part = thread_id(); part < rows * kPartsPerRow; part += kThreads) {
      const int row = part / kPartsPerRow, col = part % kPartsPerRow * Partial::kCols;
      Merger merger;
      KM_UNROLL
      for (int warp = 0; warp < kWarps; ++warp) {
        WarpResult& result = shared.results[warp];
        merger.add({result.lse[row], load<Partial::kCols>(result.o.at(row, col))});
      }
      store_split(params, sequence, head_of(row), query_of(row), col, split, merger.result());
    }
  }

  // A lone split is the result, and no combine kernel follows.
  KM_DEVICE static void store_split(const Params& params, const Sequence& sequence, int head, int query,
                                    int col, int split, const Partial& partial) {
    if (params.splits == 1) return store_result<Roles>(params.problem, sequence, head, query, col, partial);
    const i64 at = first_partial(params, sequence, head, query) + split;
    if (col < params.pitch) store(params.partial_o + at * params.pitch + col, partial.values);
    if (col == 0) params.partial_lse[at] = partial.lse;
  }
};

}  // namespace km::fmha_fwd
