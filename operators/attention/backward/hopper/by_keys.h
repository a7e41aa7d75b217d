// Up to head dim 192, each warpgroup takes 64 of a job's keys. Only dS passes through shared memory, for dQ.
// That product runs one tile late, so that the warpgroups need not meet, and one's arithmetic hides behind
// the other's products.
#pragma once

#include "backward/hopper/scores.h"

namespace km::fmha_bwd {

template <class Config>
struct ByKeys {
  using T = typename Config::dtype::gemm;
  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static_assert(kN == 128);
  // A warpgroup has 64 rows of dQ. At head dim 192 its last 32 columns wait for registers.
  static constexpr int kDqCols = kDim == 64 ? kM / 2 : 64, kLateDqCols = kDim == 192 ? 32 : 0;
  // Otherwise dP starts only once S is done with, and dV ends before dQ starts.
  static constexpr bool kHasSpareRegisters = kDim <= 128 && !attention::kIsCurved<Config>;

  hopper::SwizzledTile<T, kN, kM> ds_tiles[2];
  hopper::Ring<2> ds_ring;

  struct Cursors : Feed<Config>::Cursors {
    hopper::Cursor<2> ds_written, ds_read;
  };

  KM_DEVICE void init() { ds_ring.init(kConsumerWarps, kConsumerWarps); }

  KM_DEVICE void run(const TmaParams& params, Feed<Config>& feed, const Job<Config>& job, int group,
                     Cursors& at) {
    using namespace hopper;
    const int own_row = group * 64 + warp_row();
    const int dq_row = kM == 64 ? 0 : group * 64, dq_col = kM == 64 ? group * kDqCols : 0;
    // Hides from the compiler that descriptors stay the same, or it would keep them all in registers.
    const auto afresh = [](int value) KM_INLINE { return kDim == 192 ? uniform(value) : value; };
    int dq_head = 0, dq_query = 0;
    const auto start_dq = [&](auto& dq, int col) KM_INLINE {
      start_product<kN>(dq, ds_tiles[at.ds_read.stage].view().transposed().from(dq_row, 0),
                        feed.k.view().transposed().from(afresh(col), 0), false);
    };
    // start_others() starts Pending more products, which then run under the additions.
    const auto add_dq = [&](auto start_others, auto pending) KM_INLINE {
      Accumulator<kDqCols> dq;
      ds_ring.wait(at.ds_read);
      start_dq(dq, dq_col);
      start_others();
      feed.order.take_turn(params, at.ds_read);
      finish_product<decltype(pending)::kCount>(dq);
      if constexpr (!kLateDqCols) ds_ring.release(at.ds_read);
      job.add_dq(params, dq_head, dq_query + dq_row + warp_row(), dq_col, dq);
      if constexpr (kLateDqCols > 0) {
        Accumulator<kLateDqCols> late;
        start_dq(late, 128 + group * kLateDqCols);
        finish_product<0>(late);
        ds_ring.release(at.ds_read);
        job.add_dq(params, dq_head, dq_query + warp_row(), 128 + group * kLateDqCols, late);
      }
      feed.order.end_turn(params, at.ds_read);
      at.ds_read.advance();
    };

    const Factors<Config> factors = feed.job_factors;
    Accumulator<kDim> dk{};
    Accumulator<attention::kValueDim<Config>> dv{};
    job.for_each_tile(params, [&](int head, int query, bool is_first) KM_INLINE {
      auto& stage = feed.stages[at.queries.stage];
      const auto q = stage.q.view(), d_o = stage.d_o.view();
      const TransposedScores<Config> scores{
          params.problem, job, factors, feed.statistics[at.queries.stage], head, query, job.key + own_row};
      Accumulator<kM> p, ds;
      Operand<T, Rows16<kM>> p_operand;
      const auto start_dp = [&]() KM_INLINE {
        start_product<attention::kValueDim<Config>>(ds, feed.v.view().from(afresh(group) * 64, 0), d_o,
                                                    false);
      };
      const auto start_dv = [&]() KM_INLINE { start_product(dv, p_operand, d_o.transposed(), true); };
      feed.query_ring.wait(at.queries);
      start_product<kDim>(p, feed.k.view().from(afresh(group) * 64, 0), q, false);
      if constexpr (kHasSpareRegisters) start_dp();
      const auto weights = scores.template finish_weights<kHasSpareRegisters>(p, stage.bias_of_keys(own_row));
      pin(p);
      ds_ring.wait_until_free(at.ds_written);  // here, it keeps the exponentials ahead of the wait for dP
      if constexpr (kHasSpareRegisters) {
        scores.finish_gradients(p, ds);
        p_operand = scores.kept_weights(p, weights);
      } else {
        p_operand = scores.kept_weights(p, weights);
        start_dv();
        start_dp();
        if constexpr (kDim <= 128) {
          scores.finish_gradients(p, ds);
        } else {
          // The weights wait rounded. Without dropout or derivatives they are dV's operand itself.
          scores.finish_gradients(attention::kIsCurved<Config> ? round_to<T>(p) : p_operand, ds);
        }
      }

      auto ds_operand = round_to<T>(ds);
      ds_tiles[at.ds_written.stage].store(own_row, ds_operand);
      publish_shared_writes();
      ds_ring.fill(at.ds_written);
      at.ds_written.advance();

      const auto start_gradients = [&]() KM_INLINE {
        if constexpr (kHasSpareRegisters) start_dv();
        start_product(dk, ds_operand, q.transposed(), true);
      };
      // The wait stands in both branches: the compiler serialises products that are pending where paths meet.
      if (is_first) {
        start_gradients();
        finish_product<0>(dk);
      } else {
        add_dq(start_gradients, Pending<1 + kHasSpareRegisters>{});
        finish_product<0>(dk);
      }
      pin(dv);
      feed.query_ring.release(at.queries);
      at.queries.advance();
      dq_head = head;
      dq_query = query;
    });
    if (job.has_tiles()) add_dq([] {}, Pending<0>{});
    feed.key_ring.release(at.keys);
    job.write_dk(params, factors, own_row, dk);
    job.write_dv(params, own_row, dv);
  }
};

}  // namespace km::fmha_bwd
