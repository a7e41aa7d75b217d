// A warp's 16 keys against a tile of queries: Pᵀ and dSᵀ from the products K·Qᵀ and V·dOᵀ.
#pragma once

#include "backward/hopper/feed.h"
#include "common/dropout.h"
#include "common/score.h"
#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

// A number of products that were started and need not be done yet.
template <int Count>
struct Pending {
  static constexpr int kCount = Count;
};

template <class Config>
struct TransposedScores {
  static constexpr int kM = Config::tile::m;
  using S = hopper::Rows16<kM>;
  using Scores = hopper::Accumulator<kM>;

  const attention::Problem& problem;
  const Job<Config>& job;
  Factors<Config> factors;
  const Statistics<kM>& statistics;
  int head, query, key;

  // Leaves in `p` what finish_gradients needs: each weight times its score's derivative, marked if dropout
  // removes it. The result is for kept_weights.
  template <int Pending, class BiasView = Nothing>
  KM_DEVICE auto finish_weights(Scores& p, BiasView bias = {}) const {
    using namespace attention;
    ScoreFunction<Config, S, !kOnlyScales<Config>, true> score(problem, job.sequence, head, key);
    // The job's range is found once, and takes no register of a thread's own. A warp's is tighter at the last
    // keys.
    if constexpr (Window<Config>::kMasked || (kM == 128 && Config::deterministic))
      score.shown = job.see_every_key;
    const ColumnValues offsets(statistics.offsets);
    Scores derivatives, kept;
    hopper::finish_product<Pending>(p);
    score.apply(p, query, bias, derivatives, [&] {
      offsets.for_each([&](int i, float offset) { p[i] = p[i] * to_log2<Config>(problem) - offset; });
    });
    const auto finish = [&](int i, bool dropped) {
      const float weight = exp2(p[i]);
      kept[i] = dropped ? 0 : weight;
      p[i] = marked(kIsCurved<Config> ? weight * derivatives[i] : weight, dropped);
    };
    if constexpr (Config::dropout::none) {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) finish(i, false);
    } else {
      Dropout(problem, job.sequence.index, head).apply<typename S::Transposed>(query, key, finish);
    }
    if constexpr (kIsCurved<Config>) {
      return hopper::round_to<typename Config::dtype::gemm>(kept);
    } else {
      return Nothing{};  // kept_weights finds it later, which spares its registers meanwhile
    }
  }

  // P, rounded and without what dropout removes. It still lacks dropout's scale.
  template <class Rounded>
  KM_DEVICE static auto kept_weights(Scores p, const Rounded& rounded) {
    if constexpr (attention::kIsCurved<Config>) {
      return rounded;
    } else {
      KM_UNROLL
      for (int i = 0; i < S::kSize; ++i) p[i] = is_dropped(p[i]) ? 0 : p[i];
      return hopper::round_to<typename Config::dtype::gemm>(p);
    }
  }

  template <class Weights>
  KM_DEVICE void finish_gradients(const Weights& p, Scores& ds) const {
    const float of_dp = factors.of_dp(problem);
    const ColumnValues d(statistics.d);
    hopper::finish_product<0>(ds);
    d.for_each([&](int i, float own) {
      const float of_dropped = attention::kIsCurved<Config> ? -p[i] : p[i];
      ds[i] = is_dropped(p[i]) ? of_dropped * own : p[i] * (ds[i] * of_dp - own);
    });
  }

  // The mark is the sign, or the last bit where a derivative may have taken the sign.
  KM_DEVICE static float marked(float weight, bool dropped) {
    if constexpr (Config::dropout::none) return weight;
    if constexpr (attention::kIsCurved<Config>)
      return bit_cast<float>((bit_cast<u32>(weight) & ~1u) | dropped);
    return dropped ? -weight : weight;
  }

  KM_DEVICE static bool is_dropped(float weight) {
    return !Config::dropout::none && (attention::kIsCurved<Config> ? bit_cast<u32>(weight) & 1 : weight < 0);
  }

  // One of the statistics for each of a lane's queries. Make it before the wait for a product.
  struct ColumnValues {
    static constexpr int kLoads = S::kSize / 8;
    // wgmma keeps shared memory busy, so the loads start early where registers allow.
    static constexpr int kEarly =
        kM == 64 && Config::dropout::none && !attention::kIsCurved<Config> && Config::hdim != 192 ? kLoads
                                                                                                  : 0;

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
