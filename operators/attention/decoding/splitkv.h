// Attention for short queries. A block takes one split of one key head's keys, for all the query
// heads that share it. Each warp has its own keys of every tile, and the warps merge at the end.
#pragma once

#include "common/score.h"
#include "common/softmax.h"
#include "common/work.h"
#include "decoding/partial.h"
#include "decoding/rows.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/tile_copy.h"
#include "kernelmill/warp/product.h"

namespace km::fmha_fwd {

// A block's share of the call.
struct Split {
  attention::Sequence sequence;
  int key_head, first_row;
  attention::Range tiles;
};

// Keys is the pipeline: stages in shared memory, and a loop that fills them.
template <class Config, class Keys>
struct SplitKv {
  using Params = typename Keys::Params;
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

  struct LoopTiles {
    Keys keys;
    SharedTile<T, kM, kDim> q;
    Handover<T, typename PV::template A<kWarpKeys>, S> handover[kWarps];
  };

  struct WarpResult {
    SharedTile<float, kM, kDim> o;
    attention::Mass masses[kM];
  };

  union Shared {
    LoopTiles loop;
    WarpResult results[kWarps];
  };

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    Keys::prepare(params);
    let_next_kernel_start();
    u32 index = block_x();
    const int row_tile = take_digit(index, params.row_tiles);
    const int key_head = take_digit(index, problem.heads_k), split = take_digit(index, params.splits);
    const Work work = in_sequence<Config>(problem, query_tiling(problem, kM, problem.group),
                                          {row_tile, key_head, int(index)});
    const Sequence sequence = Sequence::find<Config>(problem, work.sequence);
    const int first_row = work.tile * kM;
    const int group = problem.group, first_head = key_head * group;
    const int rows = min(kM, sequence.queries * group - first_row);
    if (rows <= 0) return;

    const auto query_of = [&](int row) -> int { return u32(first_row + row) / group; };
    const auto head_of = [&](int row) -> int { return first_head + u32(first_row + row) % group; };
    const Window<Config> window(problem, sequence);
    const Range tiles = tiles_of(window.keys_of(query_of(0), query_of(rows - 1)), kN);
    const int share = ceil_div(tiles.end - tiles.begin, params.splits), begin = tiles.begin + split * share;
    const Split own{sequence, key_head, first_row, {begin, min(begin + share, tiles.end)}};
    LoopTiles& loop = shared.loop;
    loop.keys.start(params, own);

    const ScoreFunction<Config, S, true> score(problem, sequence, query_of, head_of);
    const auto q = sequence.by_query<typename Roles::q>(problem.q, first_head, problem.hdim_q);
    read_tile<Bounds<true, Config::pad_hdim_q, Config::unaligned>, kThreads>(
        loop.q, PackedHeads<typename Roles::q>::of(q, problem.q.strides[1], group).below(first_row));

    Tile<typename PV::C> output{};
    OnlineSoftmax<T, S, true> softmax(problem.scale, sequence.keys);
    loop.keys.for_each_tile(params, own, [&](int tile, auto& stage) {
      const int warp_key = warp_id() * kWarpKeys, key = tile * kN + warp_key;
      Tile<S> scores{};
      QK::template accumulate<kDim>(scores, loop.q.view(), stage.keys().from(warp_key, 0));
      score(scores, key, stage.bias_view(warp_key));
      softmax.update(scores, output);
      PV::accumulate(output, loop.handover[warp_id()](scores), stage.values().from(warp_key, 0).transposed());
    });

    const auto masses = softmax.finish(output);
    const auto own_rows = for_own_rows<S>([](int row) { return row; });
    wait_for_tiles();
    store_tile(shared.results[warp_id()].o.view(), output);
    KM_UNROLL
    for (int number = 0; number < S::kRowsPerLane; ++number) {
      if (!(lane_id() & S::kLanesOfRow)) shared.results[warp_id()].masses[own_rows[number]] = masses[number];
    }
    block_barrier();

    constexpr int kPartsPerRow = kDim / Partial::kCols;
    KM_NO_UNROLL
    for (int part = thread_id(); part < rows * kPartsPerRow; part += kThreads) {
      const int row = part / kPartsPerRow, col = part % kPartsPerRow * Partial::kCols;
      const float* sink = split == 0 ? sequence.sink(problem, head_of(row)) : nullptr;
      Partial merged = Partial::none();
      if (sink) merged.mass.add({*sink, 1});
      KM_UNROLL
      for (int warp = 0; warp < kWarps; ++warp) {
        WarpResult& result = shared.results[warp];
        merged.add({result.masses[row], load<Partial::kCols>(result.o.at(row, col))});
      }
      store_split(params, sequence, head_of(row), query_of(row), col, split, merged);
    }
  }

  // A lone split is the result, and no combine kernel follows.
  KM_DEVICE static void store_split(const Params& params, const Sequence& sequence, int head, int query,
                                    int col, int split, const Partial& partial) {
    if (params.splits == 1) return store_result<Roles>(params.problem, sequence, head, query, col, partial);
    const i64 at = first_partial(params, sequence, head, query) + split;
    if (col < params.pitch) store(params.partial_o + at * params.pitch + col, partial.values);
    if (col == 0) static_cast<attention::Mass*>(params.partial_masses)[at] = partial.mass;
  }
};

}  // namespace km::fmha_fwd
