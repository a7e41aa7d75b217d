// GEMM for CDNA. Tiles come by buffer loads, whose bounds the hardware checks, and wait in registers for a
// free stage. Every address in LDS is fixed, so the loop has next to no arithmetic beside its products.
#pragma once

#include "buffer_stream.h"
#include "epilogue.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/cdna/row_registers.h"
#include "kernelmill/warp/product.h"
#include "tile_order.h"

namespace km::gemm {

template <class Config>
struct Kernel {
  using Params = gemm::Params;
  using Roles = typename Config::dtype;
  using Gemm = typename Config::warp_gemm;
  static_assert(kSame<typename Roles::acc, SumOf<typename Roles::a>>,
                "the acc role must be fp32, or int32 for int8");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kK = Config::tile::k,
                       kStages = Config::stages;
  static constexpr int kThreads = Config::warps * kWaveSize, kBlocksPerCu = 8 / Config::warps;

  // A warp's share of the tile is 64 columns of kStrips strips, each one warp GEMM high.
  static constexpr int kWarpCols = 64, kWarpsN = kN / kWarpCols, kWarpRows = kM * kWarpsN / Config::warps;
  static constexpr int kStripRows = Gemm::C::kRows, kStrips = kWarpRows / kStripRows;
  using Strip = WarpProduct<Gemm, kStripRows, kWarpCols>;
  using ALayout = typename Strip::template A<Strip::kStep>;
  using Sums = Tile<typename Strip::C, typename Roles::acc>[kStrips];

  // A batch is one step along k, for all strips, or for one where operands take twice the registers.
  static constexpr int kBatchStrips = ALayout::kSize * sizeof(typename Roles::a) > 16 ? 1 : kStrips;
  static constexpr int kBatchesPerStep = kStrips / kBatchStrips,
                       kBatches = kK / Strip::kStep * kBatchesPerStep;
  static constexpr int kInstructionsPerGemm = KM_HAS_DEEP_PRODUCTS ? 1 : 2;  // at least

  using A = BufferStream<typename Roles::a, kM, kK, Config::a_layout::col, kThreads>;
  using B = BufferStream<typename Roles::b, kN, kK, Config::b_layout::row, kThreads>;

  // An operand's stages lie together, within the 64 KiB that an instruction's offset reaches.
  struct Stages {
    typename A::Stored a[kStages];
    typename B::Stored b[kStages];
  };

  union Shared {
    Stages stages;
    StagedTerms<kM, kN> terms;
  };

  struct Batch {
    Operand<typename Roles::a, ALayout> a[kBatchStrips];
    Operand<typename Roles::b, typename Strip::B> b;
  };

  KM_DEVICE static int warp_row(u32 warp) { return warp / kWarpsN * kWarpRows; }
  KM_DEVICE static int warp_col(u32 warp) { return warp % kWarpsN * kWarpCols; }

  // `batch` holds the previous one, whose B it may keep.
  KM_DEVICE static Batch read(Stages& stages, int stage, int number, Batch batch) {
    const int k = number / kBatchesPerStep * Strip::kStep, first = number % kBatchesPerStep * kBatchStrips;
    const u32 warp =
        u32(thread_id()) / kWaveSize;  // clang would move nothing made of warp_id() out of the loop
    if (first == 0) batch.b = load_tile<typename Strip::B>(B::view(stages.b[stage]).from(warp_col(warp), k));
    KM_UNROLL
    for (int i = 0; i < kBatchStrips; ++i)
      batch.a[i] = load_tile<ALayout>(
          A::view(stages.a[stage]).from(warp_row(warp), k).from((first + i) * kStripRows, 0));
    return batch;
  }

  // Multiplies strips Begin to End of a batch, with the instructions of beside() dealt out among the
  // products.
  template <int Begin, int End, class Beside>
  KM_DEVICE static void multiply(Sums& sums, const Batch& batch, int number, Beside beside) {
    constexpr int kInstructions = max(1, End - Begin) * Strip::kFragmentsN * kInstructionsPerGemm;
    cdna::scheduling_barrier();
    beside();
    KM_UNROLL
    for (int i = Begin; i < End; ++i)
      Strip::multiply(sums[number % kBatchesPerStep * kBatchStrips + i], batch.a[i], 0, batch.b);
    cdna::interleave_with_products<kInstructions, ceil_div(8, kInstructions)>();
    cdna::scheduling_barrier();
  }

  // Multiplies a stage whose first batch has been read, and fills the next, which may be the same one.
  // Each batch is read while the one before it is multiplied.
  KM_DEVICE static void consume(Sums& sums, Batch& batch, Stages& stages, int current, A& a, B& b) {
    const int next = (current + 1) % kStages;
    const auto deliver = [&]() KM_INLINE {
      a.deliver(stages.a[next]);
      b.deliver(stages.b[next]);
    };
    KM_UNROLL
    for (int number = 0; number < kBatches - 1; ++number) {
      const Batch following = read(stages, current, number + 1, batch);
      multiply<0, kBatchStrips>(sums, batch, number, [&]() KM_INLINE {
        if (kStages > 1 && number == kBatches - 2) deliver();
      });
      batch = following;
    }
    // A single stage is refilled once all have read it, under half of its last batch.
    constexpr int kDone = kStages > 1 ? 0 : kBatchStrips / 2;
    if constexpr (kStages == 1) {
      block_barrier();
      multiply<0, kDone>(sums, batch, kBatches - 1, deliver);
    }
    block_barrier();
    const Batch following = read(stages, next, 0, batch);
    multiply<kDone, kBatchStrips>(sums, batch, kBatches - 1, [&]() KM_INLINE {
      a.fetch();
      b.fetch();
    });
    batch = following;
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const Problem& problem = params.problem;
    const TilePlace place = place_tile(params.grid, block_in_long_grid(params.blocks, params.first_block));
    const int row = place.row * kM, col = place.col * kN;
    A a(matrix_of<typename Roles::a>(problem.a, place.entry, problem.m, problem.k).below(row),
        shared.stages.a[0]);
    B b(matrix_of<typename Roles::b>(problem.b, place.entry, problem.n, problem.k).below(col),
        shared.stages.b[0]);
    block_barrier();

    Sums sums{};
    Batch batch = read(shared.stages, 0, 0, {});
    // A stream goes on with zeros, so the last trip may run past k.
    KM_NO_UNROLL
    for (int left = problem.k; left > 0; left -= kStages * kK) {
      KM_UNROLL
      for (int i = 0; i < kStages; ++i) consume(sums, batch, shared.stages, i, a, b);
    }

    if (problem.has_terms) {
      block_barrier();
      shared.terms.template load<kThreads>({problem, row, col});
      block_barrier();
    }
    KM_UNROLL
    for (int strip = 0; strip < kStrips; ++strip) {
      const int first_row = warp_row(warp_id()) + strip * kStripRows;
      const auto result =
          finish_sums(sums[strip], problem, shared.terms.from(first_row, warp_col(warp_id())));
      with_result_type<Roles>(problem, [&](auto element) KM_INLINE {
        const auto c = matrix_of<decltype(element)>(problem.c, place.entry, problem.m, problem.n);
        cdna::store_rows(c.below(row + first_row).right_of(col + warp_col(warp_id())), result);
      });
    }
  }
};

}  // namespace km::gemm
