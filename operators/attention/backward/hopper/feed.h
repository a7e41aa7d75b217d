// The producer warp of the backward's wgmma pipeline, and the shared memory that it fills.
#pragma once

#include "backward/hopper/dq_order.h"
#include "backward/hopper/lane_ring.h"
#include "common/hopper_tiles.h"

namespace km::fmha_bwd {

// Each 16 queries are ordered so that a lane's four lie together.
template <int Queries>
struct alignas(16) Statistics {
  float offsets[Queries];  // of the exponent
  float d[Queries];        // times its factor

  KM_DEVICE static int place(int query) { return (query & ~14) | (query & 6) << 1 | (query & 8) >> 2; }
};

template <class Config>
struct Feed {
  using Roles = typename Config::dtype;
  static constexpr int kM = Config::tile::m, kStages = Config::stages;
  using Cursor = hopper::Cursor<kStages>;

  template <int Rows, int Dim>
  using Tile = attention::HeadTile<typename Roles::gemm, Rows, Dim>;

  struct QueryStage : attention::BiasStage<Config> {
    Tile<kM, Config::hdim> q;
    Tile<kM, attention::kValueDim<Config>> d_o;
  };

  Tile<Config::tile::n, Config::hdim> k;
  Tile<Config::tile::n, attention::kValueDim<Config>> v;
  QueryStage stages[kStages];
  Statistics<kM> statistics[kStages];
  LaneRing<kStages> query_ring;
  LaneRing<1> key_ring;
  DqOrder<Config> order;
  u32 job_index;  // travels with the keys
  Factors<Config> job_factors;

  // Where a consumer stands in the rings.
  struct Cursors {
    hopper::Cursor<1> keys;
    Cursor queries;
  };

  KM_DEVICE void init() {
    query_ring.init(kConsumerWarps, 1 + kWaveSize);
    key_ring.init(kConsumerWarps + order.kWarps);
    if constexpr (Config::deterministic) order.init();
  }

  KM_DEVICE void produce(const TmaParams& params) {
    Cursor at;
    hopper::Cursor<1> key_at;
    const auto announce = [&](u32 index, Factors<Config> factors, int bytes) {
      key_ring.wait_until_free(key_at);
      key_at.advance();
      if (lane_id() != 0) return;
      job_index = index;
      if constexpr (kScalesGradients<Config>) job_factors = factors;
      key_ring.full[0].arrive_expecting(bytes);
    };
    u32 index = block_x();
    for (; Job<Config>::exists(params, index);
         index = grid_x() + hopper::uniform(lane_id() == 0 ? take_ticket(params.tickets) : 0)) {
      const Job<Config> job(params, index);
      if (!job.has_keys()) continue;
      const auto factors = Factors<Config>::find(params, job.sequence, job.key_head);
      if (!job.has_tiles()) announce(index, factors, 0);
      job.for_each_tile(params, [&](int head, int query, bool is_first) {
        load_queries(params, job.sequence, factors, head, query, job.key, at);
        at.advance();
        // The first queries need not wait for the previous job's keys to be free.
        if (!is_first) return;
        announce(index, factors, sizeof(k) + sizeof(v));
        if (lane_id() != 0) return;
        const attention::RowRun keys =
            attention::keys_from<Config>(params.problem, job.sequence, job.key_head, job.key);
        load_rows(k, params.k_maps, keys, key_ring.full[0]);
        load_rows(v, params.v_maps, keys, key_ring.full[0]);
      });
    }
    announce(index, {}, 0);
  }

  KM_DEVICE void load_queries(const TmaParams& params, const attention::Sequence& sequence,
                              Factors<Config> factors, int head, int query, int key, Cursor at) {
    float lse[kM / kWaveSize], d[kM / kWaveSize];
    KM_UNROLL
    for (int i = 0; i < kM / kWaveSize; ++i) {
      const int row = min(query + i * kWaveSize + lane_id(), sequence.queries - 1);
      lse[i] = load_float(sequence.of_query<typename Roles::lse>(params.problem.lse, head, row));
      d[i] = load_float(sequence.of_query<typename Roles::d>(params.d, head, row));
    }
    query_ring.wait_until_free(at);
    hopper::Barrier& full = query_ring.full[at.stage];
    if (lane_id() == 0) {
      const attention::RowRun rows = queries_from(sequence, head, query);
      QueryStage& stage = stages[at.stage];
      full.arrive_expecting(sizeof(stage));
      load_rows(stage.q, params.q_maps, rows, full);
      load_rows(stage.d_o, params.d_o_maps, rows, full);
      stage.load_bias(params.bias_maps, rows, key, full);
    }
    KM_UNROLL
    for (int i = 0; i < kM / kWaveSize; ++i) {
      const int place = i * kWaveSize + Statistics<kM>::place(lane_id());
      const bool exists = query + i * kWaveSize + lane_id() < sequence.queries;
      statistics[at.stage].offsets[place] = exists ? exponent_offset<Config>(lse[i]) : infinity();
      statistics[at.stage].d[place] = d[i] * factors.of_d();
    }
    full.arrive();
  }
};

}  // namespace km::fmha_bwd
