// GEMM for Hopper. Blocks are persistent: a producer thread streams tiles of A and B, and each consumer
// warpgroup sums 64 rows of C, which it writes under the next tile's products. The blocks of a cluster take
// tiles one below the other, and each loads its share of B for all.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/ops/gemm/boxes.h"
#include "kernelmill/ops/gemm/tile_order.h"
#include "kernelmill/warp/hopper/cluster.h"
#include "kernelmill/warp/hopper/row_writer.h"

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

  using Cluster = hopper::Cluster<kCluster>;
  using Cursor = hopper::Cursor<kStages>;

  struct Stage {
    MappedSide<typename Roles::a, kM, kK, Config::a_layout::col> a;
    MappedSide<typename Roles::b, kN, kK, Config::b_layout::row> b;
  };

  struct Shared {
    Stage stages[kStages];
    hopper::RowStaging<typename Roles::c> staging[4 * kGroups];
    hopper::Ring<kStages> ring;
  };

  KM_DEVICE static int first_row(const TilePlace& place) {
    return (place.row * kCluster + Cluster::rank()) * kM;
  }

  KM_DEVICE static void produce(const Params& params, Shared& shared) {
    const Problem& problem = params.problem;
    Cursor at;
    for (u32 index = Cluster::index(); index < params.tiles; index += Cluster::count()) {
      const TilePlace place = place_tile(params.grid, index);
      hopper::Coordinates a = box_of(problem.a.batch, place.entry, first_row(place), 0);
      hopper::Coordinates b = box_of(problem.b.batch, place.entry, place.col * kN, 0);
      KM_NO_UNROLL
      for (; a.col < problem.k; a.col += kK, b.col += kK, at.advance()) {
        hopper::Barrier& barrier = shared.ring.acquire(at, sizeof(Stage));
        shared.stages[at.stage].a.load(params.a, a, barrier);
        shared.stages[at.stage].b.template load<kCluster>(params.b, b, barrier, Cluster::rank());
      }
    }
    Cluster::outlast_releases(shared.ring, at);
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    using namespace hopper;
    const Problem& problem = params.problem;
    const int warp = uniform(warp_id()) - 4;
    RowWriter<typename Roles::c, kN> writer(params.c, shared.staging[warp]);
    Accumulator<kN> sum;
    Cursor at, previous;
    const auto start_next = [&](bool accumulate) KM_INLINE {
      shared.ring.wait(at);
      const Stage& stage = shared.stages[at.stage];
      start_product<kK>(sum, stage.a.view().from(group * 64, 0), stage.b.view(), accumulate);
    };
    for (u32 index = Cluster::index(); index < params.tiles; index += Cluster::count()) {
      start_next(false);
      KM_NO_UNROLL
      for (int k = kK; k < problem.k; k += kK) {
        previous = at;
        at.advance();
        start_next(true);
        wait_wgmmas<1>();
        shared.ring.template release<kCluster>(previous);
        writer.advance();
      }
      writer.flush();
      const TilePlace place = place_tile(params.grid, index);
      const Coordinates box =
          box_of(problem.c.batch, place.entry, first_row(place) + warp * 16, place.col * kN);
      finish_product<0>(sum);
      shared.ring.template release<kCluster>(at);
      at.advance();
      writer.hold(sum, box);
    }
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
        [&](int group) { consume(params, shared, group); });
  }
};

}  // namespace km::gemm
