// One head of K or V for the pingpong pipeline, a tile after another. A tile is zero outside the keys that
// the block sees, since hidden ones may be NaN.
#pragma once

#include "forward/pages.h"
#include "kernelmill/warp/cdna/buffer_loader.h"

namespace km::fmha_fwd {

// Tiles start at a multiple of this, so that what a wave loads at once lies in one page.
template <class Config>
inline constexpr int kPieceKeys = Config::paged ? 16 : 1;

template <class Config, int Cols, int Threads, bool ForColumns = false, bool = Config::paged>
class BufferedKeys
    : public cdna::BufferLoader<typename Config::dtype::gemm, Config::tile::n, Cols, Threads, ForColumns> {
  using T = typename Config::dtype::gemm;

 public:
  KM_DEVICE BufferedKeys(const Matrix<T>& head, attention::Range keys)
      : BufferedKeys::BufferLoader(head.row_stride, head.cols),
        rest_(head.at_most(keys.end, head.cols).below(keys.begin)) {}

  KM_DEVICE void fetch_next() {
    this->fetch(rest_);
    rest_ = rest_.below(Config::tile::n);
  }

 private:
  Matrix<T> rest_;
};

template <class Config, int Cols, int Threads, bool ForColumns>
class BufferedKeys<Config, Cols, Threads, ForColumns, true>
    : public cdna::BufferLoader<typename Config::dtype::gemm, Config::tile::n, Cols, Threads, ForColumns,
                                kPieceKeys<Config>> {
  using T = typename Config::dtype::gemm;
  using Loader = typename BufferedKeys::BufferLoader;

 public:
  KM_DEVICE BufferedKeys(const PagedKeys<T>& head, attention::Range keys)
      : Loader(head.row_stride, head.cols),
        head_(head),
        keys_(keys),
        next_(keys.begin & -kPieceKeys<Config>) {
    look_up_pages();
  }

  KM_DEVICE void fetch_next() {
    KM_UNROLL
    for (int pass = 0; pass < Loader::kPasses; ++pass) {
      const int key = next_ + Loader::piece_row(pass), skipped = max(0, keys_.begin - key);
      T* page = head_.data + same_in_wave(places_[pass].page) * head_.page_stride;
      const Matrix<T> piece{page + places_[pass].row * head_.row_stride, head_.row_stride, 1, keys_.end - key,
                            head_.cols};
      this->fetch_piece(pass, piece, skipped);
    }
    next_ += Config::tile::n;
    look_up_pages();
  }

 private:
  // A tile ahead, so that no load waits for the table.
  KM_DEVICE void look_up_pages() {
    KM_UNROLL
    for (int pass = 0; pass < Loader::kPasses; ++pass)
      places_[pass] =
          find_page(head_.paging, head_.sequence, min(next_ + Loader::piece_row(pass), keys_.end - 1));
  }

  const PagedKeys<T> head_;
  const attention::Range keys_;
  int next_;
  PagePlace places_[Loader::kPasses];
};

}  // namespace km::fmha_fwd
