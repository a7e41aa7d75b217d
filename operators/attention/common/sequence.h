// One sequence of the batch: its lengths and its matrices.
#pragma once

#include "common/params.h"
#include "kernelmill/core/matrix.h"

namespace km::attention {

// Head dim 192 goes with a V of 128.
template <class Config>
inline constexpr int kValueDim = Config::hdim == 192 ? 128 : Config::hdim;

struct Range {
  int begin, end;

  KM_DEVICE bool holds(int first, int count) const { return first >= begin && first + count <= end; }
};

// Group mode has two more sequences than the caller's, -1 and `batch`, for the rows before the first and
// after the last. They have no keys, so kernels write zeros there. Whatever the prefix sums hold, a
// sequence lies within the tensors.
KM_DEVICE int start_of(const int* starts, int index, int batch, int total) {
  if (index < 0) return 0;
  return index > batch ? total : min(max(starts[index], 0), total);
}

struct Sequence {
  int index;  // in the batch; -1 for the rows that belong to no sequence
  int entry;  // along the tensors' batch dimension
  int first_query, queries;
  int first_key, key_slot, keys;
  int padding;  // keys at the slot's start that no query sees

  template <class Config>
  KM_DEVICE static Sequence find(const Problem& problem, int index) {
    Sequence sequence{index, index, 0, problem.seqlen_q, 0, problem.seqlen_k, 0, 0};
    if constexpr (Config::mode::group) {
      const auto span = [&](const int* starts, int total, int& first, int& count) {
        first = start_of(starts, index, problem.batch, total);
        count = max(0, start_of(starts, index + 1, problem.batch, total) - first);
      };
      sequence.entry = 0;
      span(problem.seqstart_q, problem.seqlen_q, sequence.first_query, sequence.queries);
      if (problem.seqstart_k)
        span(problem.seqstart_k, problem.seqlen_k, sequence.first_key, sequence.key_slot);
      if (u32(index) >= u32(problem.batch)) {
        sequence.index = -1;
        return sequence;
      }
    }
    sequence.keys = sequence.key_slot;
    if (problem.real_seqlen_k) sequence.keys = max(0, min(sequence.key_slot, problem.real_seqlen_k[index]));
    if (problem.leftpad_k) sequence.padding = max(0, min(sequence.keys, problem.leftpad_k[index]));
    return sequence;
  }

  // The same with the keys past the real length, which gradients cover too.
  KM_DEVICE Sequence whole_slot() const {
    return {index, entry, first_query, queries, first_key, key_slot, key_slot, padding};
  }

  template <class T, int Rank>
  KM_DEVICE T* start(const Tensor<Rank>& tensor, int head, int row) const {
    return static_cast<T*>(tensor.data) + entry * tensor.strides[0] + head * tensor.strides[1] +
           row * tensor.strides[2];
  }

  template <class T>
  KM_DEVICE Matrix<T> by_query(const Tensor<4>& tensor, int head, int cols) const {
    return {start<T>(tensor, head, first_query), tensor.strides[2], tensor.strides[3], queries, cols};
  }

  template <class T>
  KM_DEVICE Matrix<T> by_key(const Tensor<4>& tensor, int head, int cols) const {
    return {start<T>(tensor, head, first_key), tensor.strides[2], tensor.strides[3], keys, cols};
  }

  // The sequence's block of a tensor shaped like the scores.
  template <class T>
  KM_DEVICE Matrix<T> by_score(const Tensor<4>& tensor, int head) const {
    return by_query<T>(tensor, head, first_key + keys).right_of(first_key);
  }

  template <class T>
  KM_DEVICE T* of_query(const Tensor<3>& tensor, int head, int query) const {
    return start<T>(tensor, head, first_query + query);
  }

  // Null where there is none.
  KM_DEVICE const float* sink(const Problem& problem, int head) const {
    return problem.sinks.data && index >= 0
               ? static_cast<const float*>(problem.sinks.data) + head * problem.sinks.strides[0]
               : nullptr;
  }

  KM_DEVICE float alibi_slope(const Problem& problem, int head) const {
    const Tensor<2>& slopes = problem.alibi_slopes;
    if (!slopes.data || index < 0) return 0;
    return static_cast<const float*>(slopes.data)[index * slopes.strides[0] + head * slopes.strides[1]];
  }
};

// The tiles of a given size that a range touches.
KM_DEVICE Range tiles_of(Range range, int size) {
  return range.begin < range.end ? Range{int(u32(range.begin) / size), ceil_div(range.end, size)}
                                 : Range{0, 0};
}

}  // namespace km::attention
