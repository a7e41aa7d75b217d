// Flash attention forward for CDNA. Eight waves form two groups, so that each SIMD has one wave of each.
// The second group runs one barrier behind: while one multiplies, the other does its softmax and moves a
// later tile into LDS.
#pragma once

#include "common/score.h"
#include "common/softmax.h"
#include "common/work.h"
#include "forward/buffered_keys.h"
#include "forward/finish.h"
#include "forward/params.h"
#include "kernelmill/core/block_order.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/cdna/read_ahead.h"
#include "kernelmill/warp/cdna/row_registers.h"

namespace km::fmha_fwd {

template <class Config>
struct Kernel {
  using Params = fmha_fwd::Params;
  using Roles = typename Config::dtype;
  using T = typename Roles::gemm;
  static_assert(kSame<typename Roles::acc, fp32>, "the acc role must be fp32");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kDim = Config::hdim;
  static constexpr int kValueDim = attention::kValueDim<Config>;
  // Tiles are a power of two wide.
  static constexpr int kKeyCols = ceil_to_power_of_two(kDim), kValueCols = ceil_to_power_of_two(kValueDim);
  static constexpr int kWarps = 8, kWarpRows = kM / kWarps;
  static constexpr int kThreads = kWarps * kWaveSize, kBlocksPerCu = 1;

  using QK = WarpProduct<typename Config::warp_gemm, kWarpRows, kN>;
  using PV = WarpProduct<typename Config::warp_gemm, kWarpRows, kValueDim>;
  using KReads = cdna::ReadAhead<QK, kDim>;
  using VReads = cdna::ReadAhead<PV, kN>;
  using S = typename QK::C;

  // What one turn at the matrix unit reads: a tile's V, and the next tile's K.
  struct Stage {
    cdna::ColumnTile<T, kN, kValueCols> v;
    cdna::SwizzledTile<T, kN, kKeyCols> next_k;
  };

  struct Shared {
    Stage stages[2];
  };

  KM_DEVICE static void change_turns() {
    cdna::scheduling_barrier();
    block_barrier();
    cdna::scheduling_barrier();
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    const bool equally_long = Config::mode::batch && !Config::mask && !problem.real_seqlen_k;
    const u32 block = equally_long ? block_in_die_order(params.order.tiles * params.order.heads) : block_x();
    const Work work = find_query_tile<Config>(problem, params.order, block, kM);
    const Sequence sequence = Sequence::find<Config>(problem, work.sequence);
    const int query = work.tile * kM;
    if (Config::mode::group && query >= sequence.queries) return;

    const Window<Config> window(problem, sequence);
    const Range keys = window.keys_of(query, min(query + kM, sequence.queries) - 1);
    const int key_head = u32(work.head) / problem.group, warp_query = query + warp_id() * kWarpRows;
    const ScoreFunction<Config, S, !kOnlyScales<Config>> score(problem, sequence, work.head, warp_query);

    Tile<typename PV::C> output{};
    OnlineSoftmax<T, S, !kOnlyScales<Config>> softmax(problem.scale, sequence.keys);
    if (keys.begin < keys.end) {
      const auto head_of = [&](const Tensor<4>& tensor, int cols) {
        return keys_of<Config, T>(problem, params.paging, sequence, tensor, key_head, cols);
      };
      BufferedKeys<Config, kKeyCols, kThreads> k_loader(head_of(problem.k, problem.hdim_q), keys);
      BufferedKeys<Config, kValueCols, kThreads, true> v_loader(head_of(problem.v, problem.hdim_v), keys);
      const auto fetch_stage = [&]() KM_INLINE {
        v_loader.fetch_next();
        k_loader.fetch_next();
      };
      const auto fill = [&](Stage& stage) KM_INLINE {
        v_loader.deliver(stage.v);
        k_loader.deliver(stage.next_k);
        fetch_stage();
      };

      k_loader.fetch_next();
      const auto own_q = cdna::load_rows<typename QK::template A<kDim>>(
          sequence.by_query<T>(problem.q, work.head, problem.hdim_q).below(warp_query));
      k_loader.deliver(shared.stages[1].next_k);
      fetch_stage();
      cdna::compute_now(own_q);
      block_barrier();

      // A stage is filled in the turn before the leading group reads it. The other group is then at the
      // softmax of the tile before.
      const bool trails = warp_id() >= kWarps / 2;
      if (trails) {
        fill(shared.stages[0]);
        change_turns();
      }
      Tile<S> scores{};
      QK::template accumulate<kDim>(scores, own_q, shared.stages[1].next_k.view());
      change_turns();

      u32 stage = 0;
      KM_NO_UNROLL
      for (int key = keys.begin & -kPieceKeys<Config>; key < keys.end; key += kN, stage ^= 1) {
        fill(shared.stages[stage ^ trails]);
        score(scores, key);
        softmax.update(scores, output);
        const auto weights = to_operand<T, typename PV::template A<kN>>(scores);
        cdna::compute_now(weights);
        cdna::compute_now(softmax);
        change_turns();

        // The last tile's next scores go unused: a branch around them would cost every tile more.
        cdna::set_priority<1>();
        const auto v_columns = shared.stages[stage].v.columns();
        const auto next_k = shared.stages[stage].next_k.view();
        typename KReads::Batch first_k;
        VReads::accumulate(output, weights, v_columns, VReads::read(v_columns),
                           [&] { first_k = KReads::read(next_k); });
        scores = {};
        KReads::accumulate(scores, own_q, next_k, first_k, [] {});
        cdna::set_priority<0>();
        change_turns();
      }
      if (!trails) change_turns();
    }

    finish_rows<Config, S>(problem, sequence, work.head, score.rows, softmax, output);
    cdna::store_rows<kValueDim>(
        sequence.by_query<typename Roles::o>(problem.o, work.head, problem.hdim_v).below(warp_query), output);
  }
};

}  // namespace km::fmha_fwd
