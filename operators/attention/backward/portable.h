// Flash attention backward for every target. A block owns tile.n keys of one key head, keeps their
// dK and dV in registers while it walks over the queries of several heads, and adds to dQ's sums.
// P and dS pass through shared memory, so each of the five products has its own warp GEMM and grid.
#pragma once

#include "backward/key_tile.h"
#include "common/dropout.h"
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
  static constexpr int kValueDim = attention::kValueDim<Config>;
  // Tiles are a power of two wide.
  static constexpr int kKeyCols = ceil_to_power_of_two(kDim), kValueCols = ceil_to_power_of_two(kValueDim);
  static constexpr bool kPadsKeyCols = Config::pad_hdim_q || kKeyCols != kDim;
  static constexpr bool kPadsValueCols = Config::pad_hdim_v || kValueCols != kValueDim;
  static constexpr int kThreads = kWarps * kWaveSize, kBlocksPerCu = Config::blocks_per_cu;

  // On NVIDIA a wide dK and dV take half of a lane's registers. The products over the head dim then stay
  // loops, and a large dQ, or many scores with their derivatives, go half of the queries at a time.
  static constexpr bool kShortOfRegisters = kIsNvidia && kN * kDim / kThreads > 32 && kM >= 64;
  static constexpr int kScoreRows =
      kShortOfRegisters && attention::kIsCurved<Config> && kM * kN / kThreads > 16 ? kM / 2 : kM;
  static constexpr int kDqRows = kShortOfRegisters && kM * kDim / kThreads > 32 ? kM / 2 : kM;

  using QK = BlockProduct<typename Config::warp_gemm_s, kScoreRows, kN, kWarps>;
  using DP = BlockProduct<typename Config::warp_gemm_dp, kScoreRows, kN, kWarps>;
  using DV = BlockProduct<typename Config::warp_gemm_dv, kN, kValueDim, kWarps, true, true>;
  using DK = BlockProduct<typename Config::warp_gemm_dk, kN, kDim, kWarps, true, true>;
  using DQ = BlockProduct<typename Config::warp_gemm_dq, kDqRows, kDim, kWarps, false, true>;
  using S = typename QK::C;
  static_assert(kSame<S, typename DP::C>, "S and dP must lie in the same registers");

  using QBounds = Bounds<Config::pad_seqlen_q, kPadsKeyCols, Config::unaligned>;
  using OBounds = Bounds<Config::pad_seqlen_q, kPadsValueCols, Config::unaligned>;
  using KBounds = Bounds<Config::pad_seqlen_k, kPadsKeyCols, Config::unaligned>;
  using VBounds = Bounds<Config::pad_seqlen_k, kPadsValueCols, Config::unaligned>;
  using BiasBounds = Bounds<Config::pad_seqlen_q, Config::pad_seqlen_k, true>;

  using QTile = StagedTile<T, kM, kKeyCols>;
  using OTile = StagedTile<T, kM, kValueCols>;
  using BiasTile = SharedTile<typename Roles::bias, kM, kN>;

  struct LoopTiles {
    StagedTile<T, kN, kKeyCols> k;
    StagedTile<T, kN, kValueCols> v;
    QTile q;
    OTile d_o;
    SharedTile<T, kM, kN> p, ds;
    If<Config::bias::elementwise && sizeof(typename Roles::bias) != sizeof(T), BiasTile, Nothing> other_bias;

    // Where the sizes allow, P replaces the bias: each lane overwrites only what it has read itself.
    KM_DEVICE BiasTile& bias() {
      return *static_cast<BiasTile*>(sizeof(BiasTile) == sizeof(p) ? static_cast<void*>(&p) : &other_bias);
    }
  };

  struct ResultTiles {
    SharedTile<typename Roles::dk, kN, kKeyCols> dk;
    SharedTile<typename Roles::dv, kN, kValueCols> dv;
  };

  union Shared {
    LoopTiles loop;
    ResultTiles results;
  };

  // Brings in what depends on the query tile.
  struct QueryLoader {
    TileLoader<QTile, Matrix<typename Roles::q>, QBounds, kThreads> q;
    TileLoader<OTile, Matrix<typename Roles::d_o>, OBounds, kThreads> d_o;
    TileLoader<BiasTile, Matrix<typename Roles::bias>, BiasBounds, kThreads> bias;

    KM_DEVICE void fetch(const Params& params, const Sequence& sequence, int head, int query, int key) {
      const attention::Problem& problem = params.problem;
      q.fetch(sequence.by_query<typename Roles::q>(problem.q, head, problem.hdim_q).below(query));
      d_o.fetch(sequence.by_query<typename Roles::d_o>(params.d_o, head, problem.hdim_v).below(query));
      if (attention::stages_bias<Config>(problem)) {
        bias.fetch(sequence.by_score<typename Roles::bias>(problem.bias, head).below(query).right_of(key));
      }
    }

    KM_DEVICE void deliver(const Params& params, LoopTiles& loop) const {
      q.deliver(loop.q);
      d_o.deliver(loop.d_o);
      if constexpr (Config::bias::elementwise) {
        if (attention::stages_bias<Config>(params.problem)) bias.deliver(loop.bias());
      }
    }
  };

  // Computes this warp's share of P and dS, from `first_row` of the tile on, into shared memory. P still
  // lacks dropout's scale.
  KM_DEVICE static void score_gradients(const Params& params, const Sequence& sequence,
                                        Factors<Config> factors, LoopTiles& loop, int head, int query,
                                        int key, int first_row) {
    using namespace attention;
    const Problem& problem = params.problem;
    query += first_row + QK::row();
    key += QK::col();
    const ScoreFunction<Config, S, !kOnlyScales<Config>> score(problem, sequence, head, query);
    // A row past the end repeats the last one's statistics: its Q and dO are zero.
    const auto existing = [&](int row) {
      return Config::pad_seqlen_q ? min(query + row, sequence.queries - 1) : query + row;
    };
    auto lse = for_own_rows<S>([&](int row) {
      return load_float(sequence.of_query<typename Roles::lse>(problem.lse, head, existing(row)));
    });
    auto d = for_own_rows<S>([&](int row) {
      return load_float(sequence.of_query<typename Roles::d>(params.d, head, existing(row)));
    });

    Tile<S> p{}, ds{}, derivatives;
    QK::template accumulate<kDim, kShortOfRegisters ? 32 : kDim>(p, loop.q.view().from(first_row, 0),
                                                                 loop.k.view());
    DP::template accumulate<kValueDim, kShortOfRegisters ? 32 : kValueDim>(
        ds, loop.d_o.view().from(first_row, 0), loop.v.view());
    KM_UNROLL
    for (int number = 0; number < S::kRowsPerLane; ++number) {
      const bool past_end = Config::pad_seqlen_q && score.rows[number] >= sequence.queries;
      lse[number] = past_end ? infinity() : exponent_offset<Config>(lse[number]);
      d[number] *= factors.of_d();
    }
    score.apply(p, key, bias_view(loop.bias(), first_row + QK::row(), QK::col()), derivatives, [&] {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) p[i] = p[i] * to_log2<Config>(problem) - lse[S::row_number(i)];
    });

    const auto finish = [&](int i, bool dropped) {
      const float weight = exp2(p[i]);
      ds[i] = weight * ((dropped ? 0 : ds[i] * factors.of_dp(problem)) - d[S::row_number(i)]);
      p[i] = dropped ? 0 : weight;
    };
    if constexpr (Config::dropout::none) {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) finish(i, false);
    } else {
      Dropout(problem, sequence.index, head).apply<S>(query, key, finish);
    }
    if (Config::bias_grad && params.dbias.data) {
      with_dbias<Config>(params, sequence, head, [&](const auto& dbias) KM_INLINE {
        write_dbias(dbias.below(query).right_of(key), ds, factors.of_dbias());
      });
    }
    if constexpr (kIsCurved<Config>) {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) ds[i] *= derivatives[i];
    }
    if constexpr (Config::bias::elementwise && kHasMatrixLoad)
      wave_barrier();  // such a load reads for other lanes
    QK::store(loop.p.view().from(first_row, 0), p);
    QK::store(loop.ds.view().from(first_row, 0), ds);
  }

  template <class Element>
  KM_DEVICE static void write_dbias(const Matrix<Element>& dbias, Tile<S> gradients, float factor) {
    constexpr int kRun = min(S::kColRun, 4);
    const auto own = dbias.below(S::lane_row(lane_id())).right_of(S::lane_col(lane_id()));
    const bool by_runs = moves_by_vectors<S::kCols, kRun>(dbias);
    gradients.scale(factor);
    for_each_run<kRun>(gradients, [&](int row, int col, const float* values) {
      if (row >= own.rows || col >= own.cols) return;
      if (by_runs) return store(own.row(row) + col, pack<Element, kRun>(values));
      KM_UNROLL
      for (int i = 0; i < kRun; ++i) {
        if (col + i < own.cols) store_float(own.row(row) + (col + i) * own.col_stride, values[i]);
      }
    });
  }

  template <bool PadRows, class Product>
  KM_DEVICE static void add_share(const Matrix<float>& sums, const Tile<typename Product::C>& share) {
    const Matrix<float> own{sums.data + Product::row() * kDim + Product::col(), kDim, 1,
                            sums.rows - Product::row(), kDim};
    if (Product::active()) add_to_sums<PadRows, kDim, Product::kWarpCols>(own, share);
  }

  // Calls function(first row) for each `Rows` of a tile's queries.
  template <int Rows, class Function>
  KM_DEVICE static void in_parts(Function function) {
    if constexpr (Rows == kM) return function(0);
    KM_NO_UNROLL
    for (int row = 0; row < kM; row += Rows) function(row);
  }

  KM_DEVICE static void run_key_tile(const Params& params, Shared& shared, const KeyTile<Config>& tile) {
    using namespace attention;
    const Problem& problem = params.problem;
    const Sequence& sequence = tile.sequence;
    const int key = tile.key;
    const Window window(problem, sequence);
    const auto factors = Factors<Config>::find(params, sequence, tile.key_head);
    const bool writes_every_score = Config::bias_grad && params.dbias.data && key < sequence.keys;
    const Range tiles =
        tiles_of(writes_every_score ? Range{0, sequence.queries} : window.queries_of(key, key + kN - 1), kM);
    LoopTiles& loop = shared.loop;
    read_tile<KBounds, kThreads>(
        loop.k, sequence.by_key<typename Roles::k>(problem.k, tile.key_head, problem.hdim_q).below(key));
    read_tile<VBounds, kThreads>(
        loop.v, sequence.by_key<typename Roles::v>(problem.v, tile.key_head, problem.hdim_v).below(key));
    if (window.holds_unseen(key, kN)) {
      wait_for_tiles();
      window.template clear_unseen<kThreads, kN, kKeyCols>(loop.k.view(), key);
      window.template clear_unseen<kThreads, kN, kValueCols>(loop.v.view(), key);
    }

    Tile<typename DK::C> dk{};
    Tile<typename DV::C> dv{};
    QueryLoader loader;
    const Range heads = tile.heads(params);
    int head = heads.begin, query = tiles.begin * kM;
    const int end_head = tiles.begin < tiles.end ? heads.end : head;
    if (head < end_head) {
      loader.fetch(params, sequence, head, query, key);
      loader.deliver(params, loop);
    }
    KM_NO_UNROLL
    while (head < end_head) {
      const bool wraps = query + kM >= tiles.end * kM;
      const int next_head = head + wraps, next_query = wraps ? tiles.begin * kM : query + kM;
      wait_for_tiles();
      in_parts<kScoreRows>([&](int row) KM_INLINE {
        if (QK::active()) score_gradients(params, sequence, factors, loop, head, query, key, row);
      });
      if (next_head < end_head) loader.fetch(params, sequence, next_head, next_query, key);
      block_barrier();
      DV::template accumulate<kM>(dv, loop.p.view().transposed(), loop.d_o.view().transposed());
      DK::template accumulate<kM>(dk, loop.ds.view().transposed(), loop.q.view().transposed());
      block_barrier();
      if (next_head < end_head) loader.deliver(params, loop);
      in_parts<kDqRows>([&](int row) KM_INLINE {
        Tile<typename DQ::C> dq{};
        DQ::template accumulate<kN>(dq, loop.ds.view().from(row, 0), loop.k.view().transposed());
        add_share<Config::pad_seqlen_q, DQ>(tile.dq_sums(params, head).below(query + row), dq);
      });
      head = next_head;
      query = next_query;
    }

    wait_for_tiles();
    if (params.dk_sums.data) {
      add_share<Config::pad_seqlen_k, DK>(tile.sums_in(params, params.dk_sums), dk);
      return add_share<Config::pad_seqlen_k, DV>(tile.sums_in(params, params.dv_sums), dv);
    }
    dk.scale(factors.of_dq_and_dk(problem));
    dv.scale(factors.of_dv(problem));
    DK::store(shared.results.dk.view(), dk);
    DV::store(shared.results.dv.view(), dv);
    block_barrier();
    write_tile<KBounds, kThreads>(tile.template rows_in<typename Roles::dk>(params.dk, problem.hdim_q),
                                  shared.results.dk);
    write_tile<VBounds, kThreads>(tile.template rows_in<typename Roles::dv>(params.dv, problem.hdim_v),
                                  shared.results.dv);
  }

  KM_DEVICE static void run(const Params& given, Shared& shared) {
    const Params& params = Config::bias::none && Config::dropout::none ? given : read_when_needed(given);
    // With rounds, only this block adds to its split, and one thread to each sum, so the order is fixed.
    KM_NO_UNROLL
    for (int round = 0;; ++round) {
      const KeyTile<Config> tile(params, block_x(), round);
      if (!tile.has_keys()) return;
      run_key_tile(params, shared, tile);
      if (!tile.has_rounds(params)) return;
      block_barrier();
    }
  }
};

}  // namespace km::fmha_bwd
