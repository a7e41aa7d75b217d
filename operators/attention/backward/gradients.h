// The arithmetic that every backward pipeline shares, from scores to P and dS and on to the results.
//
// P and dS are rounded to the inputs' type for the matrix unit. In fp16 either could be subnormal, which
// gfx90a flushes to zero, and dS could overflow. So there both are scaled by powers of two.
#pragma once

#include "backward/params.h"
#include "common/score.h"

namespace km::fmha_bwd {

template <class Config>
inline constexpr bool kScalesGradients = kSame<typename Config::dtype::gemm, fp16>;

// Past this, the rounding error of a float32 lse would show in P. The main kernel gives such a row zero
// weights, and leaves it to huge_rows.h.
template <class Config>
inline constexpr float kHugeLse = kSame<typename Config::dtype::gemm, fp16> ? 0x1p11f : 0x1p14f;

template <class Config>
inline constexpr int kWeightDoublings = kScalesGradients<Config> ? 12 : 0;

// P is exp2(score·to_log2 - this), for what the score function leaves. Rows without keys get zero weights
// too.
template <class Config>
KM_DEVICE float exponent_offset(float lse) {
  return abs(lse) > kHugeLse<Config> ? infinity() : lse * kLog2E - kWeightDoublings<Config>;
}

template <class Config>
KM_DEVICE float to_log2(const attention::Problem& problem) {
  return attention::kOnlyScales<Config> ? problem.scale * kLog2E : kLog2E;
}

KM_DEVICE HeadSummary& summary_of(const Params& params, const attention::Sequence& sequence, int key_head) {
  return params.summaries[max(sequence.index, 0) * params.problem.heads_k + key_head];
}

// dS is P·(dP·of_dp() - D·of_d()). The other members undo the scaling.
template <class Config>
struct Factors {
  static constexpr float kOfWeights = 1 << kWeightDoublings<Config>;

  float of_difference;

  // Brings a bound on |dP - D| to between 1 and 2. Every kernel must find the same bits.
  KM_DEVICE static Factors find(const Params& params, const attention::Sequence& sequence, int key_head) {
    if constexpr (!kScalesGradients<Config>) return {1};
    const HeadSummary& summary = summary_of(params, sequence, key_head);
    const float dp = exp2(0.5f * (log2(bit_cast<float>(summary.d_o)) + log2(bit_cast<float>(summary.v))));
    const float bound = fma(dp, params.problem.dropout.scale, bit_cast<float>(summary.d));
    return {bit_cast<float>((254 - min(max(int(bit_cast<u32>(bound) >> 23), 64), 200)) << 23)};
  }

  KM_DEVICE float of_d() const { return kScalesGradients<Config> ? of_difference : 1; }
  KM_DEVICE float of_dp(const attention::Problem& problem) const { return of_d() * gain(problem); }
  KM_DEVICE float of_dbias() const { return kScalesGradients<Config> ? reciprocal(of_d() * kOfWeights) : 1; }
  KM_DEVICE float of_dq_and_dk(const attention::Problem& problem) const { return of_dbias() * problem.scale; }
  KM_DEVICE static float of_dv(const attention::Problem& problem) { return gain(problem) / kOfWeights; }

 private:
  KM_DEVICE static float gain(const attention::Problem& problem) {
    return Config::dropout::none ? 1 : problem.dropout.scale;
  }
};

// Adds up to Cols columns of a warp's tile to float32 sums, whose first row and column it starts at.
template <bool PadRows, int Pitch, int Cols = Pitch, class L>
KM_DEVICE void add_to_sums(const Matrix<float>& sums, const Tile<L>& tile) {
  constexpr int kRun = min(L::kColRun, 4);
  const int own_row = L::lane_row(lane_id());
  float* own = sums.data + own_row * Pitch + L::lane_col(lane_id());
  for_each_run<kRun>(tile, [&](int row, int col, const float* values) {
    if (col < min(L::kCols, Cols) && (!PadRows || own_row + row < sums.rows))
      atomic_add<kRun>(own + row * Pitch + col, values);
  });
}

// Calls function(matrix) with a sequence's block of dbias, in the type that this call has.
template <class Config, class Function>
KM_DEVICE void with_dbias(const Params& params, const attention::Sequence& sequence, int head,
                          Function function) {
  if (params.problem.bias_fp32) return function(sequence.by_score<float>(params.dbias, head));
  function(sequence.by_score<typename Config::dtype::dbias>(params.dbias, head));
}

}  // namespace km::fmha_bwd
