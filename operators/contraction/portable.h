// Two chained products for every target. A block takes tile.m rows and tile.o columns of C, each warp
// its own rows, and walks along N. The first product's result becomes the second's operand in registers.
#pragma once

#include "access.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/long_grid.h"
#include "kernelmill/core/staged_tile.h"
#include "kernelmill/core/stages.h"
#include "kernelmill/warp/product.h"

namespace km::contraction {

template <class Config>
struct Kernel {
  using Params = contraction::Params;
  using Roles = typename Config::dtype;
  using Gemm = typename Config::warp_gemm;
  using T = typename Roles::gemm;
  static_assert(kSame<typename Roles::acc, fp32>, "the acc role must be fp32");
  static_assert(kSame<typename Roles::a, T> && kSame<typename Roles::b0, T> && kSame<typename Roles::b1, T>,
                "the inputs must have the gemm role's type");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kK = Config::tile::k, kO = Config::tile::o;
  static constexpr int kWarpRows = kM / Config::warps;
  static constexpr int kThreads = Config::warps * kWaveSize, kBlocksPerCu = 1;
  static constexpr bool kInRegisters = Config::a_in::registers, kStreamed = Config::a_in::streamed;
  // With A in registers a narrow slice of the intermediate costs no more reads, and leaves room for A.
  static constexpr int kSlice = kInRegisters ? max(Gemm::C::kCols, Gemm::A::kCols) : kN;

  using First = WarpProduct<Gemm, kWarpRows, kSlice>;
  using Second = WarpProduct<Gemm, kWarpRows, kO>;

  using ATile = StagedTile<T, kM, kK>;
  using B0Tile = StagedTile<T, kN, kK>;
  using B1Tile = StagedTile<T, kO, kN>;
  using CTile = SharedTile<typename Roles::c, kM, kO>;

  template <class Storage, class Shared, bool PadRows, bool PadCols>
  using Of = Access<Storage, Shared, Bounds<PadRows, PadCols, Config::unaligned>, kThreads>;
  using A = Of<typename Config::a_layout, ATile, Config::pad_m, Config::pad_k>;
  using B0 = Of<typename Config::b0_layout, B0Tile, Config::pad_n, Config::pad_k>;
  using B1 = Of<typename Config::b1_layout, B1Tile, Config::pad_o, Config::pad_n>;
  using C = Of<typename Config::c_layout, CTile, Config::pad_m, Config::pad_o>;

  struct Stage {
    B0Tile b0;
    B1Tile b1;
    If<kStreamed, ATile, Nothing> a;
  };

  struct LoopTiles {
    Stage stages[Config::stages];
    If<Config::a_in::lds, ATile, Nothing> a;
    Handover<T, typename Second::template A<kSlice>, typename First::C> handover[Config::warps];
  };

  union Shared {
    If<kInRegisters, ATile, Nothing> a;
    LoopTiles loop;
    CTile c;
  };

  // Reads an A that stays for the whole walk. Returns the warp's rows where they stay in registers.
  KM_DEVICE static auto keep(Shared& shared, A& a, int row, int warp_row) {
    if constexpr (!kStreamed) a.fetch(row, 0);
    if constexpr (kInRegisters) {
      a.deliver(shared.a);
      wait_for_tiles();
      const auto rows = load_tile<typename First::template A<kK>>(shared.a.view().from(warp_row, 0));
      block_barrier();
      return rows;
    } else {
      if constexpr (!kStreamed) a.deliver(shared.loop.a);
      return Nothing{};
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const Problem& problem = params.problem;
    u32 index = block_in_long_grid(params.blocks, params.first_block);
    const int col = take_digit(index, ceil_div(problem.o, kO)) * kO;
    const int row = take_digit(index, ceil_div(problem.m, kM)) * kM;
    const int warp_row = warp_id() * kWarpRows;
    A a(problem.a, index, problem.m, problem.k);
    B0 b0(problem.b0, index, problem.n, problem.k);
    B1 b1(problem.b1, index, problem.o, problem.n);
    LoopTiles& loop = shared.loop;
    const auto kept = keep(shared, a, row, warp_row);

    // A step is one tile of K within one tile of N. B1 comes with the last of them.
    const int depth = kStreamed ? max(1, ceil_div(problem.k, kK)) : 1;
    const auto completes = [&](u32 step) { return int(step % depth) == depth - 1; };
    bool brings_b1 = false;
    const auto fetch = [&](u32 step) KM_INLINE {
      const int n = step / depth * kN, k = step % depth * kK;
      if constexpr (kStreamed) a.fetch(row, k);
      b0.fetch(n, k);
      brings_b1 = completes(step);
      if (brings_b1) b1.fetch(col, n);
    };
    const auto deliver = [&](int stage) KM_INLINE {
      if constexpr (kStreamed) a.deliver(loop.stages[stage].a);
      b0.deliver(loop.stages[stage].b0);
      if (!kStreamed || brings_b1) b1.deliver(loop.stages[stage].b1);
    };

    Tile<typename First::C> middle{};
    Tile<typename Second::C> output{};
    run_stages<Config::stages>(
        0, ceil_div(problem.n, kN) * depth, fetch, deliver, [&](int step, int at) KM_INLINE {
          Stage& stage = loop.stages[at];
          KM_UNROLL
          for (int n = 0; n < kN; n += kSlice) {
            if constexpr (kInRegisters) {
              First::accumulate(middle, kept, stage.b0.view().from(n, 0));
            } else if constexpr (kStreamed) {
              First::template accumulate<kK>(middle, stage.a.view().from(warp_row, 0), stage.b0.view());
            } else {
              First::template accumulate<kK>(middle, loop.a.view().from(warp_row, 0), stage.b0.view());
            }
            if (!completes(step)) return;
            Second::accumulate(output, loop.handover[warp_id()](middle), stage.b1.view().from(0, n));
            middle = {};
          }
        });

    wait_for_tiles();
    store_tile(shared.c.view().from(warp_row, 0), output);
    block_barrier();
    C(problem.c, index, problem.m, problem.o).write(row, col, shared.c);
  }
};

}  // namespace km::contraction
