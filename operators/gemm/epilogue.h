// What happens to a finished sum: the scales and the bias, and then one rounding.
#pragma once

#include "kernelmill/core/tile.h"
#include "params.h"

namespace km::gemm {

struct alignas(8) ColumnTerms {
  float scale, bias;
};

// The scales and the bias of C from some corner on, read from global memory.
struct GlobalTerms {
  const Problem& problem;
  int first_row, first_col;

  KM_DEVICE float row_scale(int row) const { return read(problem.scale_a, first_row + row, problem.m, 1); }
  KM_DEVICE ColumnTerms column(int col) const {
    return {read(problem.scale_b, first_col + col, problem.n, 1),
            read(problem.bias, first_col + col, problem.n, 0)};
  }

 private:
  // A tile that crosses C's edge reads the last element again.
  KM_DEVICE static float read(const Tensor<1>& vector, int index, int length, float absent) {
    return vector.data ? static_cast<const float*>(vector.data)[min(index, length - 1) * vector.strides[0]]
                       : absent;
  }
};

// A tile's terms in shared memory.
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

  template <int Threads>
  KM_DEVICE void load(const GlobalTerms& terms) {
    const int own = thread_id() % Threads;
    _Pragma("unroll 4") for (int i = own; i < N; i += Threads) columns[i] = terms.column(i);
    _Pragma("unroll 4") for (int i = own; i < M; i += Threads) row_scales[i] = terms.row_scale(i);
  }
};

// A wave's sums as float32, with the terms applied if the call has any.
template <class L, class Sum, class Terms>
KM_DEVICE Tile<L> finish_sums(const Tile<L, Sum>& sums, const Problem& problem, const Terms& terms) {
  Tile<L> c;
  KM_UNROLL
  for (int i = 0; i < L::kSize; ++i) c[i] = sums[i];
  if (!problem.has_terms) return c;
  const auto row_scales = for_own_rows<L>([&](int row) { return terms.row_scale(row); });
  KM_UNROLL
  for (int j = 0; j < L::kSize / L::kRowsPerLane; ++j) {
    const int col = L::Transposed::numbered_row(j);
    const ColumnTerms column = terms.column(L::lane_col(lane_id()) + col);
    KM_UNROLL
    for (int i = 0; i < L::kRowsPerLane; ++i) {
      float& value = c[L::slot_at(L::numbered_row(i), col)];
      value = value * row_scales[i] * column.scale + column.bias;
    }
  }
  return c;
}

// Calls function(element) with an element of the type that this call's C has. That is the c role's, unless
// a call with one-byte inputs names a 16-bit type.
template <class Roles, class Function>
KM_DEVICE void with_result_type(const Problem& problem, Function function) {
  using Usual = typename Roles::c;
  if constexpr (sizeof(typename Roles::a) == 1 && sizeof(Usual) == 2) {
    constexpr bool kHalf = kSame<Usual, fp16>;
    if (problem.result == (kHalf ? ResultType::bf16 : ResultType::fp16))
      return function(If<kHalf, bf16, fp16>{});
  }
  function(Usual{});
}

}  // namespace km::gemm
