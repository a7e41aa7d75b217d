// Where a sequence's rows lie in a tensor map.
#pragma once

#include "kernelmill/arch/nvidia/tma.h"
#include "kernelmill/ops/attention/sequence.h"

namespace km::attention {

// A map bounds each dimension at a fixed extent, but a sequence may end anywhere. So the maps have
// rows twice: the outer one points at the sequence's end, and the inner one counts up to that from
// `total` rows before it. Rows past the end are then out of bounds: they read as zeros.
KM_DEVICE hopper::Coordinates query_box(const Problem& problem, const Sequence& sequence, int head,
                                        int query) {
  return {0,
          problem.seqlen_q - sequence.queries + query,
          {sequence.first_query + sequence.queries, head, sequence.entry}};
}

KM_DEVICE hopper::Coordinates key_box(const Problem& problem, const Sequence& sequence, int head, int key) {
  return {
      0, problem.seqlen_k - sequence.keys + key, {sequence.first_key + sequence.keys, head, sequence.entry}};
}

}  // namespace km::attention
