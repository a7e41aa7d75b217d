// A warp's 16 keys against a tile of queries: Pᵀ and dSᵀ from the products K·Qᵀ and V·dOᵀ.
#pragma once

#include "backward/hopper/feed.h"
#include "common/dropout.h"
#include "common/score.h"
#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

template <class Config>
struct TransposedScores {
  static constexpr int kM = Config::tile::m;
  using S = hopper::Rows16<kM>;
  using Scores = hopper::Accumulator<kM>;

  const attention::Problem& problem;
  const Job<Config>& job;
  const Statistics<kM>& statistics;
  int head, query, key;

  // A weight that dropout removes comes out negated, since dS still needs it.
  template <int Pending>
  KM_DEVICE void finish_weights(Scores& p) const {
    using namespace attention;
    constexpr bool kScales = !kOnlyScales<Config>;
    const ScoreFunction<Config, S, kScales, true> score(problem, job.sequence, head, key);
    const float to_log2 = kScales ? kLog2E : problem.scale * kLog2E;
    const ColumnValues lse(statistics.lse);
    hopper::finish_product<Pending>(p);
    score.apply(p, query, Nothing{},
                [&] { lse.for_each([&](int i, float own) { p[i] = p[i] * to_log2 - own; }); });
    KM_UNROLL
    for (int i = 0; i < S::kSize; ++i) p[i] = exp2(p[i]);
    if constexpr (!Config::dropout::none) {
      Dropout(problem, job.sequence.index, head)
          .apply<typename S::Transposed>(query, key,
                                         [&](int i, bool dropped) { p[i] = dropped ? -p[i] : p[i]; });
    }
  }

  KM_DEVICE void finish_gradients(const Scores& p, Scores& ds) const {
    const float gain = Config::dropout::none ? 1 : problem.dropout.scale;
    const ColumnValues d(statistics.d);
    hopper::finish_product<0>(ds);
    d.for_each(
        [&](int i, float own) { ds[i] = is_dropped(p[i]) ? p[i] * own : p[i] * (ds[i] * gain - own); });
  }

  // It still lacks dropout's scale.
  KM_DEVICE static auto kept_weights(Scores p) {
    KM_UNROLL
    for (int i = 0; i < S::kSize; ++i) p[i] = is_dropped(p[i]) ? 0 : p[i];
    return hopper::round_to<typename Config::dtype::gemm>(p);
  }

  KM_DEVICE static bool is_dropped(float weight) { return !Config::dropout::none && weight < 0; }

  // One of the statistics for each of a lane's queries. Make it before the wait for a product.
  struct ColumnValues {
    static constexpr int kLoads = S::kSize / 8;
    // wgmma keeps shared memory busy, so the loads start early where registers allow.
    static constexpr int kEarly = kM == 64 && Config::dropout::none ? kLoads : 0;

    const float* values;
    Packed<float, 4> early[kLoads];

    KM_DEVICE explicit ColumnValues(const float* all) : values(all + lane_id() % 4 * 4) {
      KM_UNROLL
      for (int i = 0; i < kEarly; ++i) early[i] = load<4>(values + 16 * i);
    }

    // Calls function(slot, value) with the value of each slot's query.
    template <class Function>
    KM_DEVICE void for_each(Function function) const {
      KM_UNROLL
      for (int i = 0; i < kLoads; ++i) {
        const auto four = i < kEarly ? early[i] : load<4>(values + 16 * i);
        KM_UNROLL
        for (int slot = 0; slot < 8; ++slot) function(8 * i + slot, four[slot / 4 * 2 + slot % 2]);
      }
    }
  };
};

}  // namespace km::fmha_bwd
