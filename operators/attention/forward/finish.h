#pragma once

#include "common/score.h"
#include "common/softmax.h"

namespace km::fmha_fwd {

// Normalises a warp's rows of the output, and writes their lse from the first of the lanes that share a row.
template <class Config, class L, class Softmax, class Output>
KM_DEVICE void finish_rows(const attention::Problem& problem, const attention::Sequence& sequence, int head,
                           const attention::Queries<L>& queries, Softmax& softmax, Output& output) {
  const auto masses =
      softmax.finish(output, Config::dropout::none ? 1 : problem.dropout.scale, sequence.sink(problem, head));
  if (!Config::lse || !problem.lse.data || (lane_id() & L::kLanesOfRow)) return;
  KM_UNROLL
  for (int number = 0; number < L::kRowsPerLane; ++number) {
    if (Config::pad_seqlen_q && queries[number] >= sequence.queries) continue;
    store_float(sequence.of_query<typename Config::dtype::lse>(problem.lse, head, queries[number]),
                masses[number].log());
  }
}

}  // namespace km::fmha_fwd
