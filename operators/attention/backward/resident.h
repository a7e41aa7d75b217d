// Flash attention backward for CDNA. Each of four waves keeps 32 keys in registers: their K and V, and their
// dK and dV. P and dS never leave the wave for those two gradients. dQ sums over all of the block's keys, so
// dS passes through LDS, and each wave adds a part of dQ one step later.
//
// A step has two halves with a barrier after each, and each half fills the tiles that the other reads.
#pragma once

#include "backward/column_values.h"
#include "backward/key_tile.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/cdna/read_ahead.h"
#include "kernelmill/warp/cdna/row_registers.h"

namespace km::fmha_bwd {

template <class Config>
struct Kernel {
  using Params = fmha_bwd::Params;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  using Gemm = typename Config::warp_gemm;
  using Range = attention::Range;
  static_assert(kSame<typename Roles::acc, fp32>, "the acc role must be fp32");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static constexpr int kCols = ceil_to_power_of_two(kDim);  // of the tiles
  static constexpr int kWarps = 4, kThreads = kWarps * kWaveSize, kBlocksPerCu = 1;
  static constexpr int kWarpKeys = kN / kWarps, kDqRows = 32, kDqCols = kM * kCols / kWarps / kDqRows;

  // The rows of each product lie along the lanes. They are keys, or in dQᵀ the head dim.
  using Scores = WarpProduct<Gemm, kWarpKeys, kM>;
  using KeyGradient = WarpProduct<Gemm, kWarpKeys, kDim>;
  using QueryGradient = WarpProduct<Gemm, kDqCols, kDqRows>;
  using RowReads = cdna::ReadHalfAhead<Scores, kDim>;
  using ColumnReads = cdna::ReadHalfAhead<KeyGradient, kM>;
  using DqReads = cdna::ReadHalfAhead<QueryGradient, kN>;
  using S = typename Scores::C;
  using KRows = typename Scores::template A<kDim>;
  using KColumns = typename QueryGradient::template A<kN>;
  using Weights = typename KeyGradient::template A<kM>;

  struct LoopTiles {
    cdna::SwizzledTile<T, kM, kCols> q, d_o;
    cdna::ColumnTile<T, kM, kCols> q_again, d_o_again;
    cdna::ColumnTile<T, kN, kM> ds;
  };

  union Shared {
    cdna::ColumnTile<T, kN, kCols> k;
    LoopTiles loop;
  };

  // What a wave keeps for as long as the block has the same keys.
  struct Resident {
    Operand<T, KRows> k, v;
    Operand<T, KColumns> k_columns;
    Tile<typename KeyGradient::C> dk, dv;
  };

  // Where the wave's keys, and its part of dQ, start. These go into addresses, so they are not made scalars.
  KM_DEVICE static u32 warp() { return u32(thread_id()) / kWaveSize; }
  KM_DEVICE static u32 own_key() { return warp() * kWarpKeys; }
  KM_DEVICE static u32 dq_row() { return warp() * kDqCols / kCols * kDqRows; }
  KM_DEVICE static u32 dq_col() { return warp() * kDqCols % kCols; }

  // The caller's lse may be a NaN of any bits, and to_operand loses some.
  KM_DEVICE static float plain_nan(float value) { return value == value ? value : __builtin_nanf(""); }

  KM_DEVICE static void add_to_dq(float* first_row, int rows, const Tile<typename QueryGradient::C>& part) {
    using L = typename QueryGradient::C::Transposed;
    const auto sums = cdna::make_buffer(first_row, rows * kDim * sizeof(float));
    const u32 first = (dq_row() + L::lane_row(lane_id())) * kDim + dq_col() + L::lane_col(lane_id());
    const u32 own = dq_col() < kDim ? first * sizeof(float) : cdna::kOutsideBuffer;
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i)
      cdna::add_to_buffer(sums, own + (L::slot_row(i) * kDim + L::slot_col(i)) * sizeof(float), part[i]);
  }

  KM_DEVICE static void walk_queries(const Params& params, LoopTiles& loop, const KeyTile<Config>& tile,
                                     Factors<Config> factors, int head, Range queries, Resident& own) {
    using namespace attention;
    const Problem& problem = params.problem;
    const Sequence& sequence = tile.sequence;
    const ScoreFunction<Config, S, !kOnlyScales<Config>, true> score(problem, sequence, head,
                                                                     tile.key + warp_id() * kWarpKeys);
    auto q = sequence.by_query<T>(problem.q, head, problem.hdim_q).below(queries.begin);
    auto d_o = sequence.by_query<T>(params.d_o, head, problem.hdim_v).below(queries.begin);
    float* dq_sums = tile.dq_sums(params, head).row(queries.begin - kM);
    cdna::BufferLoader<T, kM, kCols, kThreads, true> q_loader(q.row_stride, q.cols),
        d_o_loader(d_o.row_stride, d_o.cols);
    ColumnValues<S> next_lse, next_d;
    const auto fetch = [&](int query) KM_INLINE {
      q.rows = d_o.rows = queries.end - query;
      q_loader.fetch(q);
      d_o_loader.fetch(d_o);
      q = q.below(kM);
      d_o = d_o.below(kM);
      next_lse.fetch(sequence.of_query<typename Roles::lse>(problem.lse, head, 0), problem.lse.strides[2],
                     query, queries.end);
      next_d.fetch(sequence.of_query<typename Roles::d>(params.d, head, 0), 1, query, queries.end);
    };
    const auto ds_rows = loop.ds.columns().from(dq_row(), 0);

    fetch(queries.begin);
    q_loader.deliver(loop.q);
    d_o_loader.deliver(loop.d_o);
    block_barrier();

    int dq_rows = 0;  // of the step before
    KM_NO_UNROLL
    for (int query = queries.begin; query < queries.end; query += kM, dq_sums += kM * kDim) {
      const ColumnValues<S> lse = next_lse, d = next_d;
      Tile<S> p{}, ds{}, derivatives;
      Tile<typename QueryGradient::C> dq{};
      Operand<T, Weights> weights, gradients;

      // No other wave hides this one's vector work, so it is dealt out beside the two batches of each
      // product. First come S, and the dQ of the step before.
      typename DqReads::Batch first_ds;
      typename RowReads::Batch first_d_o;
      RowReads::accumulate(
          p, own.k, loop.q.view(), RowReads::read(loop.q.view()), [&] { first_ds = DqReads::read(ds_rows); },
          [&](int batch) KM_INLINE {
            if (batch == 0) {
              q_loader.deliver(loop.q_again);
              d_o_loader.deliver(loop.d_o_again);
            } else {
              fetch(query + kM);
            }
          });
      score.apply(p, query, Nothing{}, derivatives, [&]() KM_INLINE {
        Tile<S> offsets;
        DqReads::accumulate(
            dq, own.k_columns, ds_rows, first_ds, [&] { first_d_o = RowReads::read(loop.d_o.view()); },
            [&](int batch) KM_INLINE {
              if (batch == 0) {
                offsets = lse.for_each_slot([&](float value, int row) {
                  return query + row < queries.end ? -exponent_offset<Config>(plain_nan(value)) : -infinity();
                });
              } else {
                KM_UNROLL
                for (int i = 0; i < S::kSize; ++i) p[i] = p[i] * to_log2<Config>(problem) + offsets[i];
              }
            });
      });

      // dP.
      RowReads::accumulate(
          ds, own.v, loop.d_o.view(), first_d_o, [] {},
          [&](int batch) KM_INLINE {
            if (batch == 0) {
              KM_UNROLL
              for (int i = 0; i < S::kSize; ++i) p[i] = exp2(p[i]);
              weights = to_operand<T, Weights>(p);
              if constexpr (kIsCurved<Config>) {  // now, to free their registers
                KM_UNROLL
                for (int i = 0; i < S::kSize; ++i) p[i] *= derivatives[i];
              }
            } else {
              add_to_dq(dq_sums, dq_rows, dq);
            }
          });
      dq_rows = min(queries.end - query, kM);
      block_barrier();

      // dV and dK.
      const auto d_o_columns = loop.d_o_again.columns();
      const auto q_columns = loop.q_again.columns();
      typename ColumnReads::Batch first_q;
      ColumnReads::accumulate(
          own.dv, weights, d_o_columns, ColumnReads::read(d_o_columns),
          [&] { first_q = ColumnReads::read(q_columns); },
          [&](int batch) KM_INLINE {
            if (batch == 0) {
              const Tile<S> offsets =
                  d.for_each_slot([&](float value, int) { return -value * factors.of_d(); });
              KM_UNROLL
              for (int i = 0; i < S::kSize; ++i) ds[i] = p[i] * (ds[i] * factors.of_dp(problem) + offsets[i]);
            } else {
              gradients = to_operand<T, Weights>(ds);
            }
          });
      ColumnReads::accumulate(
          own.dk, gradients, q_columns, first_q, [] {},
          [&](int batch) KM_INLINE {
            if (batch == 0) {
              store_operand(loop.ds.rows().from(own_key(), 0), gradients);
            } else {
              q_loader.deliver(loop.q);
              d_o_loader.deliver(loop.d_o);
            }
          });
      block_barrier();
    }

    Tile<typename QueryGradient::C> dq{};
    QueryGradient::accumulate(dq, own.k_columns, ds_rows);
    add_to_dq(dq_sums, dq_rows, dq);
  }

  KM_DEVICE static void run_key_tile(const Params& params, Shared& shared, const KeyTile<Config>& tile) {
    using namespace attention;
    const Problem& problem = params.problem;
    const Window<Config> window(problem, tile.sequence);
    const auto factors = Factors<Config>::find(params, tile.sequence, tile.key_head);
    const int warp_key = warp_id() * kWarpKeys, key = tile.key + warp_key;
    const Range seen = window.seen();
    const auto seen_rows = [&](const Tensor<4>& tensor, int cols) KM_INLINE {
      return tile.sequence.template by_key<T>(tensor, tile.key_head, cols).at_most(seen.end, cols).below(key);
    };

    Resident own{};
    own.k = cdna::load_rows<KRows>(seen_rows(problem.k, problem.hdim_q), seen.begin - key);
    own.v = cdna::load_rows<KRows>(seen_rows(problem.v, problem.hdim_v), seen.begin - key);
    store_operand(shared.k.rows().from(own_key(), 0), own.k);
    block_barrier();
    own.k_columns = load_tile<KColumns>(shared.k.columns().from(dq_col(), 0));
    block_barrier();

    // Steps start at whole tiles, so that the same thread adds to a sum of dQ in every round.
    const Range queries = window.queries_of(tile.key, tile.key + kN - 1), heads = tile.heads(params);
    KM_NO_UNROLL
    for (int head = heads.begin; head < heads.end && queries.begin < queries.end; ++head)
      walk_queries(params, shared.loop, tile, factors, head, {queries.begin / kM * kM, queries.end}, own);

    if (params.dk_sums.data) {
      add_to_sums<true, kDim>(tile.sums_in(params, params.dk_sums).below(warp_key), own.dk);
      return add_to_sums<true, kDim>(tile.sums_in(params, params.dv_sums).below(warp_key), own.dv);
    }
    own.dk.scale(factors.of_dq_and_dk(problem));
    own.dv.scale(factors.of_dv(problem));
    cdna::store_rows<kDim>(
        tile.template rows_in<typename Roles::dk>(params.dk, problem.hdim_q).below(warp_key), own.dk);
    cdna::store_rows<kDim>(
        tile.template rows_in<typename Roles::dv>(params.dv, problem.hdim_v).below(warp_key), own.dv);
  }

  KM_DEVICE static void run(const Params& given, Shared& shared) {
    const Params& params = attention::kIsCurved<Config> ? read_when_needed(given) : given;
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
