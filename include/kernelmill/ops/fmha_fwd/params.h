#pragma once

#include "kernelmill/ops/attention/params.h"

namespace km::fmha_fwd {

struct Params {
  attention::Problem problem;
  attention::TileOrder order;
};

// Of the split-KV and the combine kernel.
struct SplitParams {
  attention::Problem problem;
  Tensor<2> block_table;
  float* partial_o;    // [entry][head][query][split][pitch]
  float* partial_lse;  // [entry][head][query][split]
  int pitch, page_size, splits;
  int row_tiles;
};

}  // namespace km::fmha_fwd
