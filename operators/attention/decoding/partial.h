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

// A row of a slot in the workspace.
struct PartialRow {
  float* values;
  attention::Mass* mass;

  KM_DEVICE static PartialRow at(const Partials& partials, int slot, int row) {
    const i64 index = i64(slot) * partials.rows + row;
    return {partials.values + index * partials.pitch, static_cast<attention::Mass*>(partials.masses) + index};
  }
};

template <class Roles>
KM_DEVICE void store_lse(const attention::Problem& problem, const attention::Sequence& sequence, int head,
                         int query, const attention::Mass& mass) {
  if (problem.lse.data)
    store_float(sequence.of_query<typename Roles::lse>(problem.lse, head, query), mass.log());
}

template <class Roles>
KM_DEVICE void store_result(const attention::Problem& problem, const attention::Sequence& sequence, int head,
                            int query, int col, const Partial& result) {
  const auto o = sequence.by_query<typename Roles::o>(problem.o, head, problem.hdim_v);
  KM_UNROLL
  for (int i = 0; i < Partial::kCols; ++i) {
    if (col + i < o.cols) store_float(o.row(query) + (col + i) * o.col_stride, result.values[i]);
  }
  if (col == 0) store_lse<Roles>(problem, sequence, head, query, result.mass);
}

}  // namespace km::fmha_fwd
