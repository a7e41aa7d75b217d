// GEMM for Hopper. Blocks are persistent: a producer thread streams tiles of A and B, and each consumer
// warpgroup sums 64 rows of C, which it writes under the next tile's products. The blocks of a cluster take
// tiles one below the other and share their loads of B, or tiles abreast and share those of A.
//
// Where the last tiles are split along k, their sums go to the workspace, and a second launch joins them.
#pragma once

#include "epilogue.h"
#include "hopper/jobs.h"
#include "hopper/partial_sums.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/hopper/cluster.h"
#include "kernelmill/warp/hopper/matrix_boxes.h"
#include "kernelmill/warp/hopper/row_writer.h"

namespace km::gemm {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using Roles = typename Config::dtype;
  using Sum = typename Roles::acc;
  static_assert(kSame<Sum, SumOf<typename Roles::a>>, "the acc role must be fp32, or int32 for int8");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kK = Config::tile::k;
  static constexpr int kStages = Config::stages, kCluster = Config::cluster, kGroups = kM / 64,
                       kWarps = 4 * kGroups;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;
  static constexpr int kSlabsPerWarp = ceil_div(kN, 64), kSlabsPerTile = kCluster * kWarps * kSlabsPerWarp;
  static_assert(kWarps * kSlabsPerWarp * PartialSums<Sum>::kPerSlab == partial_sums_of_tile(kM, kN));
  static constexpr bool kPromotes = sizeof(typename Roles::a) == 1 && kSame<Sum, fp32>;

  using Cluster = hopper::Cluster<kCluster>;
  using Cursor = hopper::Cursor<kStages>;
  using Writer = hopper::RowWriter<typename Roles::c, kN>;
  using Jobs = gemm::Jobs<kM, kN, kCluster>;

  struct Shared {
    Stage<Config> stages[kStages];
    hopper::RowStaging<typename Roles::c> staging[kWarps];
    StagedTerms<kM, kN> terms;
    hopper::Ring<kStages> ring;
    hopper::Ring<1> terms_ring;
  };

  // SharersOfA blocks load each tile of A together, and SharersOfB each tile of B.
  template <int SharersOfA, int SharersOfB>
  KM_DEVICE static void load_operands(const Params& params, Shared& shared) {
    const Problem& problem = params.problem;
    const Jobs jobs{params};
    Cursor at;
    for (u32 job = Cluster::index(); job < params.schedule.jobs; job += Cluster::count()) {
      const Corner corner = jobs.corner(job, Cluster::rank());
      const Depth depth = jobs.depth(job);
      const int parts = jobs.is_narrow(job) ? 1 : Jobs::kParts;
      hopper::Coordinates a = hopper::box_of(problem.a.batch, corner.entry, corner.row, depth.begin);
      hopper::Coordinates b = hopper::box_of(problem.b.batch, corner.entry, corner.col, depth.begin);
      KM_NO_UNROLL
      for (; a.col < depth.end; a.col += kK, b.col += kK, at.advance()) {
        Stage<Config>& stage = shared.stages[at.stage];
        hopper::Barrier& barrier = shared.ring.acquire(at, params.a_bytes + parts * sizeof(stage.b[0]));
        stage.a.template load<SharersOfA>(params.a, a, barrier, Cluster::rank() % SharersOfA, false);
        KM_UNROLL
        for (int part = 0; part < Jobs::kParts; ++part) {
          b.row = corner.col + part * Jobs::kPartCols;
          if (part < parts)
            stage.b[part].template load<SharersOfB>(params.b, b, barrier, Cluster::rank() % SharersOfB,
                                                    params.streams_b);
        }
      }
    }
    Cluster::outlast_releases(shared.ring, at);
  }

  KM_DEVICE static void load_terms(const Params& params, Shared& shared) {
    const Jobs jobs{params};
    hopper::Cursor<1> at;
    for (u32 job = Cluster::index(); job < params.schedule.jobs && !jobs.is_split(job);
         job += Cluster::count(), at.advance()) {
      const Corner corner = jobs.corner(job, Cluster::rank());
      shared.terms_ring.wait_until_free(at);
      shared.terms.template load<kWaveSize>({params.problem, corner.row, corner.col});
      shared.terms_ring.fill(at);
    }
  }

  template <class Terms>
  KM_DEVICE static typename Writer::Slab finish_slab(const Problem& problem, const Sums<64, Sum>& sums,
                                                     const Terms& terms) {
    const hopper::Accumulator<64> c = finish_sums(sums, problem, terms);
    typename Writer::Slab slab;
    with_result_type<Roles>(problem, [&](auto element) {
      slab = bit_cast<typename Writer::Slab>(hopper::round_to<decltype(element)>(c));
    });
    return slab;
  }

  // One warp of a consumer warpgroup.
  struct Consumer {
    const Params& params;
    Shared& shared;
    u32 warp;  // counts the consumers' alone
    Writer writer;
    Cursor at = {};
    hopper::Cursor<1> terms_at = {};

    KM_DEVICE void release(Cursor stage) { shared.ring.template release<kCluster>(stage); }

    // Each step's products run while the next are started and the previous job's rows are written.
    template <int Cols>
    KM_DEVICE void multiply(Sums<Cols, Sum>& sums, Depth depth) {
      shared.ring.wait(at);
      start_step(sums, shared.stages[at.stage], warp, false);
      KM_NO_UNROLL
      for (int k = depth.begin + kK; k < depth.end; k += kK) {
        const Cursor previous = at;
        at.advance();
        shared.ring.wait(at);
        start_step(sums, shared.stages[at.stage], warp, true);
        hopper::wait_wgmmas<1>();
        release(previous);
        writer.advance();
      }
      writer.flush();
    }

    template <int Cols>
    KM_DEVICE void multiply_promoting(Sums<Cols, Sum>& sums, Depth depth) {
      sums = {};
      KM_NO_UNROLL
      for (int k = depth.begin; k < depth.end; k += kK, at.advance()) {
        shared.ring.wait(at);
        add_promoted_step(sums, shared.stages[at.stage], warp, [&] { release(at); });
      }
    }

    template <int Cols>
    KM_DEVICE static Sums<64, Sum> slab_of(const Sums<Cols, Sum>& sums, int slab) {
      Sums<64, Sum> part;
      KM_UNROLL
      for (int i = 0; i < 32; ++i) part[i] = sums[hopper::slab_start(slab, Cols) / 2 + i];
      return part;
    }

    // Promoting leaves no registers in which rows could wait for the next job.
    template <int Cols>
    KM_DEVICE void write(const Sums<Cols, Sum>& sums, hopper::Coordinates box) {
      if (params.problem.has_terms) shared.terms_ring.wait(terms_at);
      if constexpr (!kPromotes) writer.hold_from(box);
      KM_UNROLL
      for (int i = 0; i < ceil_div(Cols, 64); ++i) {
        const int col = hopper::slab_start(i, Cols);
        hopper::Coordinates place = box;
        place.col += col;
        const auto slab = finish_slab(params.problem, slab_of(sums, i), shared.terms.from(warp * 16, col));
        if constexpr (kPromotes) {
          writer.send(slab, place);
        } else {
          writer.hold_slab(i, slab);
        }
      }
      if (params.problem.has_terms) shared.terms_ring.release(terms_at);
      terms_at.advance();
    }

    template <int Cols>
    KM_DEVICE void run(u32 job) {
      const Jobs jobs{params};
      Sums<Cols, Sum> sums;
      if constexpr (kPromotes) {
        multiply_promoting(sums, jobs.depth(job));
      } else {
        multiply(sums, jobs.depth(job));
      }
      // This is worked out under the last products.
      const Corner corner = jobs.corner(job, Cluster::rank());
      const auto box =
          hopper::box_of(params.problem.c.batch, corner.entry, corner.row + warp * 16, corner.col);
      if constexpr (!kPromotes) {
        hopper::wait_wgmmas<0>();
        pin_all(sums);
        release(at);
        at.advance();
      }
      if (Cols < kN || !jobs.is_split(job)) return write(sums, box);
      writer.hold_nothing();
      if (box.row >= params.problem.m) return;
      const u32 first = (job - params.schedule.whole_tiles) * kSlabsPerTile +
                        (Cluster::rank() * kWarps + warp) * kSlabsPerWarp;
      KM_UNROLL
      for (int i = 0; i < ceil_div(Cols, 64); ++i) partial_sums(params).write(first + i, slab_of(sums, i));
    }
  };

  KM_DEVICE static PartialSums<Sum> partial_sums(const Params& params) {
    return {static_cast<Sum*>(params.partial_sums)};
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, u32 warp) {
    Consumer consumer{params, shared, warp, {params.c, shared.staging[warp]}};
    u32 job = Cluster::index();
    for (; job < params.schedule.jobs && !Jobs{params}.is_narrow(job); job += Cluster::count())
      consumer.template run<kN>(job);
    if constexpr (Jobs::kParts > 1) {
      if (job < params.schedule.jobs) consumer.template run<Jobs::kPartCols>(job);
    }
    consumer.writer.finish();
  }

  // The second launch. The split tiles' slabs are dealt out to the warps of all blocks.
  KM_DEVICE static void join(const Params& params, Shared& shared, u32 warp) {
    const Problem& problem = params.problem;
    const u32 slabs = params.schedule.cut_tiles * kSlabsPerTile;
    Writer writer(params.c, shared.staging[warp]);
    KM_NO_UNROLL
    for (u32 slab = warp * grid_x() + block_x(); slab < slabs; slab += kWarps * grid_x()) {
      u32 index = slab;
      const int col = hopper::slab_start(take_digit(index, kSlabsPerWarp), kN),
                row = take_digit(index, kWarps) * 16;
      const int rank = take_digit(index, kCluster);
      const Corner corner = Jobs{params}.corner(params.schedule.whole_tiles + index, rank);
      const auto box = hopper::box_of(problem.c.batch, corner.entry, corner.row + row, corner.col + col);
      if (box.row >= problem.m) continue;
      wait_for_previous_kernel();
      const auto sums = partial_sums(params).total(slab, slabs, params.schedule.splits);
      writer.send(finish_slab(problem, sums, GlobalTerms{problem, box.row, box.col}), box);
    }
    writer.finish();
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.a);
      hopper::prefetch_map(&params.b);
      hopper::prefetch_map(&params.c);
      shared.ring.init(kWarps * kCluster);
      shared.terms_ring.init(kWarps);
      hopper::publish_barriers();
    }
    Cluster::barrier();
    if (params.schedule.splits > 1 && !params.joins) let_next_kernel_start();
    hopper::specialise<kGroups, 40, 2>(
        [&] {
          if (params.joins) return;
          if (hopper::uniform(warp_id()) == 0) {
            if (!hopper::elect_one()) return;
            if (kCluster > 1 && params.schedule.abreast) return load_operands<kCluster, 1>(params, shared);
            load_operands<1, kCluster>(params, shared);
          } else if (params.problem.has_terms) {
            load_terms(params, shared);
          }
        },
        [&](int) {
          const int warp = hopper::uniform(warp_id()) - 4;
          params.joins ? join(params, shared, warp) : consume(params, shared, warp);
        });
  }
};

}  // namespace km::gemm
