// Two chained products for Hopper. Blocks are persistent: a producer thread streams tiles of B0 and B1, and
// each consumer warpgroup keeps 64 rows of A, of the intermediate and of C in registers. The warpgroups take
// turns, so that one rounds its intermediate under the other's products. The blocks of a cluster take tiles
// one below the other, and each loads its share of B0 and B1 for all.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/warp/hopper/cluster.h"
#include "kernelmill/warp/hopper/row_writer.h"
#include "params.h"

namespace km::contraction {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using T = typename Config::dtype::gemm;
  static_assert(kSame<typename Config::dtype::acc, fp32>, "the acc role must be fp32");

  static constexpr int kM = Config::tile::m, kN = Config::tile::n, kK = Config::tile::k, kO = Config::tile::o;
  static constexpr int kStages = Config::stages, kCluster = Config::cluster, kGroups = kM / 64;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;

  using Cluster = hopper::Cluster<kCluster>;
  using Cursor = hopper::Cursor<kStages>;

  struct Shared {
    hopper::SwizzledTile<T, kM, kK> a;
    hopper::SwizzledTile<T, kN, kK> b0[kStages];
    hopper::SwizzledTile<T, kO, kN> b1[kStages];
    hopper::RowStaging<typename Config::dtype::c> staging[4 * kGroups];
    hopper::Ring<1> a_ring;
    hopper::Ring<kStages> b0_ring, b1_ring;
  };

  // The corner of this block's tile of C.
  KM_DEVICE static hopper::Coordinates place_tile(const Params& params, u32 index) {
    const int col = take_digit(index, params.tile_cols) * kO;
    const int row = (take_digit(index, params.tile_rows) * kCluster + Cluster::rank()) * kM;
    return {col, row, {int(index), 0, 0}};
  }

  KM_DEVICE static void produce(const Params& params, Shared& shared) {
    hopper::Cursor<1> a_at;
    Cursor at;
    for (u32 index = Cluster::index(); index < params.tiles; index += Cluster::count()) {
      const hopper::Coordinates c = place_tile(params, index);
      const int entry = c.outer[0];
      shared.a.load(params.a, {0, c.row, {entry, 0, 0}}, shared.a_ring.acquire(a_at, sizeof(shared.a)));
      a_at.advance();
      KM_NO_UNROLL
      for (int n = 0; n < params.n; n += kN, at.advance()) {
        shared.b0[at.stage].template load<kCluster>(params.b0, {0, n, {entry, 0, 0}},
                                                    shared.b0_ring.acquire(at, sizeof(shared.b0[0])),
                                                    Cluster::rank());
        shared.b1[at.stage].template load<kCluster>(params.b1, {n, c.col, {entry, 0, 0}},
                                                    shared.b1_ring.acquire(at, sizeof(shared.b1[0])),
                                                    Cluster::rank());
      }
    }
    Cluster::outlast_releases(shared.b0_ring, at);
    Cluster::outlast_releases(shared.b1_ring, at);
  }

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    using namespace hopper;
    const int warp = uniform(warp_id()) - 4;
    const Turns<kGroups> turns(group);
    RowWriter<typename Config::dtype::c, kO> writer(params.c, shared.staging[warp]);
    hopper::Cursor<1> a_at;
    Cursor b0_at, b1_at;
    for (u32 index = Cluster::index(); index < params.tiles; index += Cluster::count(), a_at.advance()) {
      shared.a_ring.wait(a_at);
      Operand<T, Rows16<kK>> a = shared.a.template read<Rows16<kK>>(warp * 16);
      Accumulator<kN> middle;
      Accumulator<kO> output;
      Operand<T, Rows16<kN>> rounded;
      const auto start_middle = [&]() KM_INLINE {
        shared.b0_ring.wait(b0_at);
        start_product(middle, a, shared.b0[b0_at.stage].view(), false);
      };
      const auto finish_middle = [&]() KM_INLINE {
        finish_product<0>(middle);
        shared.b0_ring.template release<kCluster>(b0_at);
        b0_at.advance();
        rounded = round_to<T>(middle);
      };
      const auto start_output = [&](bool accumulate) KM_INLINE {
        shared.b1_ring.wait(b1_at);
        turns.take();
        start_product(output, rounded, shared.b1[b1_at.stage].view(), accumulate);
      };
      const auto release_b1 = [&]() KM_INLINE {
        shared.b1_ring.template release<kCluster>(b1_at);
        b1_at.advance();
      };

      start_middle();
      writer.flush();
      finish_middle();
      shared.a_ring.release(a_at);
      KM_NO_UNROLL
      for (int n = kN; n < params.n; n += kN) {
        start_output(n > kN);
        start_middle();
        turns.pass();
        finish_product<1>(output);
        release_b1();
        finish_middle();
      }
      start_output(params.n > kN);
      turns.pass();
      Coordinates box = place_tile(params, index);
      box.row += warp * 16;
      finish_product<0>(output);
      release_b1();
      writer.hold(output, box);
    }
    turns.end();
    writer.finish();
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      hopper::prefetch_map(&params.a);
      hopper::prefetch_map(&params.b0);
      hopper::prefetch_map(&params.b1);
      hopper::prefetch_map(&params.c);
      shared.a_ring.init(4 * kGroups);
      shared.b0_ring.init(4 * kGroups * kCluster);
      shared.b1_ring.init(4 * kGroups * kCluster);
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

}  // namespace km::contraction
