// Split-KV for tall tiles on Hopper: the forward's wgmma loop, on packed heads and the jobs of jobs.h.
#pragma once

#include "decoding/jobs.h"
#include "decoding/packed_heads.h"
#include "decoding/partial.h"
#include "forward/key_loaders.h"
#include "kernelmill/core/kernel.h"

namespace km::fmha_fwd {

template <class Config>
struct SplitKvByWarpgroups {
  using Params = TallTmaParams;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  using Loaders = KeyLoaders<Config>;
  using Warpgroup = Consumer<Config>;
  using S = typename Warpgroup::S;
  using Output = typename Warpgroup::Output;

  static constexpr int kM = Config::tile::m, kDim = Config::hdim, kGroups = kM / 64;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;

  struct Shared {
    attention::HeadTile<T, kM, kDim> q;
    KeyStream<Config> stream;
    Loaders loaders;
    hopper::Ring<2> job_ring;
    Job jobs[2];  // one without rows says that the work is done
  };

  KM_DEVICE static void find_jobs(const Params& params, Shared& shared) {
    Jobs<Config> jobs(params);
    hopper::Cursor<1> order_at;
    for (hopper::Cursor<2> at;; at.advance(), order_at.advance()) {
      Job job;
      const bool found = jobs.next(job);
      if (!found) job.rows = 0;
      shared.job_ring.wait_until_free(at);
      if (lane_id() == 0) shared.jobs[at.stage] = job;
      shared.job_ring.fill(at);
      if (!found) break;
      const auto boxes = KeyBoxes<Config>::of(params.problem, job.sequence, job.key_head);
      if (lane_id() == 0) shared.loaders.give(order_at, {boxes, job.tiles, job.evict_first});
      wave_barrier();
    }
    if (lane_id() == 0) shared.loaders.stop(order_at);
  }

  template <class Element>
  KM_DEVICE static PackedHeads<Element> rows_of(const Params& params, const Job& job, const Tensor<4>& tensor,
                                                int cols) {
    const auto first_head = job.sequence.by_query<Element>(tensor, job.key_head * params.problem.group, cols);
    return PackedHeads<Element>::of(first_head, tensor.strides[1], params.sharing.group).below(job.first_row);
  }

  // No box fits packed heads whose number does not divide the tile, so each warp copies its own rows.
  KM_DEVICE static void read_queries(const Params& params, Shared& shared, const Job& job, int group,
                                     int first_row) {
    const PackedHeads<T> q = rows_of<T>(params, job, params.problem.q, params.problem.hdim_q);
    const auto meet = [&] { hopper::named_barrier<hopper::kGroupThreads>(1 + kGroups + group); };
    meet();
    KM_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = first_row + half * 8 + lane_id() / 4;
      const T* source = q.row(row < job.rows ? row : 0);
      KM_UNROLL
      for (int i = 0; i < kDim; i += 32) {
        const int col = i + lane_id() % 4 * 8;
        copy_async(shared.q.at(row, col), source + col, row < job.rows && col < q.cols);
      }
    }
    commit_copies();
    wait_copies<0>();
    hopper::publish_shared_writes();
    meet();
  }

  KM_DEVICE static void finish(const Params& params, const Job& job, int first_row,
                               typename Warpgroup::Softmax& softmax, Output& output) {
    const attention::Problem& problem = params.problem;
    const auto rows = for_own_rows<S>([&](int row) { return first_row + row; });
    auto masses = softmax.finish(output);
    if (job.first_part && job.sequence.sink(problem, 0)) {
      typename Output::Rows shares;
      KM_UNROLL
      for (int i = 0; i < S::kRowsPerLane; ++i)
        shares[i] =
            masses[i].add({*job.sequence.sink(problem, job.head_of(params.sharing, rows[i])), 1}).earlier;
      output.scale_rows(shares);
    }
    const bool leads_row = !(lane_id() & S::kLanesOfRow);
    if (job.slot == Job::kWhole) {
      hopper::write_rows<true>(rows_of<T>(params, job, problem.o, problem.hdim_v).below(first_row), output);
      KM_UNROLL
      for (int i = 0; i < S::kRowsPerLane; ++i) {
        if (leads_row && rows[i] < job.rows)
          store_lse<Roles>(problem, job.sequence, job.head_of(params.sharing, rows[i]),
                           job.query_of(params.sharing, rows[i]), masses[i]);
      }
      return;
    }
    KM_UNROLL
    for (int i = 0; i < S::kRowsPerLane; ++i) {
      const PartialRow partial = PartialRow::at(params.partials, job.slot, rows[i]);
      if (leads_row && rows[i] < job.rows) *partial.mass = masses[i];
      store_row(partial.values, rows[i] < job.rows ? problem.hdim_v : 0, output, i);
    }
  }

  // Neighbouring lanes trade pairs of columns, so that each stores 16 bytes.
  KM_DEVICE static void store_row(float* destination, int cols, const Output& output, int number) {
    using L = typename Output::Layout;
    const bool odd = lane_id() % 2;
    const int own_col = odd * 8 + lane_id() % 4 / 2 * 4;
    KM_UNROLL
    for (int col = 0; col < L::kCols; col += 16) {
      const float* low = &output[L::slot_at(L::numbered_row(number), col)];
      const float* high = &output[L::slot_at(L::numbered_row(number), col + 8)];
      float run[4];
      KM_UNROLL
      for (int i = 0; i < 2; ++i) {
        const float received = shuffle_xor(odd ? low[i] : high[i], 1);
        run[i] = odd ? received : low[i];
        run[i + 2] = odd ? high[i] : received;
      }
      if (col + own_col < cols) store(destination + col + own_col, pack<float, 4>(run));
    }
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    const attention::Problem& problem = params.problem;
    Warpgroup warpgroup(shared.stream, group);
    const int row = warpgroup.row();
    for (hopper::Cursor<2> at;; at.advance()) {
      shared.job_ring.wait(at);
      const Job& job = shared.jobs[at.stage];
      if (job.rows == 0) return warpgroup.end();
      read_queries(params, shared, job, group, row);
      const typename Warpgroup::Score score(
          problem, job.sequence, [&](int own) { return job.query_of(params.sharing, row + own); },
          [&](int own) { return job.head_of(params.sharing, row + own); });
      typename Warpgroup::Softmax softmax(problem.scale, job.sequence.keys);
      Output output{};
      warpgroup.attend(
          shared.q.view().from(group * 64, 0), job.tiles, score, softmax, output, [] {}, [](auto&, int) {});
      finish(params, job, row, softmax, output);
      shared.job_ring.release(at);
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.keys.k.by_tile);
      hopper::prefetch_map(&params.keys.v.by_tile);
      shared.stream.init();
      shared.loaders.init();
      shared.job_ring.init(4 * kGroups);
      hopper::publish_barriers();
    }
    block_barrier();
    hopper::specialise<kGroups, 56, Loaders::kWarps>(
        [&] {
          if (hopper::uniform(warp_id()) == 0) return find_jobs(params, shared);
          shared.loaders.run(shared.stream, params.keys, params.paging);
        },
        [&](int group) { consume(params, shared, group); });
  }
};

template <class Config>
using TallKernel = SplitKvByWarpgroups<WithEveryCheck<Config>>;

}  // namespace km::fmha_fwd
