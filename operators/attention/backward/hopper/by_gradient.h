// At head dim 256 one gradient of 64 keys fills a warpgroup's registers. The first warpgroup computes P and
// dV, the second takes P from it for dS and dK, and each computes half of dQ's columns.
#pragma once

#include "backward/hopper/dq_adder.h"
#include "backward/hopper/scores.h"

namespace km::fmha_bwd {

template <class Config>
struct ByGradient {
  using T = typename Config::dtype::gemm;
  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static_assert(kM == 64 && kN == 64);
  using Scores = hopper::Accumulator<kM>;
  static constexpr int kDqCols = kDim / 4;  // a warpgroup's second part waits for registers
  using Dq = hopper::Accumulator<kDqCols>;
  static constexpr int kRuns = Scores::Layout::kSize / 4;

  hopper::SwizzledTile<T, kN, kM> ds_tile;
  alignas(16) float weights[kRuns][hopper::kGroupThreads][4];  // each thread's, for its twin
  LaneRing<1> weight_ring;
  hopper::Ring<1> ds_ring;

  struct Cursors : Feed<Config>::Cursors {
    hopper::Cursor<1> tile;
  };

  KM_DEVICE void init() {
    weight_ring.init(kConsumerWarps / 2, hopper::kGroupThreads);
    ds_ring.init(kConsumerWarps, kConsumerWarps / 2);
  }

  KM_DEVICE void run(const TmaParams& params, Feed<Config>& feed, const Job<Config>& job, int group,
                     Cursors& at) {
    group == 0 ? run_as<true>(params, feed, job, at) : run_as<false>(params, feed, job, at);
  }

  template <bool OwnsDv>
  KM_DEVICE void run_as(const TmaParams& params, Feed<Config>& feed, const Job<Config>& job, Cursors& at) {
    using namespace hopper;
    constexpr int kDqCol = OwnsDv ? 0 : kDim / 2;
    const int twin = thread_id() % kGroupThreads;
    const auto start_dq = [&](Dq& dq, int col) KM_INLINE {
      start_product<kN>(dq, ds_tile.view().transposed(), feed.k.view().transposed().from(col, 0), false);
    };
    const Factors<Config> factors = feed.job_factors;
    const DqAdder<Config> adder(params, job);
    Accumulator<kDim> gradient{};
    job.for_each_tile(params, [&](int head, int query, bool) KM_INLINE {
      auto& stage = feed.stages[at.queries.stage];
      const auto q = stage.q.view(), d_o = stage.d_o.view();
      const TransposedScores<Config> scores{
          params.problem, job, factors, feed.statistics[at.queries.stage], head, query, job.key + warp_row()};
      Scores p, ds;
      feed.query_ring.wait(at.queries);
      if constexpr (OwnsDv) {
        start_product<kDim>(p, feed.k.view(), q, false);
        const auto rounded = scores.template finish_weights<0>(p);
        weight_ring.wait_until_free(at.tile);
        KM_UNROLL
        for (int run = 0; run < kRuns; ++run) store(weights[run][twin], pack<float, 4>(p.values + 4 * run));
        weight_ring.fill(at.tile);
        auto operand = scores.kept_weights(p, rounded);
        start_product(gradient, operand, d_o.transposed(), true);
      } else {
        start_product<kDim>(ds, feed.v.view(), d_o, false);
        weight_ring.wait(at.tile);
        KM_UNROLL
        for (int run = 0; run < kRuns; ++run) {
          const auto four = load<4>(weights[run][twin]);
          KM_UNROLL
          for (int i = 0; i < 4; ++i) p[4 * run + i] = four[i];
        }
        weight_ring.release(at.tile);
        scores.finish_gradients(p, ds);
        auto operand = round_to<T>(ds);
        ds_ring.wait_until_free(at.tile);
        ds_tile.store(warp_row(), operand);
        publish_shared_writes();
        ds_ring.fill(at.tile);
        start_product(gradient, operand, q.transposed(), true);
      }
      Dq left, right;
      ds_ring.wait(at.tile);
      start_dq(left, kDqCol);
      finish_product<1>(gradient);
      feed.query_ring.release(at.queries);
      at.queries.advance();
      start_dq(right, kDqCol + kDqCols);
      adder.take_turn(head, query);
      finish_product<1>(left);
      adder.add(head, query + warp_row(), kDqCol, left);
      finish_product<0>(right);
      ds_ring.release(at.tile);
      at.tile.advance();
      adder.add(head, query + warp_row(), kDqCol + kDqCols, right);
    });
    feed.key_ring.release(at.keys);
    OwnsDv ? job.write_dv(params, warp_row(), gradient) : job.write_dk(params, factors, warp_row(), gradient);
    adder.finish();
  }
};

}  // namespace km::fmha_bwd
