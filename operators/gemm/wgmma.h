// GEMM for Hopper. Blocks are persistent: a producer thread streams tiles of A and B, and each consumer
// warpgroup sums 64 rows of C, which it writes under the next tile's products. The blocks of a cluster take
// tiles one below the other, and each loads its share of B for all.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/hopper/cluster.h"
#include "kernelmill/warp/hopper/matrix_boxes.h"
#include "kernelmill/warp/hopper/row_writer.h"
#include "tile_order.h"

namespace km::gemm {

// A tile of A or B, seen as [row][k]. It is stored as it lies in memory.
template <class T, int Rows, int K, bool Strided>
struct MappedSide {
  hopper::SwizzledTile<T, Strided ? K : Rows, Strided ? Rows : K> tile;

  // `at` is in rows and k.
  template <int Blocks = 1>
  KM_DEVICE void load(const TensorMap& map, hopper::Coordinates at, hopper::Barrier& barrier, int rank = 0) {
    if constexpr (Strided) at = {at.row, at.col, {at.outer[0], at.outer[1], at.outer[2]}};
    tile.template load<Blocks>(map, at, barrier, rank);
  }

  KM_DEVICE auto view() const {
    if constexpr (Strided) {
      return tile.view().transposed();
    } else {
      return tile.view();
    }
  }
};

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using Roles = typename Config::dtype;
  static_assert(kSame<typename Roles::acc, fp32>, "the acc role must be fp32");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kK = Config::tile::k;
  static constexpr int kStages = Config::stages, kCluster = Config::cluster, kGroups = kM / 64;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;
  static constexpr int kParts = parts_of_tile(kN), kPartCols = kN / kParts;
  static_assert(kK == 64, "B's parts make one operand only if each is one slab deep");

  using Cluster = hopper::Cluster<kCluster>;
  using Cursor = hopper::Cursor<kStages>;
  using Writer = hopper::RowWriter<typename Roles::c, kN>;

  struct Stage {
    MappedSide<typename Roles::a, kM, kK, Config::a_layout::col> a;
    MappedSide<typename Roles::b, kPartCols, kK, Config::b_layout::row> b[kParts];
  };

  struct Shared {
    Stage stages[kStages];
    hopper::RowStaging<typename Roles::c> staging[4 * kGroups];
    hopper::Ring<kStages> ring;
  };

  // Where this block's share of a job starts in C.
  struct Corner {
    int entry, row, col;
  };

  // TMA is slow to fill a box with zeros, so a last tile moves back inside. Where it overlaps its
  // neighbour, both write the same bits.
  KM_DEVICE static int moved_inside(int start, int width, int length) {
    return max(0, min(start, length - width));
  }

  KM_DEVICE static Corner corner_of(const Params& params, u32 job) {
    const u32 part = job < params.whole_tiles ? 0 : job - params.whole_tiles;
    const TilePlace place = place_tile(params.grid, job - part + part / kParts);
    return {place.entry, moved_inside((place.row * kCluster + Cluster::rank()) * kM, kM, params.problem.m),
            moved_inside(place.col * kN, kN, params.problem.n) + int(part % kParts) * kPartCols};
  }

  KM_DEVICE static void produce(const Params& params, Shared& shared) {
    const Problem& problem = params.problem;
    Cursor at;
    for (u32 job = Cluster::index(); job < params.jobs; job += Cluster::count()) {
      const Corner corner = corner_of(params, job);
      const int parts = job < params.whole_tiles ? kParts : 1;
      hopper::Coordinates a = hopper::box_of(problem.a.batch, corner.entry, corner.row, 0);
      hopper::Coordinates b = hopper::box_of(problem.b.batch, corner.entry, corner.col, 0);
      KM_NO_UNROLL
      for (; a.col < problem.k; a.col += kK, b.col += kK, at.advance()) {
        Stage& stage = shared.stages[at.stage];
        hopper::Barrier& barrier = shared.ring.acquire(at, params.a_bytes + parts * sizeof(stage.b[0]));
        stage.a.load(params.a, a, barrier);
        KM_UNROLL
        for (int part = 0; part < kParts; ++part) {
          b.row = corner.col + part * kPartCols;
          if (part < parts) stage.b[part].template load<kCluster>(params.b, b, barrier, Cluster::rank());
        }
      }
    }
    Cluster::outlast_releases(shared.ring, at);
  }

  // Sums a job that is Cols wide, and leaves it with the writer. `warp` counts the consumers'.
  template <int Cols>
  KM_DEVICE static void multiply(const Params& params, Shared& shared, u32 job, u32 warp, Cursor& at,
                                 Writer& writer) {
    using namespace hopper;
    Accumulator<Cols> sum;
    const auto start = [&](bool accumulate) KM_INLINE {
      shared.ring.wait(at);
      const Stage& stage = shared.stages[at.stage];
      start_product<kK>(sum, stage.a.view().from(warp / 4 * 64, 0), stage.b[0].view(), accumulate);
    };
    start(false);
    KM_NO_UNROLL
    for (int k = kK; k < params.problem.k; k += kK) {
      const Cursor previous = at;
      at.advance();
      start(true);
      wait_wgmmas<1>();
      shared.ring.template release<kCluster>(previous);
      writer.advance();
    }
    writer.flush();
    const Corner corner = corner_of(params, job);
    const Coordinates box =
        box_of(params.problem.c.batch, corner.entry, corner.row + int(warp) * 16, corner.col);
    finish_product<0>(sum);
    shared.ring.template release<kCluster>(at);
    at.advance();
    writer.hold(sum, box);
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared) {
    const int warp = hopper::uniform(warp_id()) - 4;
    Writer writer(params.c, shared.staging[warp]);
    Cursor at;
    u32 job = Cluster::index();
    for (; job < params.whole_tiles; job += Cluster::count())
      multiply<kN>(params, shared, job, warp, at, writer);
    if (job < params.jobs) multiply<kPartCols>(params, shared, job, warp, at, writer);
    writer.finish();
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.a);
      hopper::prefetch_map(&params.b);
      hopper::prefetch_map(&params.c);
      shared.ring.init(4 * kGroups * kCluster);
      hopper::publish_barriers();
    }
    Cluster::barrier();
    hopper::specialise<kGroups, 40>(
        [&] {
          if (lane_id() == 0) produce(params, shared);
        },
        [&](int) { consume(params, shared); });
  }
};

}  // namespace km::gemm
