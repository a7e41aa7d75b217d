// One step along k in shared memory: 128 bytes of each of a tile's rows of A and of B.
#pragma once

#include "../params.h"
#include "kernelmill/warp/hopper/swizzled_tile.h"

namespace km::gemm {

// A tile of A or B, seen as [row][k]. It is stored as it lies in memory.
template <class T, int Rows, int K, bool Strided>
struct MappedSide {
  hopper::SwizzledTile<T, Strided ? K : Rows, Strided ? Rows : K> tile;

  // `at` is in rows and k.
  template <int Blocks = 1>
  KM_DEVICE void load(const TensorMap& map, hopper::Coordinates at, hopper::Barrier& barrier, int rank,
                      bool evict_first) {
    if constexpr (Strided) at = {at.row, at.col, {at.outer[0], at.outer[1], at.outer[2]}};
    tile.template load<Blocks>(map, at, barrier, rank, evict_first);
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
struct Stage {
  using A = typename Config::dtype::a;
  using B = typename Config::dtype::b;
  static constexpr int kK = Config::tile::k, kParts = parts_of_tile(Config::tile::n);
  static_assert(kK * sizeof(A) == 128, "B's parts make one operand only if each is one slab deep");

  MappedSide<A, Config::tile::m, kK, Config::a_layout::col> a;
  MappedSide<B, Config::tile::n / kParts, kK, Config::b_layout::row> b[kParts];
};

}  // namespace km::gemm
