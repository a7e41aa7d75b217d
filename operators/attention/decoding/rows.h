// Matrices whose rows are not evenly spaced, in the form that tile copies take.
#pragma once

#include "kernelmill/core/matrix.h"

namespace km::fmha_fwd {

// The query heads of one key head as one matrix: row r is query r / group of head r % group.
template <class T>
struct PackedHeads {
  using Element = T;

  T* data;
  i64 query_stride, head_stride, col_stride;
  int group, first, rows, cols;

  KM_DEVICE static PackedHeads of(const Matrix<T>& first_head, i64 head_stride, int group) {
    return {first_head.data,         first_head.row_stride, head_stride, first_head.col_stride, group, 0,
            first_head.rows * group, first_head.cols};
  }

  KM_DEVICE T* row(int index) const {
    u32 query = first + index;
    const int head = take_digit(query, group);
    return data + query * query_stride + head * head_stride;
  }
  KM_DEVICE i64 row_stride_bits() const { return query_stride | head_stride; }
  KM_DEVICE PackedHeads below(int skipped) const {
    return {data, query_stride, head_stride, col_stride, group, first + skipped, rows - skipped, cols};
  }
};

// One head of one sequence in a paged cache.
template <class T>
struct PagedKeys {
  using Element = T;

  T* data;
  const int* pages;
  i64 table_stride, page_stride, row_stride, col_stride;
  int page_size, first_seen, first, rows, cols;

  KM_DEVICE T* row(int index) const {
    if (index >= rows) return data;             // the table may end here too
    u32 page = max(first + index, first_seen);  // and it may have given up the pages behind a window
    const int within = take_digit(page, page_size);
    return data + pages[page * table_stride] * page_stride + within * row_stride;
  }
  KM_DEVICE i64 row_stride_bits() const { return page_stride | row_stride; }
  KM_DEVICE PagedKeys below(int skipped) const {
    return {data,      pages,      table_stride,    page_stride,    row_stride, col_stride,
            page_size, first_seen, first + skipped, rows - skipped, cols};
  }
};

}  // namespace km::fmha_fwd
