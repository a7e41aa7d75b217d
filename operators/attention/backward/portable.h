// Flash attention backward for every target. A block owns tile.n keys of one key head, keeps their
// dK and dV in registers while it walks over the queries of the whole group, and adds to dQ's sums.
// P and dS pass through shared memory, so each of the five products has its own warp GEMM and grid.
#pragma once

#include "backward/params.h"
#include "common/dropout.h"
#include "common/score.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/staged_tile.h"
#include "kernelmill/core/tile_copy.h"
#include "kernelmill/warp/product.h"

namespace km::fmha_bwd {

template <class Config>
struct Kernel {
  using Params = fmha_bwd::Params;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  using Sequence = attention::Sequence;
  using Window = attention::Window<Config>;
  static_assert(kSame<typename Roles::acc, fp32>, "the acc role must be fp32");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim,
                       kWarps = Config::warps;
  static constexpr int kThreads = kWarps * kWaveSize, kBlocksPerCu = Config::blocks_per_cu;

  using QK = BlockProduct<typename Config::warp_gemm_s, kM, kN, kWarps>;
  using DP = BlockProduct<typename Config::warp_gemm_dp, kM, kN, kWarps>;
  using DV = BlockProduct<typename Config::warp_gemm_dv, kN, kDim, kWarps, true, true>;
  using DK = BlockProduct<typename Config::warp_gemm_dk, kN, kDim, kWarps, true, true>;
  using DQ = BlockProduct<typename Config::warp_gemm_dq, kM, kDim, kWarps, false, true>;
  using S = typename QK::C;
  static_assert(kSame<S, typename DP::C>, "S and dP must lie in the same registers");

  using QBounds = Bounds<Config::pad_seqlen_q, Config::pad_hdim_q, Config::unaligned>;
  using OBounds = Bounds<Config::pad_seqlen_q, Config::pad_hdim_v, Config::unaligned>;
  using KBounds = Bounds<Config::pad_seqlen_k, Config::pad_hdim_q, Config::unaligned>;
  using VBounds = Bounds<Config::pad_seqlen_k, Config::pad_hdim_v, Config::unaligned>;
  using BiasBounds = Bounds<Config::pad_seqlen_q, Config::pad_seqlen_k, true>;

  using QueryTile = StagedTile<T, kM, kDim>;
  using BiasTile = SharedTile<typename Roles::bias, kM, kN>;

  struct LoopTiles {
    StagedTile<T, kN, kDim> k, v;
    QueryTile q, d_o;
    SharedTile<T, kM, kN> p, ds;
    If<Config::bias::elementwise && sizeof(typename Roles::bias) != sizeof(T), BiasTile, Nothing> other_bias;

    // Where the sizes allow, P replaces the bias: each lane overwrites only what it has read itself.
    KM_DEVICE BiasTile& bias() {
      return *static_cast<BiasTile*>(sizeof(BiasTile) == sizeof(p) ? static_cast<void*>(&p) : &other_bias);
    }
  };

  struct ResultTiles {
    SharedTile<typename Roles::dk, kN, kDim> dk;
    SharedTile<typename Roles::dv, kN, kDim> dv;
  };

  union Shared {
    LoopTiles loop;
    ResultTiles results;
  };

  // Brings in what depends on the query tile.
  struct QueryLoader {
    TileLoader<QueryTile, Matrix<typename Roles::q>, QBounds, kThreads> q;
    TileLoader<QueryTile, Matrix<typename Roles::d_o>, OBounds, kThreads> d_o;
    TileLoader<BiasTile, Matrix<typename Roles::bias>, BiasBounds, kThreads> bias;

    KM_DEVICE void fetch(const Params& params, const Sequence& sequence, int head, int query, int key) {
      const attention::Problem& problem = params.problem;
      q.fetch(sequence.by_query<typename Roles::q>(problem.q, head, problem.hdim_q).below(query));
      d_o.fetch(sequence.by_query<typename Roles::d_o>(params.d_o, head, problem.hdim_v).below(query));
      if constexpr (Config::bias::elementwise) {
        bias.fetch(sequence.by_score<typename Roles::bias>(problem.bias, head).below(query).right_of(key));
      }
    }

    KM_DEVICE void deliver(LoopTiles& loop) const {
      q.deliver(loop.q);
      d_o.deliver(loop.d_o);
      if constexpr (Config::bias::elementwise) bias.deliver(loop.bias());
    }
  };

  // Computes this warp's share of P and dS into shared memory. P still lacks dropout's scale.
  KM_DEVICE static void score_gradients(const Params& params, const Sequence& sequence, LoopTiles& loop,
                                        int head, int query, int key) {
    using namespace attention;
    const Problem& problem = params.problem;
    query += QK::row();
    key += QK::col();
    const ScoreFunction<Config, S, !kOnlyScales<Config>> score(problem, sequence, head, query);
    // A row past the end repeats the last one's statistics: its Q and dO are zero.
    const auto existing = [&](int row) {
      return Config::pad_seqlen_q ? min(query + row, sequence.queries - 1) : query + row;
    };
    auto lse = for_own_rows<S>([&](int row) {
      return load_float(sequence.of_query<typename Roles::lse>(problem.lse, head, existing(row)));
    });
    const auto d = for_own_rows<S>([&](int row) {
      return load_float(sequence.of_query<typename Roles::d>(params.d, head, existing(row)));
    });

    Tile<S> p{}, ds{};
    QK::template accumulate<kDim>(p, loop.q.view(), loop.k.view());
    DP::template accumulate<kDim>(ds, loop.d_o.view(), loop.v.view());
    KM_UNROLL
    for (int number = 0; number < S::kRowsPerLane; ++number) {
      const bool past_end = Config::pad_seqlen_q && score.rows[number] >= sequence.queries;
      if (past_end || lse[number] == -infinity()) lse[number] = infinity();  // so that P is 0
    }
    score.apply(p, key, bias_view(loop.bias(), QK::row(), QK::col()), [&] {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) {
        const float own = lse[S::row_number(i)];
        p[i] = kOnlyScales<Config> ? p[i] * (problem.scale * kLog2E) - own * kLog2E : (p[i] - own) * kLog2E;
      }
    });

    const auto finish = [&](int i, bool dropped) {
      const float weight = exp2(p[i]), gain = Config::dropout::none ? 1 : problem.dropout.scale;
      ds[i] = weight * ((dropped ? 0 : ds[i] * gain) - d[S::row_number(i)]);
      p[i] = dropped ? 0 : weight;
    };
    if constexpr (Config::dropout::none) {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) finish(i, false);
    } else {
      Dropout(problem, sequence.index, head).apply<S>(query, key, finish);
    }
    if constexpr (Config::bias::elementwise && kHasMatrixLoad)
      wave_barrier();  // such a load reads for other lanes
    QK::store(loop.p.view(), p);
    QK::store(loop.ds.view(), ds);
  }

  KM_DEVICE static void add_to_dq(LoopTiles& loop, const Matrix<float>& sums) {
    using L = typename DQ::C;
    constexpr int kRun = min(L::kColRun, 4);
    Tile<L> dq{};
    DQ::template accumulate<kN>(dq, loop.ds.view(), loop.k.view().transposed());
    const int own_row = DQ::row() + L::lane_row(lane_id());
    float* own = sums.data + own_row * kDim + DQ::col() + L::lane_col(lane_id());
    for_each_run<kRun>(dq, [&](int row, int col, const float* values) {
      if (!Config::pad_seqlen_q || own_row + row < sums.rows)
        atomic_add<kRun>(own + row * kDim + col, values);
    });
  }

  KM_DEVICE static void store_score_outputs(const Params& params, const Sequence& sequence, LoopTiles& loop,
                                            int head, int query, int key) {
    if (Config::bias_grad && params.dbias.data) {
      const auto dbias = sequence.whole_slot().template by_score<typename Roles::dbias>(params.dbias, head);
      write_tile<BiasBounds, kThreads>(dbias.below(query).right_of(key), loop.ds);
    }
    if (Config::dropout::stored && params.problem.randval.data) {
      const auto values = sequence.by_score<typename Roles::randval>(params.problem.randval, head);
      attention::Dropout(params.problem, sequence.index, head)
          .store_values<kThreads>(values.below(query).right_of(key).at_most(kM, kN), query, key);
    }
  }

  KM_DEVICE static void run_key_tile(const Params& params, Shared& shared, const Sequence& sequence,
                                     int key_head, int key, int split) {
    using namespace attention;
    const Problem& problem = params.problem;
    const Window window(problem, sequence);
    const bool writes_every_score =
        (Config::bias_grad && params.dbias.data) || (Config::dropout::stored && problem.randval.data);
    const Range tiles =
        tiles_of(writes_every_score ? Range{0, sequence.queries} : window.queries_of(key, key + kN - 1), kM);
    LoopTiles& loop = shared.loop;
    read_tile<KBounds, kThreads>(
        loop.k, sequence.by_key<typename Roles::k>(problem.k, key_head, problem.hdim_q).below(key));
    read_tile<VBounds, kThreads>(
        loop.v, sequence.by_key<typename Roles::v>(problem.v, key_head, problem.hdim_v).below(key));

    Tile<typename DK::C> dk{};
    Tile<typename DV::C> dv{};
    QueryLoader loader;
    int head = key_head * problem.group, query = tiles.begin * kM;
    const int end_head = tiles.begin < tiles.end ? head + problem.group : head;
    if (head < end_head) {
      loader.fetch(params, sequence, head, query, key);
      loader.deliver(loop);
    }
    KM_NO_UNROLL
    while (head < end_head) {
      const bool wraps = query + kM >= tiles.end * kM;
      const int next_head = head + wraps, next_query = wraps ? tiles.begin * kM : query + kM;
      wait_for_tiles();
      if (QK::active()) score_gradients(params, sequence, loop, head, query, key);
      if (next_head < end_head) loader.fetch(params, sequence, next_head, next_query, key);
      block_barrier();
      DV::template accumulate<kM>(dv, loop.p.view().transposed(), loop.d_o.view().transposed());
      DK::template accumulate<kM>(dk, loop.ds.view().transposed(), loop.q.view().transposed());
      block_barrier();
      if (next_head < end_head) loader.deliver(loop);
      auto sums = sequence.by_query<float>(params.dq_sums, head, kDim).below(query);
      sums.data += split * params.split_stride;
      if (DQ::active()) add_to_dq(loop, sums);
      store_score_outputs(params, sequence, loop, head, query, key);
      head = next_head;
      query = next_query;
    }

    dk.scale(problem.scale);
    if constexpr (!Config::dropout::none) dv.scale(problem.dropout.scale);
    wait_for_tiles();
    DK::store(shared.results.dk.view(), dk);
    DV::store(shared.results.dv.view(), dv);
    block_barrier();
    const Sequence slot = sequence.whole_slot();
    write_tile<KBounds, kThreads>(
        slot.by_key<typename Roles::dk>(params.dk, key_head, problem.hdim_q).below(key), shared.results.dk);
    write_tile<VBounds, kThreads>(
        slot.by_key<typename Roles::dv>(params.dv, key_head, problem.hdim_v).below(key), shared.results.dv);
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const attention::Work work = attention::find_work(params.order, block_x(), params.problem.heads_k);
    const Sequence sequence = Sequence::find<Config>(params.problem, work.sequence);
    if constexpr (Config::deterministic) {
      // Only this block adds to its split, and one thread to each sum, so the order is fixed.
      const int split = params.deterministic ? work.tile : 0;
      KM_NO_UNROLL
      for (int key = work.tile * kN; key < sequence.key_slot; key += params.order.tiles * kN) {
        run_key_tile(params, shared, sequence, work.head, key, split);
        block_barrier();
      }
    } else if (!Config::mode::group || work.tile * kN < sequence.key_slot) {
      run_key_tile(params, shared, sequence, work.head, work.tile * kN, 0);
    }
  }
};

}  // namespace km::fmha_bwd
