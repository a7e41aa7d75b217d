// Flash attention forward for CDNA 3 and 4. Eight waves form two groups, so that each SIMD has one
// wave of each. The second group runs one barrier behind: while one multiplies, the other does its
// softmax and starts the loads for a later tile.
#pragma once

#include "common/score.h"
#include "common/softmax.h"
#include "common/work.h"
#include "forward/finish.h"
#include "forward/params.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/cdna/direct_tile.h"
#include "kernelmill/warp/product.h"

namespace km::fmha_fwd {

template <class Config>
struct Kernel {
  using Params = fmha_fwd::Params;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  static_assert(kSame<typename Roles::acc, fp32>, "the acc role must be fp32");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static constexpr int kWarps = 8, kWarpRows = kM / kWarps;
  static constexpr int kThreads = kWarps * kWaveSize, kBlocksPerCu = 1;
  // Each group reads a stage, and the third is being filled.
  static constexpr int kStages = 3;
  static constexpr int kReadsPerTurn = 2 * kN * kDim * sizeof(T) / (16 * kWaveSize);

  using QK = WarpProduct<typename Config::warp_gemm, kWarpRows, kN>;
  using PV = WarpProduct<typename Config::warp_gemm, kWarpRows, kDim, false, true>;
  using S = typename QK::C;
  static_assert(S::kRowsPerLane == 1, "each lane must hold one query");

  // What one turn at the matrix unit reads: a tile's V, and the next tile's K.
  struct Stage {
    cdna::DirectTile<T, kN, kDim> v, next_k;
  };

  struct Shared {
    Stage stages[kStages];
  };

  // Shows a lane its own row of a matrix in global memory, whichever row it asks for.
  template <class Element>
  using OwnRow = SharedView<Element, 0, 1>;

  KM_DEVICE static void change_turns() {
    cdna::scheduling_barrier();
    block_barrier();
    cdna::scheduling_barrier();
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    const Work work = find_query_tile<Config>(problem, params.order, block_x(), kM);
    const Sequence sequence = Sequence::find<Config>(problem, work.sequence);
    const int query = work.tile * kM;
    if (Config::mode::group && query >= sequence.queries) return;

    const Window<Config> window(problem, sequence);
    const Range tiles = tiles_of(window.keys_of(query, min(query + kM, sequence.queries) - 1), kN);
    const int key_head = u32(work.head) / problem.group, warp_query = query + warp_id() * kWarpRows;
    const ScoreFunction<Config, S, false> score(problem, sequence, work.head, warp_query);
    const auto& queries = score.rows;
    const Matrix<T> q = sequence.by_query<T>(problem.q, work.head, kDim);
    const Matrix<T> k = sequence.by_key<T>(problem.k, key_head, kDim);
    const Matrix<T> v = sequence.by_key<T>(problem.v, key_head, kDim).at_most(window.seen().end, kDim);
    const auto start_loading = [&](Stage& stage, int key) KM_INLINE {
      stage.v.template start_loading<kWarps>(v, key);
      stage.next_k.template start_loading<kWarps>(k, key + kN);
    };

    Tile<typename PV::C> output{};
    OnlineSoftmax<T, S, false> softmax(problem.scale, sequence.keys);
    if (tiles.begin < tiles.end) {
      const int first_key = tiles.begin * kN, end_key = tiles.end * kN;
      auto& first_k = shared.stages[kStages - 1].next_k;
      first_k.template start_loading<kWarps>(k, first_key);
      start_loading(shared.stages[0], first_key);
      const auto own_q =
          load_tile<typename QK::template A<kDim>>(OwnRow<T>{q.row(min(queries[0], q.rows - 1))});
      cdna::compute_now(own_q);
      cdna::wait_direct_loads();
      block_barrier();

      const bool leads = warp_id() < kWarps / 2;
      if (!leads) change_turns();
      Tile<S> scores{};
      QK::accumulate(scores, own_q, first_k.view());
      change_turns();

      int stage = 0;
      KM_NO_UNROLL
      for (int key = first_key; key < end_key; key += kN) {
        const int next_stage = stage + 1 == kStages ? 0 : stage + 1;
        if (key + kN < end_key) start_loading(shared.stages[next_stage], key + kN);
        score(scores, key);
        softmax.update(scores, output);
        const auto weights = to_operand<T, typename PV::template A<kN>>(scores);
        cdna::compute_now(weights);
        cdna::compute_now(softmax);
        change_turns();

        // The last tile's next scores go unused: a branch around them would cost every tile more.
        cdna::set_priority<1>();
        scores = {};
        PV::accumulate(output, weights, shared.stages[stage].v.view().transposed());
        QK::accumulate(scores, own_q, shared.stages[stage].next_k.view());
        cdna::interleave_reads<kReadsPerTurn, 8>();
        cdna::set_priority<0>();
        cdna::wait_direct_loads();
        change_turns();
        stage = next_stage;
      }
      if (leads) change_turns();
    }

    finish_rows<Config, S>(problem, sequence, work.head, queries, softmax, output);
    const auto o = sequence.by_query<typename Roles::o>(problem.o, work.head, kDim);
    if (queries[0] < o.rows) store_tile(OwnRow<typename Roles::o>{o.row(queries[0])}, output);
  }
};

}  // namespace km::fmha_fwd
