// A job's scales and bias in shared memory. A spare warp loads them while the job is multiplied.
#pragma once

#include "../epilogue.h"

namespace km::gemm {

template <int M, int N>
struct alignas(16) StagedTerms {
  ColumnTerms columns[N];
  float row_scales[M];

  // Has the members of GlobalTerms.
  struct View {
    const ColumnTerms* columns;
    const float* row_scales;

    KM_DEVICE float row_scale(int row) const { return row_scales[row]; }
    KM_DEVICE ColumnTerms column(int col) const { return columns[col]; }
  };

  KM_DEVICE View from(int row, int col) const { return {columns + col, row_scales + row}; }

  KM_DEVICE void load(const GlobalTerms& terms) {
    _Pragma("unroll 4") for (int i = 0; i < N; i += kWaveSize) columns[i + lane_id()] =
        terms.column(i + lane_id());
    KM_UNROLL
    for (int i = 0; i < M; i += kWaveSize) row_scales[i + lane_id()] = terms.row_scale(i + lane_id());
  }
};

}  // namespace km::gemm
