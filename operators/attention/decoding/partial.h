// Merging attention results that were computed over different keys.
#pragma once

#include "common/mass.h"
#include "common/sequence.h"
#include "forward/params.h"
#include "kernelmill/core/packed.h"

namespace km::fmha_fwd {

// Four columns of one query's normalised output, and the mass of the keys that it stands for.
struct Partial {
  static constexpr int kCols = 4;

  attention::Mass mass;
  Packed<float, kCols> values;

  KM_DEVICE static Partial none() { return {attention::Mass::none(), {}}; }

  KM_DEVICE void add(const Partial& other) {
    const auto shares = mass.add(other.mass);
    float merged[kCols];
    KM_UNROLL
    for (int i = 0; i < kCols; ++i) merged[i] = values[i] * shares.earlier + other.values[i] * shares.added;
    values = pack<float, kCols>(merged);
  }
};

// Where a query's first split lies in the workspace.
KM_DEVICE i64 first_partial(const SplitParams& params, const attention::Sequence& sequence, int head,
                            int query) {
  const attention::Problem& problem = params.problem;
  return ((i64(sequence.entry) * problem.heads_q + head) * problem.seqlen_q + sequence.first_query + query) *
         params.splits;
}

template <class Roles>
KM_DEVICE void store_result(const attention::Problem& problem, const attention::Sequence& sequence, int head,
                            int query, int col, const Partial& result) {
  const auto o = sequence.by_query<typename Roles::o>(problem.o, head, problem.hdim_v);
  KM_UNROLL
  for (int i = 0; i < Partial::kCols; ++i) {
    if (col + i < o.cols) store_float(o.row(query) + (col + i) * o.col_stride, result.values[i]);
  }
  if (col == 0 && problem.lse.data)
    store_float(sequence.of_query<typename Roles::lse>(problem.lse, head, query), result.mass.log());
}

}  // namespace km::fmha_fwd
