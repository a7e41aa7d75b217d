// Finding keys in a paged cache.
#pragma once

#include "common/window.h"
#include "forward/params.h"

namespace km::fmha_fwd {

struct PagePlace {
  int page, row;
};

// The key must be one that some query sees: a table need not have the others' pages. A wrong entry gives a
// page of the cache all the same.
KM_DEVICE PagePlace find_page(const Paging& paging, int sequence, u32 key) {
  const int row = paging.page_size.take_digit(key);
  const u32 page = static_cast<const u32*>(
      paging.table.data)[sequence * paging.table.strides[0] + key * paging.table.strides[1]];
  return {int(page < paging.last_page ? page : paging.last_page), row};
}

// One head of one sequence, in the form that tile copies take. Keys before `first_seen` stand for that one.
template <class T>
struct PagedKeys {
  using Element = T;

  T* data;
  Paging paging;  // a pointer would move the kernel's parameters into scratch memory
  i64 page_stride, row_stride, col_stride;
  int sequence, first_seen, first, rows, cols;

  KM_DEVICE T* row(int index) const {
    if (index >= rows) return data;
    const PagePlace place = find_page(paging, sequence, max(first + index, first_seen));
    return data + place.page * page_stride + place.row * row_stride;
  }
  KM_DEVICE i64 row_stride_bits() const { return page_stride | row_stride; }
  KM_DEVICE PagedKeys below(int skipped) const {
    return {data,     paging,     page_stride,     row_stride,     col_stride,
            sequence, first_seen, first + skipped, rows - skipped, cols};
  }
};

// A head of K or V. In pages, it ends with the last key that a query sees.
template <class Config, class T>
KM_DEVICE auto keys_of(const attention::Problem& problem, const Paging& paging,
                       const attention::Sequence& sequence, const Tensor<4>& tensor, int head, int cols) {
  if constexpr (Config::paged) {
    const attention::Range seen = attention::Window<Config>(problem, sequence).seen();
    return PagedKeys<T>{static_cast<T*>(tensor.data) + head * tensor.strides[1],
                        paging,
                        tensor.strides[0],
                        tensor.strides[2],
                        tensor.strides[3],
                        sequence.index,
                        seen.begin,
                        0,
                        seen.end,
                        cols};
  } else {
    return sequence.by_key<T>(tensor, head, cols);
  }
}

}  // namespace km::fmha_fwd
