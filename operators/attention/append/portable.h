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

  // A decoding step's append is a chain of waits for memory, so the page is asked for before the angles.
  KM_DEVICE static void run(const Params& params, Shared&) {
    u32 sequence = block_x();
    int index = params.blocks_per_sequence.take_digit(sequence) * kThreads + thread_id();
    const i64 cached = params.cache_seqlens[sequence];
    if (index == 0 && params.new_seqlens) params.new_seqlens[sequence] = int(cached + params.seqlen_new);

    float values[kVector];
    if (index < params.of_k.total) {
      const Place from = place_of(params.of_k, sequence, index);
      const Place to = place_in_cache(params, from, cached + from.row);
      read_rotated<typename Types::k>(params, params.k, from, cached + from.row, values);
      append(params, params.k_cache, params.k_scale, to, values);
    } else if ((index -= params.of_k.total) < params.of_v.total) {
      const Place from = place_of(params.of_v, sequence, index);
      const Place to = place_in_cache(params, from, cached + from.row);
      unpack(load<kVector>(address<typename Types::v>(params.v, from)), values);
      append(params, params.v_cache, params.v_scale, to, values);
    } else if ((index -= params.of_v.total) < params.of_q.total) {
      using Query = typename Types::q;
      const Place place = place_of(params.of_q, sequence, index);
      read_rotated<Query>(params, params.q, place, cached + (params.causal ? place.row : 0), values);
      store(address<Query>(params.rotated_q, place), pack<Query, kVector>(values));
    }
  }

  KM_DEVICE static Place place_of(const Vectors& vectors, int sequence, u32 index) {
    const int column = vectors.in_row.take_digit(index) * kVector, head = vectors.heads.take_digit(index);
    return {sequence, head, int(index), column};
  }

  // A position outside the cache gets an entry that is none.
  KM_DEVICE static Place place_in_cache(const Params& params, Place from, i64 position) {
    Place to{from.entry, from.head, int(position), from.column};
    if (u64(position) >= u64(params.capacity)) {
      to.entry = -1;
    } else if (params.block_table.data) {
      u32 page = position;
      to.row = params.cache_rows.take_digit(page);
      to.entry = *address<int>(params.block_table, from.entry, page);
    } else if (params.cache_batch_idx) {
      to.entry = params.cache_batch_idx[from.entry];
    }
    return to;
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
  KM_DEVICE static void unpack(const Packed<T, kVector>& packed, float* values) {
    KM_UNROLL
    for (int i = 0; i < kVector; ++i) values[i] = packed[i];
  }

  // A position that the tables lack cannot be reported from here, so it gives NaN.
  template <class T>
  KM_DEVICE static void read_rotated(const Params& params, const Tensor<4>& tensor, Place place, i64 position,
                                     float* values) {
    const auto read = [&](int column) KM_INLINE {
      return load<kVector>(address<T>(tensor, {place.entry, place.head, place.row, column}));
    };
    const int column = place.column, half = params.rotary_dim / 2;
    const auto own = read(column);
    if (column >= params.rotary_dim) return unpack(own, values);

    const bool is_known = u64(position) < u64(params.rotary_rows);
    const auto angles = [&](const Tensor<2>& table, int pair) KM_INLINE {
      return address<typename Types::rotary>(table, is_known ? position : 0, pair);
    };
    const auto rotate = [&](int i, bool is_second, float partner, float cosine, float sine) KM_INLINE {
      const float rotated = own[i] * cosine + (is_second ? partner : -partner) * sine;
      values[i] = is_known ? rotated : bit_cast<float>(0x7fc00000u);
    };
    if (params.rotary_interleaved) {
      constexpr int kPairs = (kVector + 1) / 2;
      const auto partners = kVector == 1 ? read(column ^ 1) : own;
      const auto cosines = load<kPairs>(angles(params.rotary_cos, column / 2));
      const auto sines = load<kPairs>(angles(params.rotary_sin, column / 2));
      KM_UNROLL
      for (int i = 0; i < kVector; ++i)
        rotate(i, (kVector == 1 ? column : i) & 1, partners[(i ^ 1) % kVector], cosines[i / 2], sines[i / 2]);
    } else {
      const bool is_second = column >= half;
      const int pair = is_second ? column - half : column;
      const auto partners = read(is_second ? pair : pair + half);
      const auto cosines = load<kVector>(angles(params.rotary_cos, pair));
      const auto sines = load<kVector>(angles(params.rotary_sin, pair));
      KM_UNROLL
      for (int i = 0; i < kVector; ++i) rotate(i, is_second, partners[i], cosines[i], sines[i]);
    }
  }

  // An entry outside the cache writes nothing.
  KM_DEVICE static void append(const Params& params, const Tensor<4>& cache, const Tensor<1>& scales,
                               Place to, float* values) {
    if (scales.data) {
      const float scale = static_cast<const float*>(scales.data)[to.head * scales.strides[0]];
      KM_UNROLL
      for (int i = 0; i < kVector; ++i) values[i] /= scale;
    }
    using Element = typename Types::cache;
    if (u32(to.entry) >= u32(params.cache_entries)) return;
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
