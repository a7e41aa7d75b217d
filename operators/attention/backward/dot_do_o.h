// D = rowsum(dO ∘ O).
#pragma once

#include "backward/row_kernel.h"

namespace km::fmha_bwd {

template <class Config>
struct DotDoOKernel : RowKernel<Config, Config::pad_hdim_v> {
  using Rows = RowKernel<Config, Config::pad_hdim_v>;
  using Roles = typename Config::dtype;

  KM_DEVICE static void run(const Params& params, Nothing&) {
    const Rows rows(params);
    const attention::Sequence& sequence = rows.sequence;
    const auto o =
        sequence.by_query<typename Roles::o>(params.problem.o, rows.work.head, params.problem.hdim_v);
    const auto d_o =
        sequence.by_query<typename Roles::d_o>(params.d_o, rows.work.head, params.problem.hdim_v);
    float sums[Rows::kPasses] = {};
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; ++pass) {
      const auto outputs = rows.read(o, pass);
      const auto gradients = rows.read(d_o, pass);
      KM_UNROLL
      for (int i = 0; i < Rows::kRun; ++i) sums[pass] += outputs[i] * gradients[i];
    }
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; ++pass) {
      const float sum = reduce_lanes<Rows::kThreadsPerRow - 1>(sums[pass], Sum{});
      if (Rows::col() == 0 && rows.has_row(pass)) {
        store_float(sequence.of_query<typename Roles::d>(params.d, rows.work.head, rows.query(pass)), sum);
      }
    }
  }
};

}  // namespace km::fmha_bwd
