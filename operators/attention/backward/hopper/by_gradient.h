// At head dim 256 one gradient of 64 keys fills a warpgroup's registers. The first warpgroup computes P and
// dV, the second takes P from it for dS and dK, and each computes half of dQ's columns.
// dQ runs one tile late and in two parts: adding one to global memory holds a warp up for as long as a
// product takes, so each part goes under one of the next tile's two products.
#pragma once

#include "backward/hopper/scores.h"

namespace km::fmha_bwd {

template <class Config>
struct ByGradient {
  using T = typename Config::dtype::gemm;
  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static_assert(kM == 64 && kN == 64);
  using Scores = hopper::Accumulator<kM>;
  static constexpr int kDqCols = kDim / 4;
  static constexpr int kRuns = Scores::Layout::kSize / 4;

  hopper::SwizzledTile<T, kN, kM> ds_tiles[2];
  alignas(16) float weights[kRuns][hopper::kGroupThreads][4];  // each thread's, for its twin
  LaneRing<1> weight_ring;
  hopper::Ring<2> ds_ring;

  struct Cursors : Feed<Config>::Cursors {
    hopper::Cursor<1> weights;
    hopper::Cursor<2> ds_written, ds_read;
  };

  KM_DEVICE void init() {
    weight_ring.init(kConsumerWarps / 2, hopper::kGroupThreads);
    ds_ring.init(kConsumerWarps, kConsumerWarps / 2);
  }

  // Both warpgroups run one copy of the products' code, on other operands.
  KM_DEVICE void run(const TmaParams& params, Feed<Config>& feed, const Job<Config>& job, int group,
                     Cursors& at) {
    using namespace hopper;
    const bool owns_dv = group == 0;
    int dq_head = 0, dq_query = 0;
    // start_other() starts Pending more products, which then run under the additions.
    const auto add_dq = [&](int part, auto start_other, auto pending) KM_INLINE {
      const int col = (2 * group + part) * kDqCols;
      Accumulator<kDqCols> dq;
      if (part == 0) ds_ring.wait(at.ds_read);
      start_product<kN>(dq, ds_tiles[at.ds_read.stage].view().transposed(),
                        feed.k.view().transposed().from(col, 0), false);
      start_other();
      if (part == 0) feed.order.take_turn(params, at.ds_read);
      finish_product<decltype(pending)::kCount>(dq);
      if (part == 1) ds_ring.release(at.ds_read);
      job.add_dq(params, dq_head, dq_query + warp_row(), col, dq);
      if (part == 0) return;
      feed.order.end_turn(params, at.ds_read);
      at.ds_read.advance();
    };

    const Factors<Config> factors = feed.job_factors;
    Accumulator<kDim> gradient{};
    job.for_each_tile(params, [&](int head, int query, bool is_first) KM_INLINE {
      // The wait stands in both branches: the compiler serialises products that are pending where paths meet.
      const auto multiply = [&](int dq_part, auto& result, auto start) KM_INLINE {
        if (is_first) {
          start();
          finish_product<0>(result);
        } else {
          add_dq(dq_part, start, Pending<1>{});
          finish_product<0>(result);
        }
      };
      auto& stage = feed.stages[at.queries.stage];
      const auto q = stage.q.view(), d_o = stage.d_o.view();
      const TransposedScores<Config> scores{
          params.problem, job, factors, feed.statistics[at.queries.stage], head, query, job.key + warp_row()};
      Scores product;
      feed.query_ring.wait(at.queries);
      multiply(0, product, [&]() KM_INLINE {
        start_product<kDim>(product, owns_dv ? feed.k.view() : feed.v.view(), owns_dv ? q : d_o, false);
      });
      auto operand = owns_dv ? give_weights(scores, product, at) : take_weights(scores, product, at);
      at.weights.advance();
      multiply(1, gradient,
               [&]() KM_INLINE { start_product(gradient, operand, (owns_dv ? d_o : q).transposed(), true); });
      feed.query_ring.release(at.queries);
      at.queries.advance();
      dq_head = head;
      dq_query = query;
    });
    if (job.has_tiles()) {
      add_dq(0, [] {}, Pending<0>{});
      add_dq(1, [] {}, Pending<0>{});
    }
    feed.key_ring.release(at.keys);
    owns_dv ? job.write_dv(params, warp_row(), gradient)
            : job.write_dk(params, factors, warp_row(), gradient);
  }

 private:
  // The first warpgroup's step between its products: P, from K·Qᵀ.
  KM_DEVICE auto give_weights(const TransposedScores<Config>& scores, Scores& p, const Cursors& at) {
    const auto rounded = scores.template finish_weights<0>(p);
    weight_ring.wait_until_free(at.weights);
    KM_UNROLL
    for (int run = 0; run < kRuns; ++run) store(weights[run][twin()], pack<float, 4>(p.values + 4 * run));
    weight_ring.fill(at.weights);
    return scores.kept_weights(p, rounded);
  }

  // The second's: dS, from V·dOᵀ.
  KM_DEVICE auto take_weights(const TransposedScores<Config>& scores, Scores& ds, Cursors& at) {
    Scores p;
    weight_ring.wait(at.weights);
    KM_UNROLL
    for (int run = 0; run < kRuns; ++run) {
      const auto four = load<4>(weights[run][twin()]);
      KM_UNROLL
      for (int i = 0; i < 4; ++i) p[4 * run + i] = four[i];
    }
    weight_ring.release(at.weights);
    scores.finish_gradients(p, ds);
    const auto rounded = hopper::round_to<T>(ds);
    ds_ring.wait_until_free(at.ds_written);
    ds_tiles[at.ds_written.stage].store(hopper::warp_row(), rounded);
    hopper::publish_shared_writes();
    ds_ring.fill(at.ds_written);
    at.ds_written.advance();
    return rounded;
  }

  KM_DEVICE static int twin() { return thread_id() % hopper::kGroupThreads; }
};

}  // namespace km::fmha_bwd
