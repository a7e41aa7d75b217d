// One sequence of the batch: its lengths, its matrices, and which keys each query sees.
#pragma once

#include "common/params.h"
#include "kernelmill/core/matrix.h"

namespace km::attention {

struct Range {
  int begin, end;
};

struct Sequence {
  int index;  // in the batch
  int entry;  // along the tensors' batch dimension
  int first_query, queries;
  int first_key, key_slot, keys;

  template <class Config>
  KM_DEVICE static Sequence find(const Problem& problem, int index) {
    Sequence sequence{index, index, 0, problem.seqlen_q, 0, problem.seqlen_k, 0};
    if constexpr (Config::mode::group) {
      sequence.entry = 0;
      sequence.first_query = problem.seqstart_q[index];
      sequence.queries = problem.seqstart_q[index + 1] - sequence.first_query;
      if (problem.seqstart_k) {
        sequence.first_key = problem.seqstart_k[index];
        sequence.key_slot = problem.seqstart_k[index + 1] - sequence.first_key;
      }
    }
    sequence.keys = sequence.key_slot;
    if (problem.real_seqlen_k) sequence.keys = max(0, min(sequence.key_slot, problem.real_seqlen_k[index]));
    return sequence;
  }

  // The same with the keys past the real length, which gradients cover too.
  KM_DEVICE Sequence whole_slot() const {
    return {index, entry, first_query, queries, first_key, key_slot, key_slot};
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

  KM_DEVICE float slope(const Problem& problem, int head) const {
    const Tensor<2>& slopes = problem.alibi_slopes;
    return static_cast<const float*>(slopes.data)[index * slopes.strides[0] + head * slopes.strides[1]];
  }
};

template <class Config, class = void>
inline constexpr bool kPadsKeys = true;  // decoding has no such trait
template <class Config>
inline constexpr bool kPadsKeys<Config, decltype(void(Config::pad_seqlen_k))> = Config::pad_seqlen_k;

// Query i sees the keys from i + shift - left to i + shift + right that exist.
template <class Config>
struct Window {
  static constexpr bool kMasked = Config::mask, kPadKeys = kPadsKeys<Config>;

  int shift, left, right, queries, keys;

  KM_DEVICE Window(const Problem& problem, const Sequence& sequence)
      : shift(problem.top_left ? 0 : sequence.keys - sequence.queries),
        left(problem.window_left),
        right(problem.window_right),
        queries(sequence.queries),
        keys(sequence.keys) {}

  // The keys that some query from first to last sees.
  KM_DEVICE Range keys_of(int first, int last) const {
    if constexpr (!kMasked) return {0, keys};
    return {max(0, first + shift - left), min(keys, last + shift + right + 1)};
  }

  // The queries that see some key from first to last.
  KM_DEVICE Range queries_of(int first, int last) const {
    if (kPadKeys && first >= keys) return {0, 0};
    if constexpr (!kMasked) return {0, queries};
    return {max(0, first - shift - right), min(queries, last - shift + left + 1)};
  }

  // Whether any score of a tile is hidden.
  KM_DEVICE bool cuts(int query, int rows, int key, int cols) const {
    return (kPadKeys && key + cols > keys) ||
           (kMasked && (key + cols - 1 > query + shift + right || key < query + rows - 1 + shift - left));
  }
};

// The tiles of a given size that a range touches.
KM_DEVICE Range tiles_of(Range range, int size) {
  return range.begin < range.end ? Range{int(u32(range.begin) / size), ceil_div(range.end, size)}
                                 : Range{0, 0};
}

struct Work {
  int tile, head, sequence;
};

KM_DEVICE Work find_work(const TileOrder& order, u32 index, int heads_per_sequence) {
  u32 within = take_digit(index, order.tiles * order.heads_together);
  const int first_head = index * order.heads_together;
  u32 head = first_head + take_digit(within, min(order.heads_together, order.heads - first_head));
  const int own_head = take_digit(head, heads_per_sequence);
  return {int(within), own_head, int(head)};
}

}  // namespace km::attention
