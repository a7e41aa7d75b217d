// Tensor maps whose rows can end at any sequence's end, as kernelmill/ops/attention/boxes.h reads them.
#pragma once

#include "arguments.h"
#include "operator.h"

namespace km::host::attention {

struct Shape {
  int64_t entries, heads, rows, cols;
};

// A box is one slab of a swizzled tile.
inline Status encode_rows(Launcher& launcher, TensorMap& map, const Tensor<4>& tensor, const Shape& shape,
                          int box_rows, int element_bytes = 2) {
  const auto bytes = [&](int dimension) -> uint64_t { return tensor.strides[dimension] * element_bytes; };
  const uintptr_t before_first_row = reinterpret_cast<uintptr_t>(tensor.data) - shape.rows * bytes(2);
  return launcher.encode(&map, {reinterpret_cast<const void*>(before_first_row),
                                element_bytes,
                                5,
                                {uint64_t(shape.cols), uint64_t(shape.rows), uint64_t(shape.rows + 1),
                                 uint64_t(shape.heads), uint64_t(shape.entries)},
                                {0, bytes(2), bytes(2), bytes(1), bytes(0)},
                                {uint32_t(128 / element_bytes), uint32_t(box_rows), 1, 1, 1},
                                128});
}

}  // namespace km::host::attention
