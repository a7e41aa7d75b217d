// Flash attention forward for Hopper. Blocks are persistent: a producer thread takes the next tile of
// queries and streams its keys and values, and each consumer warpgroup works on 64 of the queries.
// From a paged cache it only orders the keys and values, and two more warps load them.
#pragma once

#include "common/dropout.h"
#include "common/work.h"
#include "forward/finish.h"
#include "forward/key_loaders.h"
#include "kernelmill/core/kernel.h"

namespace km::fmha_fwd {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using T = typename Config::dtype::gemm;
  using Window = attention::Window<Config>;
  using Stream = KeyStream<Config>;
  using Loaders = KeyLoaders<Config>;
  using Warpgroup = Consumer<Config>;

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kGroups = kM / 64;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;

  // Travels with Q. A negative head says that the work is done.
  struct Job {
    attention::Sequence sequence;
    attention::Range tiles;
    int head, query;
  };

  struct Shared {
    attention::HeadTile<T, kM, Config::hdim> q;
    Stream stream;
    Loaders loaders;
    hopper::Ring<1> q_ring;
    Job jobs[2];  // by Q's phase, so that the next one need not wait in the producer's few registers
  };

  KM_DEVICE static void produce(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    hopper::Cursor<1> q_at;
    hopper::Cursor<Config::stages> k_at, v_at;
    Stream& stream = shared.stream;
    const auto load_queries = [&](const Job& job) {
      hopper::Barrier& loaded = shared.q_ring.acquire(q_at, sizeof(shared.q));
      load_rows(shared.q, params.q, queries_from(job.sequence, job.head, job.query), loaded);
      q_at.advance();
    };
    const auto load_keys = [&](const Job& job, const RowRun& keys) {
      auto& stage = stream.keys[k_at.stage];
      hopper::Barrier& loaded = stream.k_ring.acquire(k_at, sizeof(stage) - stage.spared_bytes(problem));
      load_rows(stage.k, params.keys.k, keys, loaded);
      // Only batch mode has a bias here, so a key's row is its column.
      stage.load_bias(params.bias, queries_from(job.sequence, job.head, job.query), keys.first, loaded);
      k_at.advance();
    };
    const u32 count = params.order.tiles * params.order.heads;
    const auto next = [&](u32 index) {
      if (params.tickets) return grid_x() + take_ticket(params.tickets);
      return index + 2 * (grid_x() - index % grid_x()) - 1;  // back and forth over the blocks
    };
    for (u32 index = block_x(); index < count; index = next(index)) {
      const Work work = find_query_tile<Config>(problem, params.order, index, kM);
      const Sequence sequence = Sequence::find<Config>(problem, work.sequence);
      const int query = work.tile * kM;
      if (Config::mode::group && query >= sequence.queries) continue;
      const Range tiles =
          tiles_of(Window(problem, sequence).keys_of(query, min(query + kM, sequence.queries) - 1), kN);
      Job& job = shared.jobs[q_at.phase];
      job = {sequence, tiles, work.head, query};
      const int key_head = u32(work.head) / problem.group;
      if constexpr (Config::paged) {
        shared.loaders.give(q_at, {KeyBoxes<Config>::of(problem, sequence, key_head), tiles});
        load_queries(job);
        shared.loaders.wait_until_free(q_at);  // a ticket taken early would be kept from an idle block
        continue;
      }
      RowRun keys = keys_from<Config>(problem, sequence, key_head, tiles.begin * kN);
      if (tiles.begin < tiles.end) load_keys(job, keys);
      load_queries(job);
      KM_NO_UNROLL
      for (int left = job.tiles.end - job.tiles.begin; left > 0; --left) {
        const RowRun current = keys;
        keys.first += kN;
        keys.skipped = 0;
        if (left > 1) load_keys(job, keys);
        load_rows(stream.v[v_at.stage], params.keys.v, current,
                  stream.v_ring.acquire(v_at, sizeof(stream.v[0])));
        v_at.advance();
      }
    }
    if constexpr (Config::paged) shared.loaders.stop(q_at);
    shared.q_ring.wait_until_free(q_at);
    shared.jobs[q_at.phase].head = -1;
    shared.q_ring.full[0].arrive();
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    using namespace attention;
    const Problem& problem = params.problem;
    Warpgroup warpgroup(shared.stream, group);
    const auto q = shared.q.view().from(group * 64, 0);
    for (hopper::Cursor<1> q_at;; q_at.advance()) {
      shared.q_ring.wait(q_at);
      const Job job = shared.jobs[q_at.phase];
      if (job.head < 0) return warpgroup.end();
      const int query = job.query + warpgroup.row();
      const typename Warpgroup::Score score(problem, job.sequence, job.head, query);
      typename Warpgroup::Softmax softmax(problem.scale, job.sequence.keys);
      typename Warpgroup::Output output{};
      warpgroup.attend(
          q, job.tiles, score, softmax, output, [&] { shared.q_ring.release(q_at); },
          [&](auto& weights, int key) KM_INLINE {
            if constexpr (!Config::dropout::none)
              Dropout(problem, job.sequence.index, job.head).drop(weights, query, key);
          });
      finish_rows<Config, typename Warpgroup::S>(problem, job.sequence, job.head, score.rows, softmax,
                                                 output);
      hopper::write_rows<Config::pad_hdim_v>(
          job.sequence.template by_query<typename Config::dtype::o>(problem.o, job.head, problem.hdim_v)
              .below(query),
          output);
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.q.by_tile);
      hopper::prefetch_map(&params.keys.k.by_tile);
      hopper::prefetch_map(&params.keys.v.by_tile);
      shared.q_ring.init(4 * kGroups);
      shared.stream.init();
      if constexpr (Config::paged) shared.loaders.init();
      hopper::publish_barriers();
    }
    block_barrier();
    hopper::specialise<kGroups, kGroups == 2 ? 40 : 32, Config::paged ? Loaders::kWarps : 1>(
        [&] {
          if constexpr (Config::paged) {
            if (hopper::uniform(warp_id()) > 0)
              return shared.loaders.run(shared.stream, params.keys, params.paging);
          }
          if (lane_id() == 0) produce(params, shared);
        },
        [&](int group) { consume(params, shared, group); });
  }
};

}  // namespace km::fmha_fwd
