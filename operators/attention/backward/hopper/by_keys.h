// Up to head dim 128, each warpgroup takes 64 of a job's keys. Only dS passes through shared memory, for dQ.
// That product runs one tile late, so that the warpgroups need not meet, and one's arithmetic hides behind
// the other's products.
#pragma once

#include "backward/hopper/dq_staging.h"
#include "backward/hopper/scores.h"

namespace km::fmha_bwd {

template <class Config>
struct ByKeys {
  using T = typename Config::dtype::gemm;
  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static_assert(kN == 128);
  static constexpr int kDqCols = kM * ((kDim + 63) / 64) / 2;  // of a warpgroup's 64 rows of dQ

  hopper::SwizzledTile<T, kN, kM> ds_tiles[2];
  DqStaging<kDqCols> stagings[kConsumerWarps];
  hopper::Ring<2> ds_ring;

  struct Cursors : Feed<Config>::Cursors {
    hopper::Cursor<2> ds_written, ds_read;
  };

  KM_DEVICE void init() { ds_ring.init(kConsumerWarps, kConsumerWarps); }
  KM_DEVICE void end() { stagings[warp_id() - 4].drain(); }

  KM_DEVICE void run(const TmaParams& params, Feed<Config>& feed, const Job<Config>& job, int group,
                     Cursors& at) {
    using namespace hopper;
    const int own_row = group * 64 + warp_row();
    const int dq_row = kM == 64 ? 0 : group * 64, dq_col = kM == 64 ? group * kDqCols : 0;
    int dq_head = 0, dq_query = 0;
    const auto start_dq = [&](Accumulator<kDqCols>& dq) KM_INLINE {
      ds_ring.wait(at.ds_read);
      start_product<kN>(dq, ds_tiles[at.ds_read.stage].view().transposed().from(dq_row, 0),
                        feed.k.view().transposed().from(dq_col, 0), false);
    };
    const auto add_dq = [&](const Accumulator<kDqCols>& dq) KM_INLINE {
      ds_ring.release(at.ds_read);
      at.ds_read.advance();
      attention::RowRun rows = queries_from(job.sequence, dq_head, dq_query + dq_row + warp_row());
      rows.entry += job.split * (Config::mode::group ? 1 : params.problem.batch);
      stagings[warp_id() - 4].add(params.dq_sums_maps, rows, dq_col, dq);
    };

    const Factors<Config> factors = feed.job_factors;
    Accumulator<kDim> dk{}, dv{};
    job.for_each_tile(params, [&](int head, int query, bool is_first) KM_INLINE {
      auto& stage = feed.stages[at.queries.stage];
      const auto q = stage.q.view(), d_o = stage.d_o.view();
      const TransposedScores<Config> scores{
          params.problem, job, factors, feed.statistics[at.queries.stage], head, query, job.key + own_row};
      Accumulator<kM> p, ds;
      feed.query_ring.wait(at.queries);
      start_product<kDim>(p, feed.k.view().from(group * 64, 0), q, false);
      // Derivatives take the registers that dP would need so early.
      constexpr bool kOverlaps = !attention::kIsCurved<Config>;
      const auto start_dp = [&]() KM_INLINE {
        start_product<kDim>(ds, feed.v.view().from(group * 64, 0), d_o, false);
      };
      if constexpr (kOverlaps) start_dp();
      const auto weights = scores.template finish_weights<kOverlaps>(p, stage.bias_of_keys(own_row));
      if constexpr (!kOverlaps) start_dp();
      scores.finish_gradients(p, ds);

      auto p_operand = scores.kept_weights(p, weights), ds_operand = round_to<T>(ds);
      ds_ring.wait_until_free(at.ds_written);
      ds_tiles[at.ds_written.stage].store(own_row, ds_operand);
      publish_shared_writes();
      ds_ring.fill(at.ds_written);
      at.ds_written.advance();

      const auto add_to_dk_dv = [&](auto meanwhile) KM_INLINE {
        start_product(dv, p_operand, d_o.transposed(), true);
        start_product(dk, ds_operand, q.transposed(), true);
        meanwhile();
        finish_product<0>(dk);
        pin(dv);
      };
      if (is_first) {
        add_to_dk_dv([] {});
      } else {
        Accumulator<kDqCols> dq;
        start_dq(dq);
        add_to_dk_dv([&]() KM_INLINE {
          finish_product<2>(dq);
          add_dq(dq);
        });
      }
      feed.query_ring.release(at.queries);
      at.queries.advance();
      dq_head = head;
      dq_query = query;
    });
    if (job.has_tiles()) {
      Accumulator<kDqCols> dq;
      start_dq(dq);
      finish_product<0>(dq);
      feed.key_ring.release(at.keys);
      add_dq(dq);
    } else {
      feed.key_ring.release(at.keys);
    }
    if constexpr (Config::deterministic) stagings[warp_id() - 4].settle();
    job.write_dk(params, factors, own_row, dk);
    job.write_dv(params, own_row, dv);
  }
};

}  // namespace km::fmha_bwd
