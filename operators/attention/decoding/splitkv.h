// Attention for few queries and many keys, by the products of single warps. The warps share out a tile's rows
// first, then its keys, then the columns of V. Those with different keys merge at the end of a job.
#pragma once

#include "common/score.h"
#include "common/softmax.h"
#include "decoding/jobs.h"
#include "decoding/packed_heads.h"
#include "decoding/partial.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/tile_copy.h"
#include "kernelmill/warp/product.h"

namespace km::fmha_fwd {

// A warp's part of a tile.
template <class Config>
struct WarpPart {
  using QKGemm = typename Config::warp_gemm_qk;
  using PVGemm = typename Config::warp_gemm_pv;
  static constexpr int kRows = QKGemm::C::kRows, kRowWarps = Config::tile::m / kRows;
  static constexpr int kKeyWarps =
      min(Config::warps / kRowWarps, Config::tile::n / max(QKGemm::C::kCols, PVGemm::A::kCols));
  static constexpr int kColWarps = Config::warps / kRowWarps / kKeyWarps;
  static constexpr int kValueDim = attention::kValueDim<Config>;
  static constexpr int kKeys = Config::tile::n / kKeyWarps, kCols = kValueDim / kColWarps;
  // Tiles that threads copy are a power of two wide.
  static constexpr int kKeyCols = ceil_to_power_of_two(Config::hdim),
                       kValueCols = ceil_to_power_of_two(kValueDim);

  KM_DEVICE static int key_warp() { return u32(warp_id()) % kKeyWarps; }
  KM_DEVICE static int key() { return key_warp() * kKeys; }
  KM_DEVICE static int row() { return u32(warp_id()) / kKeyWarps % kRowWarps * kRows; }
  KM_DEVICE static int col() { return u32(warp_id()) / (kKeyWarps * kRowWarps) % kColWarps * kCols; }
};

// The two products, for keys and values that lie in shared memory in the type that is multiplied.
template <class Config>
struct PlainProducts {
  using Part = WarpPart<Config>;
  using Weight = typename Config::dtype::gemm;
  using QK = WarpProduct<typename Part::QKGemm, Part::kRows, Part::kKeys>;
  using PV = WarpProduct<typename Part::PVGemm, Part::kRows, Part::kCols, false, true>;
  using Scores = typename QK::C;
  using Weights = typename PV::template A<Part::kKeys>;
  using Output = typename PV::C;

  template <class View>
  KM_DEVICE static View hold_queries(View q) {
    return q;
  }

  template <class Queries, class Keys>
  KM_DEVICE static void score(Tile<Scores>& scores, Queries q, Keys k) {
    QK::template accumulate<Config::hdim>(scores, q, k);
  }

  template <class Values>
  KM_DEVICE static void weigh(Tile<Output>& output, const Operand<Weight, Weights>& weights, Values v) {
    PV::accumulate(output, weights, v.transposed());
  }
};

// Keys is the pipeline: stages in shared memory, and a loop that fills them.
template <class Config, class Keys>
struct SplitKv {
  using Params = typename Keys::Params;
  using Products = typename Keys::Products;
  using Roles = typename Config::dtype;
  using Part = WarpPart<Config>;
  using S = typename Products::Scores;

  static constexpr int kM = Config::tile::m;
  static constexpr int kThreads = Config::warps * kWaveSize, kBlocksPerCu = 1;
  static constexpr bool kScaledCache = sizeof(typename Roles::k) == 1;

  struct LoopTiles {
    typename Keys::Stage stages[Config::stages];
    SharedTile<typename Roles::gemm, kM, Part::kKeyCols> q;
    Handover<typename Products::Weight, typename Products::Weights, S> handover[Config::warps];
  };

  struct Result {
    SharedTile<float, kM, Part::kValueCols> o;
    attention::Mass masses[kM];
  };

  struct Shared : Keys::Signals {
    union {
      LoopTiles loop;
      Result results[Part::kKeyWarps];
    };
  };

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    Keys keys(params, shared);
    Jobs<Config> jobs(params);
    KM_NO_UNROLL
    for (Job job; jobs.next(job);) {
      attend(params, shared, keys, job);
      block_barrier();
      merge_warps(params, shared, job);
      keys.finish();
    }
  }

  // Leaves each warp's result in shared memory.
  KM_DEVICE static void attend(const Params& params, Shared& shared, Keys& keys, const Job& job) {
    using namespace attention;
    const Problem& problem = params.problem;
    LoopTiles& loop = shared.loop;
    // Q first: behind the stages' loads it would arrive last, and memory would idle meanwhile.
    const auto q =
        job.sequence.by_query<typename Roles::q>(problem.q, job.key_head * problem.group, problem.hdim_q);
    read_tile<Bounds<true, Config::pad_hdim_q, Config::unaligned>, kThreads>(
        loop.q, PackedHeads<typename Roles::q>::of(q, problem.q.strides[1], params.sharing.group)
                    .below(job.first_row));
    keys.start(loop.stages, job);

    const ScoreFunction<Config, S, true> score(
        problem, job.sequence, [&](int row) { return job.query_of(params.sharing, Part::row() + row); },
        [&](int row) { return job.head_of(params.sharing, Part::row() + row); });
    const float key_scale = scale_of(params.k_scale, job), value_scale = scale_of(params.v_scale, job);
    Tile<typename Products::Output> output{};
    OnlineSoftmax<typename Products::Weight, S, true> softmax(problem.scale, job.sequence.keys);
    keys.wait_for_queries();
    const auto queries = Products::hold_queries(loop.q.view().from(Part::row(), 0));
    keys.for_each_tile(loop.stages, job, [&](int key, auto k, auto v, auto bias) {
      Tile<S> scores{};
      Products::score(scores, queries, k);
      if constexpr (kScaledCache) scores.scale(key_scale);
      score(scores, key, bias);
      softmax.update(scores, output);
      Products::weigh(output, loop.handover[warp_id()](scores), v);
    });

    const auto masses = softmax.finish(output, value_scale);
    const auto own_rows = for_own_rows<S>([](int row) { return Part::row() + row; });
    Result& result = shared.results[Part::key_warp()];
    wait_for_tiles();
    store_tile<Part::kCols>(result.o.view().from(Part::row(), Part::col()), output);
    KM_UNROLL
    for (int number = 0; number < S::kRowsPerLane; ++number) {
      if (!(lane_id() & S::kLanesOfRow) && Part::col() == 0) result.masses[own_rows[number]] = masses[number];
    }
  }

  KM_DEVICE static float scale_of(const Tensor<1>& scales, const Job& job) {
    return kScaledCache && scales.data
               ? static_cast<const float*>(scales.data)[job.key_head * scales.strides[0]]
               : 1;
  }

  KM_DEVICE static void merge_warps(const Params& params, Shared& shared, const Job& job) {
    const attention::Problem& problem = params.problem;
    constexpr int kPartsPerRow = Part::kValueDim / Partial::kCols;
    KM_NO_UNROLL
    for (int part = thread_id(); part < job.rows * kPartsPerRow; part += kThreads) {
      const int row = part / kPartsPerRow, col = part % kPartsPerRow * Partial::kCols;
      const int head = job.head_of(params.sharing, row);
      const float* sink = job.first_part ? job.sequence.sink(problem, head) : nullptr;
      Partial merged = Partial::none();
      if (sink) merged.mass.add({*sink, 1});
      KM_UNROLL
      for (Result& result : shared.results)
        merged.add({result.masses[row], load<Partial::kCols>(result.o.at(row, col))});
      if (job.slot == Job::kWhole) {
        store_result<Roles>(problem, job.sequence, head, job.query_of(params.sharing, row), col, merged);
      } else if (col < params.partials.pitch) {
        const PartialRow partial = PartialRow::at(params.partials, job.slot, row);
        store(partial.values + col, merged.values);
        if (col == 0) *partial.mass = merged.mass;
      }
    }
  }
};

}  // namespace km::fmha_fwd
