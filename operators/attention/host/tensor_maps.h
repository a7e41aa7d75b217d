// Tensor maps whose rows can end at any sequence's end, as common/boxes.h reads them.
#pragma once

#include "arguments.h"
#include "common/params.h"
#include "host/problem.h"
#include "operator.h"

namespace km::host::attention {

struct Shape {
  int64_t entries, heads, rows, cols;
  bool ragged;  // whether the rows that count can be fewer than the tensor's
  int element_bytes = 2, slab_bytes = 128, fetch_bytes = 128;
};

template <class Args>
Shape query_shape(const Args& args, int64_t entries, int64_t cols) {
  return {entries, args.heads_q, args.seqlen_q, cols, args.seqstart_q != nullptr};
}

template <class Args>
Shape key_shape(const Args& args, int64_t entries, int64_t cols) {
  // With as many queries as keys, each key is on some query's diagonal, and so is seen.
  const bool hides_keys =
      args.cache_leftpad || (is_masked(args) && (args.seqstart_q || args.seqlen_k > args.seqlen_q));
  const bool ragged = args.seqstart_k || args.real_seqlen_k || hides_keys;
  return {entries, args.heads_k, args.seqlen_k, cols, ragged};
}

// A box is `box_rows` of one slab of a swizzled tile. With all rows inner, only the tensor bounds it.
inline Status encode_map(Launcher& launcher, TensorMap& map, const Tensor<4>& tensor, const Shape& shape,
                         uint64_t inner_rows, uint32_t box_rows) {
  const auto bytes = [&](int dimension) -> uint64_t {
    return tensor.strides[dimension] * shape.element_bytes;
  };
  return launcher.encode(&map, {tensor.data,
                                shape.element_bytes,
                                5,
                                {uint64_t(shape.cols), inner_rows, shape.rows + 1 - inner_rows,
                                 uint64_t(shape.heads), uint64_t(shape.entries)},
                                {0, bytes(2), bytes(2), bytes(1), bytes(0)},
                                {uint32_t(shape.slab_bytes / shape.element_bytes), box_rows, 1, 1, 1},
                                shape.slab_bytes,
                                shape.fetch_bytes});
}

inline Status encode_rows(Launcher& launcher, km::attention::RowMaps& maps, const Tensor<4>& tensor,
                          const Shape& shape, int tile_rows) {
  maps.inner_rows = min(tile_rows, shape.rows);
  KM_TRY(encode_map(launcher, maps.by_tile, tensor, shape, maps.inner_rows, tile_rows));
  return shape.ragged ? encode_map(launcher, maps.by_row, tensor, shape, 1, 1) : Status::ok();
}

template <class Args>
Status encode_bias(Launcher& launcher, km::attention::RowMaps& maps, const Args& args, int tile_rows) {
  if (!args.bias) return Status::ok();
  return encode_rows(launcher, maps, KM_TENSOR(args, bias), query_shape(args, entries(args), args.seqlen_k),
                     tile_rows);
}

}  // namespace km::host::attention
