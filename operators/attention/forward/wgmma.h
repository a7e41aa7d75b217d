// Flash attention forward for Hopper. Blocks are persistent: a producer thread takes the next tile of
// queries and streams its keys and values, and each consumer warpgroup works on 64 of the queries.
// A tile's softmax runs under the previous tile's P·V, and under the other warpgroups' products.
#pragma once

#include "common/dropout.h"
#include "common/hopper_tiles.h"
#include "common/softmax.h"
#include "common/work.h"
#include "forward/finish.h"
#include "forward/params.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/hopper/group_product.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_fwd {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using T = typename Config::dtype::gemm;
  using Window = attention::Window<Config>;

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim,
                       kStages = Config::stages;
  static constexpr int kValueDim = attention::kValueDim<Config>;
  static constexpr int kGroups = kM / 64;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;
  static constexpr bool kPrescaled = !attention::kOnlyScales<Config>;

  using S = hopper::Rows16<kN>;
  using Cursor = hopper::Cursor<kStages>;

  // Travels with Q. A negative head says that the work is done.
  struct Job {
    attention::Sequence sequence;
    attention::Range tiles;
    int head, query;
  };

  struct KeyStage : attention::BiasStage<Config> {
    attention::HeadTile<T, kN, kDim> k;
  };

  struct Shared {
    attention::HeadTile<T, kM, kDim> q;
    KeyStage keys[kStages];
    attention::HeadTile<T, kN, kValueDim> v[kStages];
    hopper::Ring<1> q_ring;
    hopper::Ring<kStages> k_ring, v_ring;
    Job jobs[2];  // by Q's phase, so that the next one need not wait in the producer's few registers
  };

  KM_DEVICE static void produce(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    hopper::Cursor<1> q_at;
    Cursor k_at, v_at;
    const auto load_keys = [&](const Job& job, const RowRun& keys) {
      KeyStage& stage = shared.keys[k_at.stage];
      hopper::Barrier& loaded = shared.k_ring.acquire(k_at, sizeof(stage));
      load_rows(stage.k, params.k, keys, loaded);
      // Only batch mode has a bias here, so a key's row is its column.
      stage.load_bias(params.bias, queries_from(job.sequence, job.head, job.query), keys.first, loaded);
      k_at.advance();
    };
    const u32 count = params.order.tiles * params.order.heads;
    for (u32 index = block_x(); index < count;
         index = grid_x() + (params.tickets ? take_ticket(params.tickets) : index)) {
      const Work work = find_query_tile<Config>(problem, params.order, index, kM);
      const Sequence sequence = Sequence::find<Config>(problem, work.sequence);
      const int query = work.tile * kM;
      if (Config::mode::group && query >= sequence.queries) continue;
      const Range tiles =
          tiles_of(Window(problem, sequence).keys_of(query, min(query + kM, sequence.queries) - 1), kN);
      Job& job = shared.jobs[q_at.phase];
      job = {sequence, tiles, work.head, query};
      RowRun keys = keys_from<Config>(problem, sequence, u32(work.head) / problem.group, tiles.begin * kN);
      if (tiles.begin < tiles.end) load_keys(job, keys);

      hopper::Barrier& q_loaded = shared.q_ring.acquire(q_at, sizeof(shared.q));
      load_rows(shared.q, params.q, queries_from(job.sequence, job.head, job.query), q_loaded);
      q_at.advance();
      KM_NO_UNROLL
      for (int left = job.tiles.end - job.tiles.begin; left > 0; --left) {
        const RowRun current = keys;
        keys.first += kN;
        keys.skipped = 0;
        if (left > 1) load_keys(job, keys);
        load_rows(shared.v[v_at.stage], params.v, current, shared.v_ring.acquire(v_at, sizeof(shared.v[0])));
        v_at.advance();
      }
    }
    shared.q_ring.wait_until_free(q_at);
    shared.jobs[q_at.phase].head = -1;
    shared.q_ring.full[0].arrive();
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    using namespace attention;
    using namespace hopper;
    const Problem& problem = params.problem;
    const Turns<kGroups> turns(group);
    const auto q = shared.q.view().from(group * 64, 0);
    hopper::Cursor<1> q_at;
    Cursor k_at, v_at;
    for (;; q_at.advance()) {
      shared.q_ring.wait(q_at);
      const Job job = shared.jobs[q_at.phase];
      if (job.head < 0) return turns.end();
      const int query = job.query + group * 64 + warp_row();
      const ScoreFunction<Config, S, kPrescaled> score(problem, job.sequence, job.head, query);
      const int begin = uniform(job.tiles.begin * kN), end = uniform(job.tiles.end * kN);

      Accumulator<kValueDim> output{};
      Accumulator<kN> scores;
      Operand<T, S> weights;
      typename Tile<S>::Rows factors;
      OnlineSoftmax<T, S, kPrescaled> softmax(problem.scale, job.sequence.keys);
      const auto start_scores = [&]() KM_INLINE {
        shared.k_ring.wait(k_at);
        turns.take();
        start_product<kDim>(scores, q, shared.keys[k_at.stage].k.view(), false);
      };
      const auto start_output = [&]() KM_INLINE {
        shared.v_ring.wait(v_at);
        start_product(output, weights, shared.v[v_at.stage].view().transposed(), true);
      };
      const auto finish_output = [&]() KM_INLINE {
        finish_product<0>(output);
        shared.v_ring.release(v_at);
        v_at.advance();
      };
      // Returns whether the output needs rescaling.
      const auto weigh_scores = [&](int key) KM_INLINE {
        if constexpr (!Config::bias::elementwise) shared.k_ring.release(k_at);
        if (key + kN >= end) shared.q_ring.release(q_at);
        score(scores, key, shared.keys[k_at.stage].bias_of_queries(group * 64 + warp_row()));
        if constexpr (Config::bias::elementwise) shared.k_ring.release(k_at);
        k_at.advance();
        const bool raised = softmax.raise(scores, factors);
        softmax.exponentiate(scores);
        if constexpr (!Config::dropout::none)
          Dropout(problem, job.sequence.index, job.head).drop(scores, query, key);
        return raised;
      };

      if (begin < end) {
        start_scores();
        turns.pass();
        finish_product<0>(scores);
        weigh_scores(begin);
        weights = round_to<T>(scores);
        KM_NO_UNROLL
        for (int key = begin + kN; key < end; key += kN) {
          start_scores();
          start_output();
          turns.pass();
          finish_product<1>(scores);
          const bool raised = weigh_scores(key);
          pin(scores);
          finish_output();
          weights = round_to<T>(scores);
          if (raised) output.scale_rows(factors);
        }
        start_output();
        finish_output();
      } else {
        shared.q_ring.release(q_at);
      }
      finish_rows<Config, S>(problem, job.sequence, job.head, score.rows, softmax, output);
      write_rows<Config::pad_hdim_v>(
          job.sequence.template by_query<typename Config::dtype::o>(problem.o, job.head, problem.hdim_v)
              .below(query),
          output);
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.q.by_tile);
      hopper::prefetch_map(&params.k.by_tile);
      hopper::prefetch_map(&params.v.by_tile);
      shared.q_ring.init(4 * kGroups);
      shared.k_ring.init(4 * kGroups);
      shared.v_ring.init(4 * kGroups);
      hopper::publish_barriers();
    }
    block_barrier();
    hopper::specialise<kGroups, kGroups == 2 ? 40 : 32>(
        [&] {
          if (lane_id() == 0) produce(params, shared);
        },
        [&](int group) { consume(params, shared, group); });
  }
};

}  // namespace km::fmha_fwd
