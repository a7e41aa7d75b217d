#pragma once

#include "common/params.h"

namespace km::fmha_fwd {

struct Params {
  attention::Problem problem;
  attention::TileOrder order;
};

struct TmaParams : Params {
  u32* tickets;  // zeroed, where tiles differ in length and blocks must take them as they get free; else null
  attention::RowMaps q, k, v, bias;
};

// Of the split-KV and the combine kernel.
struct SplitParams {
  attention::Problem problem;
  Tensor<2> block_table;
  float* partial_o;      // [entry][head][query][split][pitch]
  void* partial_masses;  // attention::Mass [entry][head][query][split]
  int pitch, page_size, splits;
  int row_tiles;  // in group mode, the slots of common/work.h
};

struct SplitTmaParams : SplitParams {
  bool evict_first;
  attention::RowMaps k, v;
};

}  // namespace km::fmha_fwd
