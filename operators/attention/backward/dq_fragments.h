// The order of dQ's sums behind the wgmma pipeline: that of its registers, so that one atomic instruction
// adds to four whole cache lines. Row by row it would touch a part of eight, which is much slower.
//
// A fragment is 16 rows by 8 columns. Within it, each run of four floats is two columns of rows r and r + 8.
#pragma once

#include "backward/params.h"
#include "common/sequence.h"

namespace km::fmha_bwd {

struct DqFragments {
  static constexpr int kRows = 16, kCols = 8, kFloats = kRows * kCols;

  float* data;
  i64 pitch;

  // In group mode each sequence starts a new row of fragments.
  template <class Config>
  KM_DEVICE static DqFragments of(const Params& params, const attention::Sequence& sequence, int head) {
    const int row = Config::mode::group ? (sequence.first_query / kRows + sequence.index) * kRows : 0;
    return {sequence.start<float>(params.dq_sums, head, row), params.dq_sums.strides[2]};
  }

  // The first of the four runs that hold a fragment's columns of rows `row` and `row` ^ 8.
  KM_DEVICE float* runs_at(int row, int col) const {
    return data + (row & ~15) * pitch + u32(col) / kCols * kFloats + (row & 7) * 16;
  }
};

}  // namespace km::fmha_bwd
