// The first kernel: D = rowsum(dO ∘ O), the terms of dsinks, and each head's summary.
#pragma once

#include "backward/huge_rows.h"

namespace km::fmha_bwd {

template <class Config>
struct DotDoOKernel : RowKernel<Config> {
  using Rows = RowKernel<Config>;
  using Roles = typename Config::dtype;

  KM_DEVICE static void run(const Params& given, Nothing&) {
    const Params& params = read_when_needed(given);
    const Rows rows(params);
    if (rows.has_queries()) sum_rows(rows);
    if constexpr (kScalesGradients<Config>) measure_values(rows);
  }

 private:
  KM_DEVICE static void sum_rows(const Rows& rows) {
    const Params& params = rows.params;
    const attention::Problem& problem = params.problem;
    const attention::Sequence& sequence = rows.sequence;
    const HugeRows<Config> huge{rows};
    const int head = rows.work.head;
    const auto o = sequence.by_query<typename Roles::o>(problem.o, head, problem.hdim_v);
    const auto d_o = sequence.by_query<typename Roles::d_o>(params.d_o, head, problem.hdim_v);
    Packed<typename Roles::o, Rows::kRun> outputs[Rows::kPasses];
    Packed<typename Roles::d_o, Rows::kRun> gradients[Rows::kPasses];
    float lse[Rows::kPasses];
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; ++pass) {
      outputs[pass] = Rows::template read<Config::pad_hdim_v>(o, rows.query(pass), rows.has_row(pass));
      gradients[pass] = Rows::template read<Config::pad_hdim_v>(d_o, rows.query(pass), rows.has_row(pass));
      lse[pass] = rows.has_row(pass) ? huge.lse_of(head, rows.query(pass)) : -infinity();
    }

    const float* sink = sequence.sink(problem, head);
    float sink_term = 0, largest_d = 0, largest_d_o = 0;
    bool any_huge = false;
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; ++pass) {
      const float d = Rows::dot(gradients[pass], outputs[pass]);
      if (Rows::col() == 0 && rows.has_row(pass)) store_float(d_at(rows, rows.query(pass)), d);
      if (sink && !(abs(lse[pass]) > kHugeLse<Config>)) sink_term -= exp2((*sink - lse[pass]) * kLog2E) * d;
      any_huge |= huge.is_huge(lse[pass]);
      if constexpr (kScalesGradients<Config>) {
        largest_d = larger_finite(largest_d, abs(d));
        largest_d_o = larger_finite(largest_d_o, Rows::dot(gradients[pass], gradients[pass]));
      }
    }
    if constexpr (kScalesGradients<Config>) {
      record(rows, &HeadSummary::d, largest_d);
      record(rows, &HeadSummary::d_o, largest_d_o);
    }
    if (wave_any(any_huge)) {
      KM_NO_UNROLL
      for (int pass = 0; pass < Rows::kPasses; ++pass) {
        const attention::Mass mass = huge.sum_again(rows.query(pass));
        if (sink && mass.weight != 0 && Rows::col() == 0)
          sink_term -= mass.share(*sink) * load_float(d_at(rows, rows.query(pass)));
      }
    }
    if (!params.dsinks.data) return;
    sink_term = reduce_lanes<kWaveSize - Rows::kTeamSize>(sink_term, Sum{});
    if (lane_id() == 0)
      params.sink_terms[i64(rows.index) * (Rows::kThreads / kWaveSize) + warp_id()] = sink_term;
  }

  KM_DEVICE static auto* d_at(const Rows& rows, int query) {
    return rows.sequence.template of_query<typename Roles::d>(rows.params.d, rows.work.head, query);
  }

  KM_DEVICE static void measure_values(const Rows& rows) {
    const attention::Problem& problem = rows.params.problem;
    const attention::Range seen = attention::Window<WithEveryFeature<Config>>(problem, rows.sequence).seen();
    const auto v = rows.sequence.template by_key<typename Roles::v>(problem.v, rows.key_head, problem.hdim_v);
    float largest = 0;
    rows.for_own_keys(seen.end, [&](int first) {
      Packed<typename Roles::v, Rows::kRun> values[Rows::kPasses];
      KM_UNROLL
      for (int pass = 0; pass < Rows::kPasses; ++pass) {
        const int key = first + pass * Rows::kTeams + Rows::team();
        values[pass] = Rows::template read<Config::pad_hdim_v>(v, key, seen.holds(key, 1));
      }
      KM_UNROLL
      for (int pass = 0; pass < Rows::kPasses; ++pass)
        largest = larger_finite(largest, Rows::dot(values[pass], values[pass]));
    });
    record(rows, &HeadSummary::v, largest);
  }

  // A row that is not finite spoils its own results, and must not set the scale of the others.
  KM_DEVICE static float larger_finite(float largest, float value) {
    return value < infinity() ? max(largest, value) : largest;
  }

  KM_DEVICE static void record(const Rows& rows, u32 HeadSummary::* member, float largest) {
    largest = reduce_lanes<kWaveSize - Rows::kTeamSize>(largest, Max{});
    if (lane_id() == 0 && largest > 0 && rows.sequence.keys > 0)
      atomic_max(&(summary_of(rows.params, rows.sequence, rows.key_head).*member), bit_cast<u32>(largest));
  }
};

}  // namespace km::fmha_bwd
