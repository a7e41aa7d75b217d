// GEMM for every target. A block takes one tile of C and walks along K. Tiles of A and B arrive
// stages ahead in shared memory, and each warp's fragments one step ahead in registers.
#pragma once

#include "epilogue.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/product.h"
#include "split_k.h"
#include "streams.h"
#include "tile_order.h"

namespace km::gemm {

template <class Config>
struct Kernel {
  using Params = gemm::Params;
  using Roles = typename Config::dtype;
  static_assert(kSame<typename Roles::acc, SumOf<typename Roles::a>>,
                "the acc role must be fp32, or int32 for int8");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kK = Config::tile::k;
  static constexpr int kStages = Config::stages, kSplits = Config::split_k;
  static constexpr int kThreads = Config::warps * kWaveSize, kBlocksPerCu = 1;
  static constexpr bool kAStrided = Config::a_layout::col, kBStrided = Config::b_layout::row;

  using Block = BlockProduct<typename Config::warp_gemm, kM, kN, Config::warps, kAStrided, kBStrided>;
  using Warp = typename Block::Warp;
  using Sum = Tile<typename Block::C, typename Roles::acc>;
  static constexpr int kSteps = kK / Warp::kStep;
  static_assert(Block::kWarpsM * Block::kWarpsN == Config::warps, "every warp needs a share of the tile");
  static_assert(kSteps > 1 && kStages > 1, "fragments and tiles are both double-buffered");

  template <bool PadRows, bool PadCols>
  using Checks = Bounds<PadRows, PadCols, Config::unaligned>;
  using A = Side<typename Roles::a, kM, kK, kAStrided, Checks<Config::pad_m, Config::pad_k>, kThreads>;
  using B = Side<typename Roles::b, kN, kK, kBStrided, Checks<Config::pad_n, Config::pad_k>, kThreads>;

  struct Stage {
    typename A::Stored a;
    typename B::Stored b;
  };

  struct Result {
    SharedTile<typename Roles::c, kM, kN> c;
    StagedTerms<kM, kN> terms;
    int last;
  };

  union Shared {
    Stage stages[kStages];
    Result result;
  };

  struct Fragments {
    Operand<typename Roles::a, typename Warp::template A<Warp::kStep>> a;
    Operand<typename Roles::b, typename Warp::B> b;
  };

  KM_DEVICE static Fragments read_fragments(Stage& stage, int step) {
    const int k = step * Warp::kStep;
    return {load_tile<typename Warp::template A<Warp::kStep>>(A::view(stage.a).from(Block::row(), k)),
            load_tile<typename Warp::B>(B::view(stage.b).from(Block::col(), k))};
  }

  // The product over the streams' next tiles. Stages may still be read when this returns.
  KM_DEVICE static Sum multiply(Stage* stages, typename A::Stream a, typename B::Stream b, int tiles) {
    // Asynchronous copies are spread over the steps, so that none holds up the matrix unit.
    constexpr int kParts = A::kAsync ? kSteps - 1 : 1;
    const auto deliver = [&](int tile, Stage& stage, int part, int parts) KM_INLINE {
      a.deliver(stage.a, part, parts);
      b.deliver(stage.b, part, parts);
      if (part < parts - 1) return;
      a.advance(tile + 1 < tiles);
      b.advance(tile + 1 < tiles);
    };
    KM_NO_UNROLL
    for (int i = 0; i < kStages - 1; ++i) {
      if (i < tiles) deliver(i, stages[i], 0, 1);
      commit_copies();
    }
    wait_copies<kStages - 2>();
    block_barrier();

    Sum sum{};
    int current = 0, free = kStages - 1;
    Fragments fragments = read_fragments(stages[0], 0);
    const auto step_to = [&](const Fragments& next) KM_INLINE {
      Warp::multiply(sum, fragments.a, 0, fragments.b);
      fragments = next;
    };
    const auto consume = [&](int tile, bool refill) KM_INLINE {
      KM_UNROLL
      for (int step = 0; step < kSteps - 1; ++step) {
        const Fragments next = read_fragments(stages[current], step + 1);
        if (refill && step < kParts) deliver(tile + kStages - 1, stages[free], step, kParts);
        step_to(next);
      }
      commit_copies();
      wait_copies<kStages - 2>();
      block_barrier();
      free = current;
      current = current + 1 == kStages ? 0 : current + 1;
      step_to(read_fragments(stages[current], 0));
    };
    int tile = 0;
    KM_NO_UNROLL
    for (; tile + kStages - 1 < tiles; ++tile) consume(tile, true);
    KM_NO_UNROLL
    for (; tile < tiles; ++tile) consume(tile, false);
    return sum;
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const Problem& problem = params.problem;
    u32 index = block_in_long_grid(params.blocks, params.first_block);
    const int splits = kSplits > 1 && params.partials.sums ? kSplits : 1;  // a call may have no workspace
    const int split = take_digit(index, splits);
    const TilePlace place = place_tile(params.grid, index);
    const int row = place.row * kM, col = place.col * kN;
    const int tiles = ceil_div(problem.k, kK), share = ceil_div(tiles, splits);
    const int begin = split * share, end = min(tiles, begin + share);

    const auto a = matrix_of<typename Roles::a>(problem.a, place.entry, problem.m, problem.k).below(row);
    const auto b = matrix_of<typename Roles::b>(problem.b, place.entry, problem.n, problem.k).below(col);
    Sum sum = multiply(shared.stages, A::stream(a, begin, end), B::stream(b, begin, end), end - begin);

    if constexpr (kSplits > 1) {
      if (splits > 1 &&
          !join_splits<kSplits, kThreads>(params.partials, index, split, sum, shared.result.last))
        return;
    }
    if (splits == 1) block_barrier();
    if (problem.has_terms) {
      shared.result.terms.template load<kThreads>({problem, row, col});
      block_barrier();
    }
    const auto result = finish_sums(sum, problem, shared.result.terms.from(Block::row(), Block::col()));
    with_result_type<Roles>(problem, [&](auto element) KM_INLINE {
      Block::store(reinterpret_cast<SharedTile<decltype(element), kM, kN>&>(shared.result.c).view(), result);
    });
    block_barrier();
    const auto c = matrix_of<typename Roles::c>(problem.c, place.entry, problem.m, problem.n);
    write_tile<Checks<Config::pad_m, Config::pad_n>, kThreads>(c.below(row).right_of(col), shared.result.c);
  }
};

}  // namespace km::gemm
