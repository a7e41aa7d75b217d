// Shared-memory tiles in the form that TMA writes and wgmma reads.
#pragma once

#include "kernelmill/arch/nvidia/tma.h"
#include "kernelmill/core/tensor.h"
#include "kernelmill/core/tile.h"

namespace km::hopper {

// A wgmma operand in shared memory, as [m or n][k]. It is Strided when the tile's rows run along k.
template <class T, int TileRows, bool Strided>
struct Descriptor {
  static constexpr bool kStrided = Strided;
  static constexpr int kSlabUnits = TileRows * 8;

  u32 address;  // in units of 16 bytes

  // Tile rows move by multiples of 8. Tile columns move by 16 along k, else by 64.
  KM_DEVICE Descriptor from(u32 outer, u32 k) const {
    const u32 row = Strided ? k : outer, col = Strided ? outer : k;
    return {address + row * 8 + col * u32(sizeof(T)) / 128 * kSlabUnits + col * u32(sizeof(T)) % 128 / 16};
  }

  KM_DEVICE Descriptor<T, TileRows, !Strided> transposed() const { return {address}; }

  KM_DEVICE u64 bits() const {
    constexpr u64 kSwizzle128 = 1ul << 62, kEightRows = 64ul << 32;
    return kSwizzle128 | kEightRows | (address + ((Strided ? kSlabUnits : 1) << 16));
  }
};

// A SharedView of a SwizzledTile, for the products of single warps.
template <class Swizzled, bool RowMajor>
struct SwizzledView {
  using Element = typename Swizzled::Element;
  static constexpr bool kRowMajor = RowMajor;

  Swizzled* tile;
  int row, col;

  KM_DEVICE SwizzledView from(int rows, int cols) const { return {tile, row + rows, col + cols}; }
  KM_DEVICE SwizzledView<Swizzled, !RowMajor> transposed() const { return {tile, col, row}; }
  KM_DEVICE Element* at(int rows, int cols) const {
    return RowMajor ? tile->at(row + rows, col + cols) : tile->at(col + cols, row + rows);
  }
};

// Slabs that are 128 bytes wide, or one of 64. Their 16-byte runs are xor-ed with the number of the 128 bytes
// that they lie in.
template <class T, int Rows, int Cols>
struct alignas(1024) SwizzledTile {
  using Element = T;
  static constexpr int kSlabBytes = Cols * sizeof(T) == 64 ? 64 : 128;
  static constexpr int kSlabCols = kSlabBytes / sizeof(T), kRun = 16 / sizeof(T), kSlabs = Cols / kSlabCols;
  static_assert(Cols % kSlabCols == 0 && Rows % 8 == 0);

  T slabs[kSlabs][Rows][kSlabCols];

  KM_DEVICE T* at(u32 row, u32 col) {
    return &slabs[col / kSlabCols][row][col % kSlabCols ^ row % 8 / (128 / kSlabBytes) * kRun];
  }

  KM_DEVICE SwizzledView<SwizzledTile, true> elements() { return {this, 0, 0}; }

  // In a cluster, a shared address also holds the block's rank.
  KM_DEVICE Descriptor<T, Rows, false> view() const {
    static_assert(kSlabBytes == 128);
    return {shared_address(this) / 16 & 0x3fff};
  }

  // The map's box is one slab, or with Blocks > 1 this block's share of its rows. `hint` is load_box's
  // `evict_first`, or nothing.
  template <int Blocks = 1, class... Hint>
  KM_DEVICE void load(const TensorMap& map, Coordinates at, Barrier& barrier, int rank = 0, Hint... hint) {
    const int row = rank * (Rows / Blocks);
    at.row += row;
    KM_UNROLL
    for (int slab = 0; slab < kSlabs; ++slab, at.col += kSlabCols)
      load_box<Blocks>(slabs[slab][row], &map, at, barrier, hint...);
  }

  // A warp's 16 rows as a wgmma operand.
  template <class L>
  KM_DEVICE Operand<T, L> read(int first_row) {
    Operand<T, L> operand;
    KM_UNROLL
    for (int step = 0; step < L::kCols / 16; ++step) {
      load_matrices<4, false>(operand.words + 4 * step,
                              at(first_row + lane_id() % 16, step * 16 + lane_id() / 16 * 8));
    }
    return operand;
  }

  // Stores a warp's 16 rows from a wgmma operand's registers.
  template <class L>
  KM_DEVICE void store(int first_row, const Operand<T, L>& operand) {
    KM_UNROLL
    for (int step = 0; step < L::kCols / 16; ++step) {
      store_matrices(at(first_row + lane_id() % 16, step * 16 + lane_id() / 16 * 8),
                     operand.words + 4 * step);
    }
  }
};

}  // namespace km::hopper
