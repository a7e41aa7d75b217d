// Flash attention backward for Hopper. Blocks are persistent. A job is 128 keys, 64 for each consumer
// warpgroup, past which the producer streams the queries. The scores are computed transposed, which leaves
// Pᵀ and dSᵀ in registers for dV and dK. Only dS passes through shared memory, for dQ. That product runs one
// tile late, so that the warpgroups need not meet, and one's arithmetic hides behind the other's products.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/ops/attention/dropout.h"
#include "kernelmill/ops/attention/scores.h"
#include "kernelmill/ops/fmha_bwd/dq_staging.h"
#include "kernelmill/ops/fmha_bwd/wgmma_feed.h"

namespace km::fmha_bwd {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  using Job = fmha_bwd::Job<Config>;

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static constexpr int kGroups = 2, kConsumerWarps = 4 * kGroups;
  static_assert(kN == 64 * kGroups, "each warpgroup takes 64 keys");
  static constexpr int kDqCols = kM * kDim / (64 * kGroups);  // of a warpgroup's 64 rows of dQ
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;

  using S = hopper::Rows16<kM>;
  using Scores = hopper::Accumulator<kM>;
  using Gradient = hopper::Accumulator<kDim>;

  struct Shared {
    hopper::SwizzledTile<T, kN, kM> ds[2];
    DqStaging<kDqCols> dq[kConsumerWarps];
    Feed<Config> feed;
    hopper::Ring<2> ds_ring;
  };

  // Where a warpgroup stands in the rings.
  struct Cursors {
    hopper::Cursor<1> keys;
    hopper::Cursor<Config::stages> queries;
    hopper::Cursor<2> ds_written, ds_read;
  };

  // Waits for a product, and calls function(slot, value) with each slot's query's value.
  template <int Pending, class Function>
  KM_DEVICE static void finish_with(Scores& scores, const float* values, Function function) {
    constexpr int kLoads = S::kSize / 8;
    // wgmma keeps shared memory busy, so the loads start early where registers allow.
    constexpr int kEarly = kM == 64 && Config::dropout::none ? kLoads : 0;
    Packed<float, 4> own[kLoads];
    const auto read = [&](int i) { own[i] = load<4>(values + 16 * i + lane_id() % 4 * 4); };
    KM_UNROLL
    for (int i = 0; i < kEarly; ++i) read(i);
    hopper::finish_product<Pending>(scores);
    KM_UNROLL
    for (int slot = 0; slot < S::kSize; ++slot) {
      if (slot % 8 == 0 && slot / 8 >= kEarly) read(slot / 8);
      function(slot, own[slot / 8][slot % 8 / 4 * 2 + slot % 2]);
    }
  }

  // Turns the two running products into Pᵀ, which still lacks dropout's scale, and dSᵀ.
  KM_DEVICE static void score_gradients(const attention::Problem& problem, const Job& job,
                                        const Statistics<kM>& statistics, int head, int query, int key,
                                        Scores& p, Scores& ds) {
    using namespace attention;
    const typename Job::Window window(problem, job.sequence);
    const auto keys = for_own_rows<S>([&](int row) { return key + row; });
    finish_with<1>(p, statistics.lse,
                   [&](int i, float lse) { p[i] = p[i] * (problem.scale * kLog2E) - lse; });
    if constexpr (Config::bias::alibi) {
      const float slope = job.sequence.slope(problem, head) * kLog2E;
      add_alibi(p, for_own_rows<S>([&](int) { return slope; }), -window.shift, keys, query);
    }
    if (window.cuts(query, kM, key, 16)) {
      hide_outside<Config::mask>(p, -infinity(), [&](int number) {
        const Range seers = window.queries_of(keys[number], keys[number]);
        return Range{seers.begin - query, seers.end - query};
      });
    }
    KM_UNROLL
    for (int i = 0; i < S::kSize; ++i) p[i] = exp2(p[i]);
    if constexpr (Config::dropout::none) {
      finish_with<0>(ds, statistics.d, [&](int i, float d) { ds[i] = p[i] * (ds[i] - d); });
    } else {
      // The sign marks a dropped weight, which dS still needs.
      Dropout(problem, job.sequence.index, head)
          .apply<typename S::Transposed>(query, key,
                                         [&](int i, bool dropped) { p[i] = dropped ? -p[i] : p[i]; });
      finish_with<0>(ds, statistics.d, [&](int i, float d) {
        ds[i] = p[i] < 0 ? p[i] * d : p[i] * (ds[i] * problem.dropout.scale - d);
        p[i] = p[i] < 0 ? 0 : p[i];
      });
    }
  }

  KM_DEVICE static void run_job(const Params& params, Shared& shared, const Job& job, int group, Cursors& at,
                                Gradient& dk, Gradient& dv) {
    using namespace hopper;
    Feed<Config>& feed = shared.feed;
    const int own_row = group * 64 + warp_row();
    const int dq_row = kM == 64 ? 0 : group * 64, dq_col = kM == 64 ? group * kDqCols : 0;
    int dq_head = 0, dq_query = 0;
    const auto start_dq = [&](Accumulator<kDqCols>& dq) KM_INLINE {
      shared.ds_ring.wait(at.ds_read);
      start_product<kN>(dq, shared.ds[at.ds_read.stage].view().transposed().from(dq_row, 0),
                        feed.k.view().transposed().from(dq_col, 0), false);
    };
    const auto add_dq = [&](const Accumulator<kDqCols>& dq) KM_INLINE {
      shared.ds_ring.release(at.ds_read);
      at.ds_read.advance();
      attention::RowRun rows = queries_from(job.sequence, dq_head, dq_query + dq_row + warp_row());
      rows.entry += job.split * (Config::mode::group ? 1 : params.problem.batch);
      shared.dq[warp_id() - 4].add(params.dq_sums_maps, rows, dq_col, dq);
    };

    job.for_each_tile(params.problem.group, [&](int head, int query, bool is_first) KM_INLINE {
      const auto q = feed.q[at.queries.stage].view(), d_o = feed.d_o[at.queries.stage].view();
      Scores p, ds;
      feed.query_ring.wait(at.queries);
      start_product<kDim>(p, feed.k.view().from(group * 64, 0), q, false);
      start_product<kDim>(ds, feed.v.view().from(group * 64, 0), d_o, false);
      score_gradients(params.problem, job, feed.statistics[at.queries.stage], head, query, job.key + own_row,
                      p, ds);

      Operand<T, S> p_operand = round_to<T>(p), ds_operand = round_to<T>(ds);
      shared.ds_ring.wait_until_free(at.ds_written);
      shared.ds[at.ds_written.stage].store(own_row, ds_operand);
      publish_shared_writes();
      wave_barrier();
      if (lane_id() == 0) shared.ds_ring.full[at.ds_written.stage].arrive();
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
    if (!job.has_tiles()) return feed.key_ring.release(at.keys);
    Accumulator<kDqCols> dq;
    start_dq(dq);
    finish_product<0>(dq);
    feed.key_ring.release(at.keys);
    add_dq(dq);
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    using namespace hopper;
    const attention::Problem& problem = params.problem;
    auto& staging = shared.dq[warp_id() - 4];
    for (Cursors at;; at.keys.advance()) {
      shared.feed.key_ring.wait(at.keys);
      const u32 index = uniform(shared.feed.job_index);
      if (!Job::exists(params, index)) return staging.drain();
      const Job job(params, index, Config::deterministic ? uniform(shared.feed.job_round) : 0);
      Gradient dk{}, dv{};
      run_job(params, shared, job, group, at, dk, dv);
      if constexpr (Config::deterministic) staging.settle();

      dk.scale(problem.scale);
      if constexpr (!Config::dropout::none) dv.scale(problem.dropout.scale);
      const attention::Sequence slot = job.sequence.whole_slot();
      const int key = job.key + group * 64 + warp_row();
      write_rows<Config::pad_hdim_q>(
          slot.by_key<typename Roles::dk>(params.dk, job.key_head, problem.hdim_q).below(key), dk);
      write_rows<Config::pad_hdim_v>(
          slot.by_key<typename Roles::dv>(params.dv, job.key_head, problem.hdim_v).below(key), dv);
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      shared.feed.init(kConsumerWarps);
      shared.ds_ring.init(kConsumerWarps, kConsumerWarps);
      hopper::publish_barriers();
    }
    block_barrier();
    hopper::specialise<kGroups, 40>([&] { shared.feed.produce(params); },
                                    [&](int group) { consume(params, shared, group); });
  }
};

}  // namespace km::fmha_bwd
