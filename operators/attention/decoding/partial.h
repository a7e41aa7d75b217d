// Merging attention results that were computed over different keys.
#pragma once

#include "common/sequence.h"
#include "forward/params.h"
#include "kernelmill/core/packed.h"

namespace km::fmha_fwd {

// Four columns of one query's normalised output, and its lse.
struct Partial {
  static constexpr int kCols = 4;

  float lse;
  Packed<float, kCols> values;
};

class Merger {
 public:
  KM_DEVICE void add(const Partial& partial) {
    const float reference = max(reference_, partial.lse);
    const float old_factor = exp2((reference_ - reference) * kLog2E),
                factor = exp2((partial.lse - reference) * kLog2E);
    reference_ = reference;
    weight_ = weight_ * old_factor + factor;
    KM_UNROLL
    for (int i = 0; i < Partial::kCols; ++i) sums_[i] = sums_[i] * old_factor + partial.values[i] * factor;
  }

  KM_DEVICE Partial result() const {
    float values[Partial::kCols];
    KM_UNROLL
    for (int i = 0; i < Partial::kCols; ++i) values[i] = weight_ == 0 ? 0 : sums_[i] * reciprocal(weight_);
    return {reference_ + log2(weight_) * kLn2, pack<float, Partial::kCols>(values)};
  }

 private:
  float reference_ = -0x1.fffffep127f, weight_ = 0, sums_[Partial::kCols] = {};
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
    store_float(sequence.of_query<typename Roles::lse>(problem.lse, head, query), result.lse);
}

}  // namespace km::fmha_fwd
