// How tiles of a packed and of a general tensor move between global and shared memory.
#pragma once

#include "kernelmill/core/matrix_loader.h"
#include "kernelmill/core/offset.h"
#include "params.h"

namespace km::contraction {

// One matrix of a packed tensor. fetch() and deliver() are those of a TileLoader.
template <class Shared, class Checks, int Threads>
class PackedAccess {
  using T = typename Shared::Element;

 public:
  KM_DEVICE PackedAccess(const Grouped& tensor, int entry, int rows, int cols)
      : matrix_{static_cast<T*>(tensor.data) + entry * tensor.batch.strides[0], tensor.rows.strides[0],
                Checks::kAnyStrides ? tensor.cols.strides[0] : 1, rows, cols} {}

  KM_DEVICE void fetch(int row, int col) { loader_.fetch(matrix_.below(row).right_of(col)); }
  KM_DEVICE void deliver(Shared& tile) const { loader_.deliver(tile); }
  KM_DEVICE void write(int row, int col, Shared& tile) const {
    write_tile<Checks, Threads>(matrix_.below(row).right_of(col), tile);
  }

 private:
  Matrix<T> matrix_;
  MatrixLoader<Shared, Checks, Threads> loader_;
};

// The same for a general tensor, whose every row and column is looked up. It checks all bounds.
template <class Shared, int Threads>
class GeneralAccess {
  using T = typename Shared::Element;
  using Plan = CopyPlan<Shared, Threads>;

 public:
  KM_DEVICE GeneralAccess(const Grouped& tensor, int entry, int rows, int cols)
      : tensor_(tensor),
        data_(static_cast<T*>(tensor.data) + offset_of(tensor.batch, entry)),
        rows_(rows),
        cols_(cols) {}

  KM_DEVICE void fetch(int row, int col) {
    row_ = row;
    col_ = col;
  }

  KM_DEVICE void deliver(Shared& tile) const {
    if (!tensor_.by_runs) return for_each<1>(row_, col_, tile, read<1>);
    if constexpr (kHasAsyncCopy) {
      for_each<Plan::kRun>(row_, col_, tile,
                           [](T* shared, T* global, bool inside) { copy_async(shared, global, inside); });
    } else {
      for_each<Plan::kRun>(row_, col_, tile, read<Plan::kRun>);
    }
  }

  KM_DEVICE void write(int row, int col, Shared& tile) const {
    if (tensor_.by_runs) return for_each<Plan::kRun>(row, col, tile, write<Plan::kRun>);
    for_each<1>(row, col, tile, write<1>);
  }

 private:
  template <int Run>
  KM_DEVICE static void read(T* shared, T* global, bool inside) {
    store(shared, inside ? load<Run>(global) : Packed<T, Run>{});
  }

  template <int Run>
  KM_DEVICE static void write(T* shared, T* global, bool inside) {
    if (inside) store(global, load<Run>(shared));
  }

  // A thread keeps to one column of runs, so that it looks the column up once.
  template <int Run, class Move>
  KM_DEVICE void for_each(int first_row, int first_col, Shared& tile, Move move) const {
    constexpr int kThreadsPerRow = Shared::kCols / Run;
    static_assert(Threads % kThreadsPerRow == 0, "the threads must cover whole rows");
    const int col = thread_id() % kThreadsPerRow * Run;
    T* const column = data_ + offset_of(tensor_.cols, first_col + col);
    KM_NO_UNROLL
    for (int row = thread_id() / kThreadsPerRow; row < Shared::kRows; row += Threads / kThreadsPerRow) {
      const bool inside = first_row + row < rows_ && first_col + col < cols_;
      move(tile.at(row, col), column + offset_of(tensor_.rows, first_row + row), inside);
    }
  }

  const Grouped& tensor_;
  T* data_;
  int rows_, cols_, row_, col_;
};

template <class Storage, class Shared, class Checks, int Threads>
using Access = If<Storage::packed, PackedAccess<Shared, Checks, Threads>, GeneralAccess<Shared, Threads>>;

}  // namespace km::contraction
