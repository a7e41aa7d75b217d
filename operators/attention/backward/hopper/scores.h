// A warp's 16 keys against a tile of queries: Pᵀ and dSᵀ from the products K·Qᵀ and V·dOᵀ.
#pragma once

#include "backward/hopper/feed.h"
#include "common/dropout.h"
#include "common/scores.h"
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
    const typename Job<Config>::Window window(problem, job.sequence);
    const auto keys = for_own_rows<S>([&](int row) { return key + row; });
    finish_with<Pending>(p, statistics.lse,
                         [&](int i, float lse) { p[i] = p[i] * (problem.scale * kLog2E) - lse; });
    if constexpr (Config::bias::alibi) {
      const float slope = job.sequence.slope(problem, head) * kLog2E;
      add_alibi(p, for_own_rows<S>([&](int) { return slope; }), -window.shift, keys, query);
    }
    if (window.cuts(query, kM, key, 16)) {
      hide_outside<Config::mask>(p, -infinity(), [&](int number) {
        const Range seers = window.queries_of(keys[number], keys[number]);
        return Range{seers.begin - query, seers.end - query};
      });
    }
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
    finish_with<0>(ds, statistics.d,
                   [&](int i, float d) { ds[i] = is_dropped(p[i]) ? p[i] * d : p[i] * (ds[i] * gain - d); });
  }

  // It still lacks dropout's scale.
  KM_DEVICE static auto kept_weights(Scores p) {
    KM_UNROLL
    for (int i = 0; i < S::kSize; ++i) p[i] = is_dropped(p[i]) ? 0 : p[i];
    return hopper::round_to<typename Config::dtype::gemm>(p);
  }

  KM_DEVICE static bool is_dropped(float weight) { return !Config::dropout::none && weight < 0; }

  // Waits for a product, and calls function(slot, value) with the value of each slot's query.
  template <int Pending, class Function>
  KM_DEVICE static void finish_with(Scores& scores, const float* values, Function function) {
    constexpr int kLoads = S::kSize / 8;
    // wgmma keeps shared memory busy, so the loads start early where registers allow.
    constexpr int kEarly = kM == 64 && Config::dropout::none ? kLoads : 0;
    Packed<float, 4> own[kLoads];
    const auto read = [&](int i) { own[i] = load<4>(values + 16 * i + lane_id() % 4 * 4); };
    KM_UNROLL
    for (int i = 0; i < kEarly; ++i) read(i);
    hopper::finish_product<Pending>(scores);
    KM_UNROLL
    for (int slot = 0; slot < S::kSize; ++slot) {
      if (slot % 8 == 0 && slot / 8 >= kEarly) read(slot / 8);
      function(slot, own[slot / 8][slot % 8 / 4 * 2 + slot % 2]);
    }
  }
};

}  // namespace km::fmha_bwd
