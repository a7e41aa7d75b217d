// dQ from its float32 sums: the splits added in a fixed order, scaled and rounded.
#pragma once

#include "backward/row_kernel.h"

namespace km::fmha_bwd {

template <class Config>
struct ConvertDqKernel : RowKernel<Config, Config::pad_hdim_q> {
  using Rows = RowKernel<Config, Config::pad_hdim_q>;

  KM_DEVICE static void run(const Params& params, Nothing&) {
    const Rows rows(params);
    const attention::Sequence& sequence = rows.sequence;
    const int cols = params.problem.hdim_q;
    const auto parts = sequence.by_query<float>(params.dq_sums, rows.work.head, cols);
    float sums[Rows::kPasses][Rows::kRun] = {};
    KM_NO_UNROLL
    for (int split = 0; split < (Config::deterministic ? params.splits : 1); ++split) {
      KM_UNROLL
      for (int pass = 0; pass < Rows::kPasses; ++pass) {
        if (!rows.has_run(pass, cols)) continue;
        const auto part =
            load<Rows::kRun>(parts.row(rows.query(pass)) + split * params.split_stride + Rows::col());
        KM_UNROLL
        for (int i = 0; i < Rows::kRun; ++i) sums[pass][i] += part[i] * params.problem.scale;
      }
    }
    const auto dq = sequence.by_query<typename Config::dtype::dq>(params.dq, rows.work.head, cols);
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; ++pass) rows.write(dq, pass, sums[pass]);
  }
};

}  // namespace km::fmha_bwd
