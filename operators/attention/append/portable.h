// Each thread moves one vector of a new key, a new value or a query.
#pragma once

#include "append/params.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/packed.h"

namespace km::fmha_fwd_appendkv {

template <class Config>
struct Kernel {
  using Types = typename Config::dtype;
  using Params = fmha_fwd_appendkv::Params;
  struct Shared {};
  static constexpr int kThreads = 256, kBlocksPerCu = 1, kVector = Config::vector;

  struct Place {
    int entry, head, row, column;
  };

  KM_DEVICE static void run(const Params& params, Shared&) {
    const int sequence = block_x() / params.blocks_per_sequence;
    int index = block_x() % params.blocks_per_sequence * kThreads + thread_id();
    const i64 cached = params.cache_seqlens[sequence];
    if (index == 0 && params.new_seqlens) params.new_seqlens[sequence] = int(cached + params.seqlen_new);

    float values[kVector];
    if (index < params.of_k.total) {
      const Place from = place_of(params.of_k, sequence, index);
      read_rotated<typename Types::k>(params, params.k, from, cached + from.row, values);
      append(params, params.k_cache, params.k_scale, from, cached + from.row, values);
    } else if ((index -= params.of_k.total) < params.of_v.total) {
      const Place from = place_of(params.of_v, sequence, index);
      read<typename Types::v>(params.v, from, values);
      append(params, params.v_cache, params.v_scale, from, cached + from.row, values);
    } else if ((index -= params.of_v.total) < params.of_q.total) {
      using Query = typename Types::q;
      const Place place = place_of(params.of_q, sequence, index);
      read_rotated<Query>(params, params.q, place, cached + (params.causal ? place.row : 0), values);
      store(address<Query>(params.rotated_q, place), pack<Query, kVector>(values));
    }
  }

  KM_DEVICE static Place place_of(const Vectors& vectors, int sequence, int index) {
    const int line = index / vectors.in_row;
    return {sequence, line % vectors.heads, line / vectors.heads, index % vectors.in_row * kVector};
  }

  template <class T>
  KM_DEVICE static T* address(const Tensor<4>& tensor, Place place) {
    return static_cast<T*>(tensor.data) + place.entry * tensor.strides[0] + place.head * tensor.strides[1] +
           place.row * tensor.strides[2] + place.column * tensor.strides[3];
  }

  template <class T>
  KM_DEVICE static const T* address(const Tensor<2>& matrix, i64 row, i64 column) {
    return static_cast<const T*>(matrix.data) + row * matrix.strides[0] + column * matrix.strides[1];
  }

  template <class T>
  KM_DEVICE static void read(const Tensor<4>& tensor, Place place, float* values) {
    const auto packed = load<kVector>(address<T>(tensor, place));
    KM_UNROLL
    for (int i = 0; i < kVector; ++i) values[i] = packed[i];
  }

  // A position that the tables lack cannot be reported from here, so it gives NaN.
  template <class T>
  KM_DEVICE static void read_rotated(const Params& params, const Tensor<4>& tensor, Place place, i64 position,
                                     float* values) {
    read<T>(tensor, place, values);
    if (place.column >= params.rotary_dim) return;
    const bool is_known = u64(position) < u64(params.rotary_rows);
    const int half = params.rotary_dim / 2;
    KM_UNROLL
    for (int i = 0; i < kVector; ++i) {
      // Past rotary_dim the last pair is read and not used, so that no branch holds up the loads.
      const int column = min(place.column + i, params.rotary_dim - 1);
      const bool is_second = params.rotary_interleaved ? column & 1 : column >= half;
      const int pair = params.rotary_interleaved ? column / 2 : column - is_second * half;
      const int other = column + (is_second ? -1 : 1) * (params.rotary_interleaved ? 1 : half);
      const float partner = load_float(address<T>(tensor, {place.entry, place.head, place.row, other}));
      const i64 row = is_known ? position : 0;
      const float cosine = load_float(address<typename Types::rotary>(params.rotary_cos, row, pair));
      const float sine = load_float(address<typename Types::rotary>(params.rotary_sin, row, pair));
      const float rotated = values[i] * cosine + (is_second ? partner : -partner) * sine;
      if (place.column + i < params.rotary_dim) values[i] = is_known ? rotated : bit_cast<float>(0x7fc00000u);
    }
  }

  // A position or an entry outside the cache writes nothing.
  KM_DEVICE static void append(const Params& params, const Tensor<4>& cache, const Tensor<1>& scales,
                               Place from, i64 position, float* values) {
    if (u64(position) >= u64(params.table_width) * params.cache_rows) return;
    Place to{from.entry, from.head, int(position), from.column};
    if (params.cache_batch_idx) to.entry = params.cache_batch_idx[from.entry];
    if (params.block_table.data) {
      to.entry = *address<int>(params.block_table, from.entry, to.row / params.cache_rows);
      to.row %= params.cache_rows;
    }
    if (u32(to.entry) >= u32(params.cache_entries)) return;
    if (scales.data) {
      const float scale = static_cast<const float*>(scales.data)[from.head * scales.strides[0]];
      KM_UNROLL
      for (int i = 0; i < kVector; ++i) values[i] /= scale;
    }
    using Element = typename Types::cache;
    store(address<Element>(cache, to), pack_keeping_nan<Element>(values));
  }

  // Saturating to one byte would turn a NaN into a finite value.
  template <class T>
  KM_DEVICE static Packed<T, kVector> pack_keeping_nan(const float* values) {
    if constexpr (sizeof(T) > 1) return pack<T, kVector>(values);
    float numbers[kVector];
    KM_UNROLL
    for (int i = 0; i < kVector; ++i) numbers[i] = values[i] == values[i] ? values[i] : 0;
    auto packed = pack<T, kVector>(numbers);
    KM_UNROLL
    for (int i = 0; i < kVector; ++i) packed.insert(i, values[i] == values[i] ? 0 : kFp8IsFnuz ? 0x80 : 0x7f);
    return packed;
  }
};

}  // namespace km::fmha_fwd_appendkv
