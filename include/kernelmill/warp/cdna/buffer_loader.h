// Copies from global memory to LDS that need no address arithmetic and no bounds checks in a loop.
#pragma once

#include "kernelmill/arch/cdna.h"
#include "kernelmill/core/matrix.h"
#include "kernelmill/core/swizzled_tile.h"

namespace km::cdna {

// The first rows of a matrix. Its row stride must be at least a row's length, and below 2^22 elements.
template <int MostRows, class T>
KM_DEVICE Buffer buffer_of_rows(const Matrix<T>& matrix) {
  static_assert(MostRows * sizeof(T) <= 512, "offsets must stay below kOutsideBuffer");
  const int rows = max(0, in_scalar_register(min(matrix.rows, MostRows)));
  return make_buffer(matrix.data, rows * (u32(matrix.row_stride) * sizeof(T)));
}

// A Rows x Cols tile of 16-bit elements for a product that sums over its rows.
// Without transposing reads, it is transposed as it is stored.
template <class T, int Rows, int Cols>
struct ColumnTile {
  static_assert(sizeof(T) == 2);

  If<kHasTransposingRead, SwizzledTile<T, Rows, Cols>, SwizzledTile<T, Cols, Rows>> stored;

  // Cols x Rows.
  KM_DEVICE auto columns() {
    if constexpr (kHasTransposingRead) {
      return stored.view().transposed();
    } else {
      return stored.view();
    }
  }

  KM_DEVICE auto rows() { return columns().transposed(); }
};

// A TileLoader for Rows x Cols tiles that share one row stride, with zeros past their last row and column.
// Only with ForColumns can it fill a ColumnTile too. With fewer PieceRows, each piece of a tile may lie
// anywhere.
template <class T, int Rows, int Cols, int Threads, bool ForColumns = false, int PieceRows = Rows>
class BufferLoader {
  // In each pass a thread takes a patch: runs from one row, or from four if it must transpose them.
  static constexpr bool kTransposes = ForColumns && !kHasTransposingRead;
  static constexpr int kPatchRows = kTransposes ? 4 : 1;
  static constexpr int kRun = min(16 / int(sizeof(T)), Rows* Cols / Threads / kPatchRows);
  static constexpr int kThreadsPerRow = Cols / kRun, kRowsPerPass = Threads / kThreadsPerRow * kPatchRows;
  static_assert(kRun * sizeof(T) >= 4 && Threads % kThreadsPerRow == 0 && Rows % kRowsPerPass == 0,
                "the threads must cover the tile with whole words");
  // The 16 lanes that write together take kAlong patches along the rows, from each of kDown rows of patches.
  static constexpr int kAlong = kTransposes ? min(8, 32 / kRun) : kThreadsPerRow;
  static constexpr int kDown = kTransposes ? 16 / kAlong : 1;

 public:
  static constexpr int kPasses = Rows / kRowsPerPass;

  // Only `cols` columns exist, a multiple of 16 bytes.
  KM_DEVICE BufferLoader(i64 row_stride, int cols) {
    KM_UNROLL
    for (int i = 0; i < kLoads; ++i)
      offsets_[i] =
          ((PieceRows == Rows ? row() + row_of(i) : (row() + row_of(i)) % PieceRows) * u32(row_stride) +
           col()) *
          sizeof(T);
    limit_cols(cols);
  }

  // From now on, fewer columns exist.
  KM_DEVICE void limit_cols(int cols) {
    KM_UNROLL
    for (int i = 0; i < kLoads; ++i) offsets_[i] = int(col()) < cols ? offsets_[i] : kOutsideBuffer;
  }

  // `source` starts at the tile's corner. It may have no rows, and then nothing is read.
  KM_DEVICE void fetch(const Matrix<T>& source) {
    const Buffer buffer = buffer_of_rows<Rows>(source);
    KM_UNROLL
    for (int i = 0; i < kLoads; ++i) load_buffer<Run::kWords>(runs_[i].words, buffer, offsets_[i]);
  }

  // Where the piece starts that this wave loads from in a pass.
  KM_DEVICE static int piece_row(int pass) {
    static_assert(kRowsPerPass * kWaveSize <= PieceRows * Threads, "a wave's rows must lie in one piece");
    return (warp_id() * (kRowsPerPass * kWaveSize / Threads) + pass * kRowsPerPass) & -PieceRows;
  }

  // One pass of fetch(), with zeros for the piece's first `skipped` rows too.
  KM_DEVICE void fetch_piece(int pass, const Matrix<T>& piece, int skipped) {
    const Buffer buffer = buffer_of_rows<PieceRows>(piece.below(skipped));
    const u32 skipped_bytes = skipped * u32(piece.row_stride) * sizeof(T);
    KM_UNROLL
    for (int i = pass * kPatchRows; i < (pass + 1) * kPatchRows; ++i)
      load_buffer<Run::kWords>(runs_[i].words, buffer, offsets_[i] - skipped_bytes);
  }

  KM_DEVICE void deliver(SwizzledTile<T, Rows, Cols>& tile) const {
    const auto own = tile.view().from(row(), col());
    KM_UNROLL
    for (int i = 0; i < kLoads; ++i) store(own.at(row_of(i), 0), runs_[i]);
  }

  KM_DEVICE void deliver(ColumnTile<T, Rows, Cols>& tile) const {
    static_assert(ForColumns);
    if constexpr (kTransposes) {
      const auto own = tile.stored.view().from(col(), row());
      KM_UNROLL
      for (int i = 0; i < kPasses * kRun; ++i) {
        const int pass = i / kRun, word = i % kRun / 2;
        const Run* patch = runs_ + pass * kPatchRows;
        const Packed<T, 4> column{join_halves(patch[0].words[word], patch[1].words[word], i % 2),
                                  join_halves(patch[2].words[word], patch[3].words[word], i % 2)};
        store(own.at(i % kRun, pass * kRowsPerPass), column);
      }
    } else {
      deliver(tile.stored);
    }
  }

 private:
  using Run = Packed<T, kRun>;
  static constexpr int kLoads = kPasses * kPatchRows;

  KM_DEVICE static u32 row() {
    const u32 thread = thread_id() % Threads;
    return (thread / (kThreadsPerRow * kDown) * kDown + thread / kAlong % kDown) * kPatchRows;
  }
  KM_DEVICE static u32 col() {
    const u32 thread = thread_id();
    return (thread / (kAlong * kDown) * kAlong + thread % kAlong) % kThreadsPerRow * kRun;
  }
  KM_CONSTEXPR static int row_of(int load) { return load / kPatchRows * kRowsPerPass + load % kPatchRows; }

  u32 offsets_[kLoads];
  Run runs_[kLoads];
};

}  // namespace km::cdna
