// Merges the splits of one query and head into the output.
#pragma once

#include "decoding/partial.h"
#include "kernelmill/core/kernel.h"

namespace km::fmha_fwd {

template <class Config>
struct CombineKernel {
  using Params = SplitParams;
  static constexpr int kThreads = Config::block_size, kBlocksPerCu = 1;
  // A team of threads covers the row, and the teams share out the splits.
  static constexpr int kTeamSize = Config::hdim / Partial::kCols, kTeams = kThreads / kTeamSize;
  static constexpr int kLoadsAtOnce = 2;

  struct Shared {
    Partial of_team[kTeams][kTeamSize];
  };

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const attention::Problem& problem = params.problem;
    u32 index = block_x();
    const int head = take_digit(index, problem.heads_q);
    const auto sequence = attention::Sequence::find<Config>(problem, take_digit(index, problem.batch));
    const int query = index, team = thread_id() / kTeamSize, member = thread_id() % kTeamSize;
    const int col = member * Partial::kCols;
    if (query >= sequence.queries) return;
    const i64 first = first_partial(params, sequence, head, query);
    const int splits = col < problem.hdim_v ? params.splits : 0;
    wait_for_previous_kernel();

    Merger own;
    KM_NO_UNROLL
    for (int split = team; split < splits; split += kLoadsAtOnce * kTeams) {
      Partial partials[kLoadsAtOnce];
      KM_UNROLL
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        const i64 at = first + min(split + i * kTeams, splits - 1);
        partials[i] = {params.partial_lse[at],
                       load<Partial::kCols>(params.partial_o + at * params.pitch + col)};
        if (split + i * kTeams >= splits) partials[i] = {-infinity(), {}};
      }
      KM_UNROLL
      for (int i = 0; i < kLoadsAtOnce; ++i) own.add(partials[i]);
    }
    shared.of_team[team][member] = own.result();
    block_barrier();
    if (team > 0) return;
    KM_NO_UNROLL
    for (int other = 1; other < kTeams; ++other) own.add(shared.of_team[other][member]);
    store_result<typename Config::dtype>(problem, sequence, head, query, col, own.result());
  }
};

}  // namespace km::fmha_fwd
