#pragma once

#include "common/divisor.h"
#include "kernelmill/core/matrix.h"

namespace km::fmha_fwd {

// The query heads of one key head as one matrix: row r is query r / group of head r % group.
template <class T>
struct PackedHeads {
  using Element = T;

  T* data;
  i64 query_stride, head_stride, col_stride;
  attention::Divisor group;
  int first, rows, cols;

  KM_DEVICE static PackedHeads of(const Matrix<T>& first_head, i64 head_stride, attention::Divisor group) {
    return {first_head.data,
            first_head.row_stride,
            head_stride,
            first_head.col_stride,
            group,
            0,
            first_head.rows * group.value,
            first_head.cols};
  }

  KM_DEVICE T* row(int index) const {
    u32 query = first + index;
    const int head = group.take_digit(query);
    return data + query * query_stride + head * head_stride;
  }
  KM_DEVICE i64 row_stride_bits() const { return query_stride | head_stride; }
  KM_DEVICE PackedHeads below(int skipped) const {
    return {data, query_stride, head_stride, col_stride, group, first + skipped, rows - skipped, cols};
  }
};

}  // namespace km::fmha_fwd
