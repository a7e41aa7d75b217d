// Flash attention forward for every target. A block takes tile.m queries of one head, each warp
// its own rows, and walks over the keys; K arrives while P·V runs, and V while Q·Kᵀ does.
#pragma once

#include "common/dropout.h"
#include "common/score.h"
#include "common/softmax.h"
#include "common/work.h"
#include "forward/finish.h"
#include "forward/pages.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/staged_tile.h"
#include "kernelmill/core/tile_copy.h"
#include "kernelmill/warp/product.h"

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
  static constexpr bool kPadsKeyCols = Config::pad_hdim_q || kKeyCols != kDim;
  static constexpr bool kPadsValueCols = Config::pad_hdim_v || kValueCols != kValueDim;
  static constexpr int kWarpRows = kM / Config::warps;
  static constexpr int kThreads = Config::warps * kWaveSize, kBlocksPerCu = Config::blocks_per_cu;
  static constexpr bool kVByRows = Config::v_layout::row, kQInRegisters = Config::q_in::registers;
  // Whether the next tiles can wait in registers. On RDNA, a wide output leaves no room for them.
  static constexpr bool kFetchesEarly = kMatrixUnit != MatrixUnit::wmma || kValueDim <= 128;
  static constexpr bool kPrescaled = !attention::kOnlyScales<Config> || Config::unaligned;

  using QK = WarpProduct<typename Config::warp_gemm, kWarpRows, kN>;
  using PV = WarpProduct<typename Config::warp_gemm, kWarpRows, kValueDim, false, kVByRows>;
  using S = typename QK::C;
  using Softmax = attention::OnlineSoftmax<T, S, kPrescaled>;
  using Output = Tile<typename PV::C>;
  // On NVIDIA, 32 rows with a mask and bounds to check leave a warp no spare registers. It then works out its
  // rows' windows for each tile that needs them, and its place again after the loop.
  static constexpr bool kChecksBounds =
      Config::pad_seqlen_q || Config::pad_seqlen_k || kPadsKeyCols || kPadsValueCols;
  static constexpr bool kShortOfRegisters =
      kIsNvidia && kWarpRows == 32 && Config::mask && (Config::mode::group || (kDim > 64 && kChecksBounds));

  using QBounds = Bounds<Config::pad_seqlen_q, kPadsKeyCols, Config::unaligned>;
  using KBounds = Bounds<Config::pad_seqlen_k, kPadsKeyCols, Config::unaligned>;
  using VBounds = Bounds<Config::pad_seqlen_k, kPadsValueCols, Config::unaligned>;
  using OBounds = Bounds<Config::pad_seqlen_q, kPadsValueCols, Config::unaligned>;
  using BiasBounds = Bounds<Config::pad_seqlen_q, Config::pad_seqlen_k, true>;

  using QTile = StagedTile<T, kM, kKeyCols>;
  using KTile = StagedTile<T, kN, kKeyCols>;
  using VTile = If<kVByRows, StagedTile<T, kN, kValueCols>, StagedTile<T, kValueCols, kN>>;
  // On CDNA, spare bytes would keep a second block out of LDS.
  using OTile = If<kIsNvidia, SharedTile<typename Roles::o, kM, kValueCols>,
                   StagedTile<typename Roles::o, kM, kValueCols>>;
  using BiasTile = SharedTile<typename Roles::bias, kM, kN>;

  struct LoopTiles {
    KTile k;
    VTile v;
    If<kQInRegisters, Nothing, QTile> q;
    If<Config::bias::elementwise, BiasTile, Nothing> bias;
    Handover<T, typename PV::template A<kN>, S> handover[Config::warps];
  };

  union Shared {
    If<kQInRegisters, QTile, Nothing> q;
    LoopTiles loop;
    OTile o;
  };

  // V's tile with a row for each key.
  KM_DEVICE static auto values_of(LoopTiles& loop) {
    if constexpr (kVByRows) {
      return loop.v.view();
    } else {
      return loop.v.view().transposed();
    }
  }

  // Returns the warp's rows of Q, as registers or as a view.
  KM_DEVICE static auto read_queries(Shared& shared, const Matrix<typename Roles::q>& q, int warp_row) {
    if constexpr (kQInRegisters) {
      read_tile<QBounds, kThreads>(shared.q, q);
      wait_for_tiles();
      const auto rows = load_tile<typename QK::template A<kDim>>(shared.q.view().from(warp_row, 0));
      block_barrier();
      return rows;
    } else {
      read_tile<QBounds, kThreads>(shared.loop.q, q);
      return shared.loop.q.view().from(warp_row, 0);
    }
  }

  // A block's tile of queries.
  struct Place {
    attention::Work work;
    attention::Sequence sequence;
    int query;

    KM_DEVICE Place(const Params& params, u32 block)
        : work(attention::find_query_tile<Config>(params.problem, params.order, block, kM)),
          sequence(attention::Sequence::find<Config>(params.problem, work.sequence)),
          query(work.tile * kM) {}
  };

  KM_DEVICE static void write_results(const Params& params, Shared& shared, const Place& place, int warp_row,
                                      const attention::Dropout& dropout, Softmax& softmax, Output& output) {
    const attention::Problem& problem = params.problem;
    const auto& [work, sequence, query] = place;
    const auto queries = for_own_rows<S>([&](int row) { return place.query + warp_row + row; });
    finish_rows<Config, S>(problem, sequence, work.head, queries, softmax, output);
    wait_for_tiles();
    store_tile<kValueDim>(shared.o.view().from(warp_row, 0), output);
    block_barrier();
    write_tile<OBounds, kThreads>(
        sequence.template by_query<typename Roles::o>(problem.o, work.head, problem.hdim_v).below(query),
        shared.o);
    if (Config::dropout::stored && problem.randval.data)
      dropout.store_bytes<kThreads>(problem, sequence, work.head, query, kM);
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    using namespace attention;
    const Problem& problem = params.problem;
    const Place place(params, block_x());
    const Work work = place.work;
    const Sequence sequence = place.sequence;
    const int query = place.query;
    if (Config::mode::group && query >= sequence.queries) return;

    const Window<Config> window(problem, sequence);
    const Range tiles = tiles_of(window.keys_of(query, min(query + kM, sequence.queries) - 1), kN);
    const int key_head = u32(work.head) / problem.group, warp_row = same_in_wave(warp_id()) * kWarpRows;
    auto k = keys_of<Config, typename Roles::k>(problem, params.paging, sequence, problem.k, key_head,
                                                problem.hdim_q);
    auto v = keys_of<Config, typename Roles::v>(problem, params.paging, sequence, problem.v, key_head,
                                                problem.hdim_v);
    const auto bias = sequence.by_score<typename Roles::bias>(problem.bias, work.head).below(query);
    ScoreFunction<Config, S, kPrescaled> score(problem, sequence, work.head, query + warp_row);
    const Dropout dropout(problem, work.sequence, work.head);
    LoopTiles& loop = shared.loop;

    using VTileBounds = If<kVByRows, VBounds, typename VBounds::Transposed>;
    TileLoader<KTile, decltype(k), KBounds, kThreads, kFetchesEarly> k_loader;
    TileLoader<VTile, decltype(v), VTileBounds, kThreads, kFetchesEarly> v_loader;
    const auto fetch_v = [&](int key) {
      if constexpr (kVByRows) {
        v_loader.fetch(v.below(key));
      } else {
        v_loader.fetch(v.below(key).transposed());
      }
    };
    const auto q = read_queries(
        shared, sequence.by_query<typename Roles::q>(problem.q, work.head, problem.hdim_q).below(query),
        warp_row);
    if (tiles.begin < tiles.end) {
      k_loader.fetch(k.below(tiles.begin * kN));
      fetch_v(tiles.begin * kN);
      k_loader.deliver(loop.k);
    }

    Output output{};
    Softmax softmax(problem.scale, sequence.keys);
    KM_NO_UNROLL
    for (int key = tiles.begin * kN; key < tiles.end * kN; key += kN) {
      const bool has_next = key + kN < tiles.end * kN;
      wait_for_tiles();
      v_loader.deliver(loop.v);
      if constexpr (Config::bias::elementwise) {
        if (stages_bias<Config>(problem)) read_tile<BiasBounds, kThreads>(loop.bias, bias.right_of(key));
      }
      if (has_next) k_loader.fetch(k.below(key + kN));
      Tile<S> scores{};
      QK::template accumulate<kDim>(scores, q, loop.k.view());

      wait_for_tiles();
      if (window.holds_unseen(key, kN)) {
        window.template clear_unseen<kThreads, kN, kValueCols>(values_of(loop), key);
        block_barrier();
      }
      if (has_next) {
        k_loader.deliver(loop.k);
        fetch_v(key + kN);
      }
      if constexpr (kShortOfRegisters) {
        const int first = compute_from_here(query + warp_row);
        score.rows = for_own_rows<S>([&](int row) { return first + row; });
      }
      score(scores, key, bias_view(loop.bias, warp_row, 0));
      softmax.update(scores, output);
      if constexpr (!Config::dropout::none) dropout.drop(scores, query + warp_row, key);
      PV::accumulate(output, loop.handover[warp_id()](scores), values_of(loop).transposed());
    }

    write_results(params, shared, kShortOfRegisters ? Place(params, compute_from_here(block_x())) : place,
                  warp_row, dropout, softmax, output);
  }
};

}  // namespace km::fmha_fwd
