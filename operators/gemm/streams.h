// The tiles of A or B along K, on their way to shared memory.
//
// deliver() puts one part of the current tile into a free stage, and advance() moves on to the next.
#pragma once

#include "kernelmill/core/matrix_loader.h"
#include "kernelmill/core/staged_tile.h"

namespace km::gemm {

// K runs down the rows of a strided operand, as it lies in memory and in its tile; else along them.
template <class Shared, bool Strided, class T>
KM_DEVICE Matrix<T> skip_tiles(const Matrix<T>& matrix, int tiles) {
  return Strided ? matrix.below(tiles * Shared::kRows) : matrix.right_of(tiles * Shared::kCols);
}

// Through a MatrixLoader, which takes any strides and any target, in one part.
template <class Shared, bool Strided, class Checks, int Threads>
class LoaderStream {
  using Source = Matrix<typename Shared::Element>;

 public:
  KM_DEVICE LoaderStream(const Source& matrix, bool has_tile) : rest_(matrix) {
    if (has_tile) loader_.fetch(rest_);
  }

  KM_DEVICE void deliver(Shared& tile, int part, int) const {
    if (part == 0) loader_.deliver(tile);
  }

  KM_DEVICE void advance(bool has_tile) {
    rest_ = skip_tiles<Shared, Strided>(rest_, 1);
    if (has_tile) loader_.fetch(rest_);
  }

 private:
  Source rest_;
  MatrixLoader<Shared, Checks, Threads> loader_;
};

// By asynchronous copies from one running address, which costs an addition a copy and four registers.
template <class Shared, bool Strided, class Checks, int Threads>
class AsyncStream {
  using T = typename Shared::Element;
  using Plan = CopyPlan<Shared, Threads>;

 public:
  KM_DEVICE AsyncStream(const Matrix<T>& matrix, bool)
      : next_(reinterpret_cast<u64>(matrix.row(Plan::row()) + Plan::col())),
        pass_bytes_(Plan::kRowsPerPass * matrix.row_stride * sizeof(T)),
        tile_bytes_((Strided ? Shared::kRows * matrix.row_stride : Shared::kCols) * sizeof(T)),
        left_{matrix.rows - Plan::row(), matrix.cols - Plan::col()} {}

  KM_DEVICE void deliver(Shared& tile, int part, int parts) {
    KM_UNROLL
    for (int pass = 0; pass < Plan::kPasses; ++pass) {
      if (pass * parts / Plan::kPasses != part) continue;
      const int row = pass * Plan::kRowsPerPass;
      if (Plan::in_tile(pass)) {
        copy_async(tile.at(row + Plan::row(), Plan::col()), reinterpret_cast<const T*>(next_),
                   Checks::inside(left_, row, 0));
      }
      next_ += pass + 1 < Plan::kPasses ? pass_bytes_ : tile_bytes_ - pass * pass_bytes_;
    }
  }

  KM_DEVICE void advance(bool) {
    (Strided ? left_.rows : left_.cols) -= Strided ? Shared::kRows : Shared::kCols;
  }

 private:
  u64 next_, pass_bytes_, tile_bytes_;
  struct {
    int rows, cols;
  } left_;  // from this thread's first run on
};

// A or B, seen as [row][k].
template <class T, int Rows, int K, bool Strided, class Checks, int Threads>
struct Side {
  using Stored = If<Strided, StagedTile<T, K, Rows>, StagedTile<T, Rows, K>>;
  using StoredChecks = If<Strided, typename Checks::Transposed, Checks>;
  static constexpr bool kAsync = kHasAsyncCopy && !Checks::kAnyStrides;
  using Stream = If<kAsync, AsyncStream<Stored, Strided, StoredChecks, Threads>,
                    LoaderStream<Stored, Strided, StoredChecks, Threads>>;

  KM_DEVICE static Stream stream(const Matrix<T>& matrix, int begin, int end) {
    Matrix<T> stored = Strided ? matrix.transposed() : matrix;
    if constexpr (!Checks::kAnyStrides) stored.col_stride = 1;
    return {skip_tiles<Stored, Strided>(stored, begin), begin < end};
  }

  KM_DEVICE static auto view(Stored& tile) {
    if constexpr (Strided) {
      return tile.view().transposed();
    } else {
      return tile.view();
    }
  }
};

}  // namespace km::gemm
