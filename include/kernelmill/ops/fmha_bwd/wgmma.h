// Flash attention backward for Hopper. A block owns 128 keys, 64 for each consumer warpgroup, and a
// producer warp streams the queries. The scores are computed transposed, which leaves Pᵀ and dSᵀ in
// registers for dV and dK; only dS passes through shared memory, for dQ.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/ops/attention/boxes.h"
#include "kernelmill/ops/attention/scores.h"
#include "kernelmill/ops/fmha_bwd/dq_staging.h"
#include "kernelmill/ops/fmha_bwd/params.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_bwd {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  using Window = attention::Window<Config::mask, Config::pad_seqlen_k>;

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim,
                       kStages = Config::stages;
  static constexpr int kGroups = 2;
  static_assert(kN == 64 * kGroups && kM * kDim == 64 * 64 * kGroups,
                "each warpgroup takes 64 keys and 64 x 64 of dQ");
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;
  // Starting dV before dS is computed hides more, but holds P in both precisions.
  static constexpr bool kEarlyDv = kM == 64;

  using S = hopper::Rows16<kM>;
  using QueryTile = hopper::SwizzledTile<T, kM, kDim>;
  using KeyTile = hopper::SwizzledTile<T, kN, kDim>;

  struct alignas(16) Statistics {
    float lse[kM];  // in log2; +inf makes P zero
    float d[kM];
  };

  struct Shared {
    KeyTile k, v;
    QueryTile q[kStages], d_o[kStages];
    hopper::SwizzledTile<T, kN, kM> ds[2];  // two, so that one barrier a tile is enough
    DqStaging dq[4 * kGroups];
    Statistics statistics[kStages];
    hopper::Ring<kStages> ring;
    hopper::Barrier keys_loaded;
  };

  struct Job {
    attention::Sequence sequence;
    int key_head, key;
    attention::Range tiles;

    KM_DEVICE explicit Job(const Params& params) {
      using namespace attention;
      const Work work = find_work(params.order, block_x(), params.problem.heads_k);
      sequence = Sequence::find<Config>(params.problem, work.sequence);
      key_head = work.head;
      key = work.tile * kN;
      tiles = tiles_of(Window(params.problem, sequence).queries_of(key, key + kN - 1), kM);
    }

    // Calls function(head, query, cursor) for each tile of queries that sees the keys.
    template <class Function>
    KM_DEVICE void for_each_tile(int group, Function function) const {
      hopper::Cursor<kStages> at;
      KM_NO_UNROLL
      for (int head = key_head * group; head < (key_head + 1) * group; ++head) {
        KM_NO_UNROLL
        for (int query = tiles.begin * kM; query < tiles.end * kM; query += kM, at.advance())
          function(head, query, at);
      }
    }
  };

  KM_DEVICE static void produce(const Params& params, Shared& shared) {
    const attention::Problem& problem = params.problem;
    const Job job(params);
    if (lane_id() == 0 && job.tiles.begin < job.tiles.end) {
      const hopper::Coordinates box = key_box(problem, job.sequence, job.key_head, job.key);
      shared.keys_loaded.arrive_expecting(2 * sizeof(KeyTile));
      shared.k.load(params.k_map, box, shared.keys_loaded);
      shared.v.load(params.v_map, box, shared.keys_loaded);
    }
    job.for_each_tile(problem.group, [&](int head, int query, hopper::Cursor<kStages> at) {
      shared.ring.wait_until_free(at);
      hopper::Barrier& full = shared.ring.full[at.stage];
      if (lane_id() == 0) {
        const hopper::Coordinates box = query_box(problem, job.sequence, head, query);
        full.arrive_expecting(2 * sizeof(QueryTile));
        shared.q[at.stage].load(params.q_map, box, full);
        shared.d_o[at.stage].load(params.d_o_map, box, full);
      }
      float lse[kM / kWaveSize], d[kM / kWaveSize];
      KM_UNROLL
      for (int i = 0; i < kM / kWaveSize; ++i) {
        const int row = query + i * kWaveSize + lane_id();
        const bool exists = row < job.sequence.queries;
        lse[i] = exists
                     ? load_float(job.sequence.template of_query<typename Roles::lse>(problem.lse, head, row))
                     : infinity();
        d[i] =
            exists ? load_float(job.sequence.template of_query<typename Roles::d>(params.d, head, row)) : 0;
      }
      KM_UNROLL
      for (int i = 0; i < kM / kWaveSize; ++i) {
        shared.statistics[at.stage].lse[i * kWaveSize + lane_id()] =
            lse[i] == -infinity() ? infinity() : lse[i] * kLog2E;
        shared.statistics[at.stage].d[i * kWaveSize + lane_id()] = d[i];
      }
      full.arrive();
    });
  }

  // Calls function(slot, value) with the value of each slot's column.
  template <class Function>
  KM_DEVICE static void with_columns(const float* values, Function function) {
    KM_UNROLL
    for (int first = 0; first < S::kSize; first += 4) {
      const auto pair = load<2>(values + S::lane_col(lane_id()) + S::slot_col(first));
      KM_UNROLL
      for (int i = 0; i < 4; ++i) function(first + i, pair[i % 2]);
    }
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    using namespace attention;
    using namespace hopper;
    const Problem& problem = params.problem;
    const Job job(params);
    const Window window(problem, job.sequence);
    const int own_row = group * 64 + warp_row(), key = job.key + own_row;
    const int dq_row = kM == 64 ? 0 : group * 64, dq_col = kM == 64 ? group * 64 : 0;
    const float to_log2 = problem.scale * kLog2E;
    DqStaging& staging = shared.dq[warp_id() - 4];
    Accumulator<kDim> dk{}, dv{};
    int ds_stage = 0;
    if (job.tiles.begin < job.tiles.end) shared.keys_loaded.wait(0);

    job.for_each_tile(problem.group, [&](int head, int query, Cursor<kStages> at) {
      const auto q = shared.q[at.stage].view(), d_o = shared.d_o[at.stage].view();
      const Statistics& statistics = shared.statistics[at.stage];
      Accumulator<kM> p, ds;
      shared.ring.wait(at);
      start_product<kDim>(p, shared.k.view().from(group * 64, 0), q, false);
      start_product<kDim>(ds, shared.v.view().from(group * 64, 0), d_o, false);

      finish_product<1>(p);
      with_columns(statistics.lse, [&](int i, float lse) { p[i] = p[i] * to_log2 - lse; });
      if (window.cuts(query, kM, key, 16)) {
        hide_outside<Config::mask>(p, -infinity(), [&](int number) {
          const int own_key = key + S::lane_row(lane_id()) + S::numbered_row(number);
          const Range seers = window.queries_of(own_key, own_key);
          return Range{seers.begin - query, seers.end - query};
        });
      }
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) p[i] = exp2(p[i]);
      Operand<T, S> p_operand;
      const auto start_dv = [&] {
        p_operand = round_to<T>(p);
        start_product(dv, p_operand, d_o.transposed(), true);
      };
      if constexpr (kEarlyDv) start_dv();

      finish_product<kEarlyDv>(ds);
      with_columns(statistics.d, [&](int i, float d) { ds[i] = p[i] * (ds[i] - d); });
      Operand<T, S> ds_operand = round_to<T>(ds);
      if constexpr (!kEarlyDv) start_dv();
      shared.ds[ds_stage].store(own_row, ds_operand);
      publish_shared_writes();
      named_barrier<kGroups * kGroupThreads>(1);

      Accumulator<64> dq;
      start_product<kN>(dq, shared.ds[ds_stage].view().transposed().from(dq_row, 0),
                        shared.k.view().transposed().from(dq_col, 0), false);
      start_product(dk, ds_operand, q.transposed(), true);
      finish_product<1>(dq);
      Coordinates box = query_box(problem, job.sequence, head, query + dq_row + warp_row());
      box.col = dq_col;
      staging.add(params.dq_sums_map, box, dq);
      finish_product<0>(dk);
      pin(dv);
      shared.ring.release(at);
      ds_stage ^= 1;
    });

    dk.scale(problem.scale);
    const Sequence slot = job.sequence.whole_slot();
    write_rows<Config::pad_hdim_q>(
        slot.by_key<typename Roles::dk>(params.dk, job.key_head, problem.hdim_q).below(key), dk);
    write_rows<Config::pad_hdim_v>(
        slot.by_key<typename Roles::dv>(params.dv, job.key_head, problem.hdim_v).below(key), dv);
    staging.drain();
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      shared.ring.init(4 * kGroups, 1 + kWaveSize);
      shared.keys_loaded.init(1);
      hopper::publish_barriers();
    }
    block_barrier();
    hopper::specialise<kGroups, 40>([&] { produce(params, shared); },
                                    [&](int group) { consume(params, shared, group); });
  }
};

}  // namespace km::fmha_bwd
