// Tensor maps of batched matrices as kernelmill/warp/hopper/matrix_boxes.h reads them.
#pragma once

#include "merged_dimensions.h"
#include "operator.h"

namespace km::host {

inline constexpr int kMappedBatchRank = 3;

// Matrices whose rows are contiguous.
template <int MostRank>
struct MappedMatrix {
  const void* data;
  Dimensions<MostRank> batch;
  int64_t rows, cols, row_stride;
  int element_bytes = 2;

  // Whether a tensor map can hold it: no stride is negative or huge.
  bool mappable() const {
    return batch.rank <= kMappedBatchRank && (stride_bits(batch) | used_row_stride()) >> 38 == 0;
  }

  // A box is `box_rows` of one slab of a swizzled tile.
  Status encode(Launcher& launcher, TensorMap& map, int box_rows) const {
    TensorMapShape shape{data,
                         element_bytes,
                         2 + kMappedBatchRank,
                         {uint64_t(cols), uint64_t(rows), 1, 1, 1},
                         {0, element_bytes * used_row_stride()},
                         {128u / element_bytes, uint32_t(box_rows), 1, 1, 1},
                         128};
    for (int i = 0; i < batch.rank; ++i) {
      shape.extents[2 + i] = batch.lengths[i];
      shape.stride_bytes[2 + i] = element_bytes * batch.strides[i];
    }
    return launcher.encode(&map, shape);
  }

  // A single row's stride may be anything.
  uint64_t used_row_stride() const { return rows > 1 ? row_stride : 0; }
};

// Of a persistent kernel, whose every block fills a compute unit.
inline int64_t resident_clusters(const Device& device, int blocks_in_each) {
  return max(1, device.compute_units / blocks_in_each);
}

}  // namespace km::host
