#pragma once

#include "common/score.h"

namespace km::fmha_fwd {

// Writes each row's lse, from the first of the lanes that share the row.
template <class Config, class L>
KM_DEVICE void store_lse(const attention::Problem& problem, const attention::Sequence& sequence, int head,
                         const attention::Queries<L>& queries, const typename Tile<L>::Rows& lse) {
  if (!Config::lse || !problem.lse.data || (lane_id() & L::kLanesOfRow)) return;
  KM_UNROLL
  for (int number = 0; number < L::kRowsPerLane; ++number) {
    if (Config::pad_seqlen_q && queries[number] >= sequence.queries) continue;
    store_float(sequence.of_query<typename Config::dtype::lse>(problem.lse, head, queries[number]),
                lse[number]);
  }
}

}  // namespace km::fmha_fwd
