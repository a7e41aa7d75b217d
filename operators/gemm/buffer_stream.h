// The tiles of A or B along k, on their way through CDNA's buffers to LDS.
#pragma once

#include "kernelmill/warp/cdna/buffer_loader.h"

namespace km::gemm {

// The operand is seen as [row][k]. The last tile, which may be short, comes first, so that no later one needs
// bounds along k. Tiles of zeros follow the others.
template <class T, int Rows, int K, bool Strided, int Threads>
class BufferStream {
  using Loader = cdna::BufferLoader<T, Strided ? K : Rows, Strided ? Rows : K, Threads, Strided>;

 public:
  using Stored = If<Strided, cdna::ColumnTile<T, K, Rows>, cdna::SwizzledTile<T, Rows, K>>;

  // Fills `first`, and starts to fetch the next tile.
  KM_DEVICE BufferStream(const Matrix<T>& operand, Stored& first)
      : next_(as_stored(operand)),
        whole_left_((operand.cols - 1) / K),
        loader_(next_.row_stride, Strided ? operand.rows : K) {
    const Matrix<T> last = as_stored(operand.right_of(whole_left_ * K));
    Loader last_loader(last.row_stride, last.cols);
    last_loader.fetch(last);
    fetch();
    last_loader.deliver(first);
  }

  KM_DEVICE void fetch() {
    Matrix<T> tile = next_;
    tile.rows = whole_left_-- <= 0 ? 0 : Strided ? K : min(next_.rows, Rows);
    loader_.fetch(tile);
    next_.data += Strided ? K * next_.row_stride : K;
  }

  KM_DEVICE void deliver(Stored& tile) const { loader_.deliver(tile); }

  KM_DEVICE static auto view(Stored& tile) {
    if constexpr (Strided) {
      return tile.columns();
    } else {
      return tile.view();
    }
  }

 private:
  KM_DEVICE static Matrix<T> as_stored(const Matrix<T>& operand) {
    Matrix<T> stored = Strided ? operand.transposed() : operand;
    stored.col_stride = 1;
    return stored;
  }

  Matrix<T> next_;
  int whole_left_;
  Loader loader_;
};

}  // namespace km::gemm
