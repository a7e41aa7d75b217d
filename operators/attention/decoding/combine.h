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
    // Every row of the tensors has its splits, so a whole batch entry counts as one sequence here.
    const int query = take_digit(index, problem.seqlen_q), entry = index;
    const attention::Sequence sequence{entry, entry, 0, problem.seqlen_q, 0, 0, 0, 0};
    const int team = thread_id() / kTeamSize, member = thread_id() % kTeamSize;
    const int col = member * Partial::kCols;
    const i64 first = first_partial(params, sequence, head, query);
    const int splits = col < problem.hdim_v ? params.splits : 0;
    wait_for_previous_kernel();

    Partial own = Partial::none();
    KM_NO_UNROLL
    for (int split = team; split < splits; split += kLoadsAtOnce * kTeams) {
      Partial partials[kLoadsAtOnce];
      KM_UNROLL
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        const i64 at = first + min(split + i * kTeams, splits - 1);
        partials[i] = {static_cast<const attention::Mass*>(params.partial_masses)[at],
                       load<Partial::kCols>(params.partial_o + at * params.pitch + col)};
        if (split + i * kTeams >= splits) partials[i] = Partial::none();
      }
      KM_UNROLL
      for (int i = 0; i < kLoadsAtOnce; ++i) own.add(partials[i]);
    }
    shared.of_team[team][member] = own;
    block_barrier();
    if (team > 0) return;
    KM_NO_UNROLL
    for (int other = 1; other < kTeams; ++other) own.add(shared.of_team[other][member]);
    store_result<typename Config::dtype>(problem, sequence, head, query, col, own);
  }
};

}  // namespace km::fmha_fwd
