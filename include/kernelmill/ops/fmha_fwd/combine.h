// Merges the splits of one query and head into the output.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/ops/fmha_fwd/partial.h"

namespace km::fmha_fwd {

template <class Config>
struct CombineKernel {
  using Params = SplitParams;
  static constexpr int kThreads = Config::block_size, kBlocksPerCu = 1;
  // A team of threads covers the row, and the teams share out the splits.
  static constexpr int kTeamSize = Config::hdim / Partial::kCols, kTeams = kThreads / kTeamSize;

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
    wait_for_previous_kernel();
    if (Config::mode::group && query >= sequence.queries) return;

    const i64 first = first_partial(params, sequence, head, query);
    Merger own;
    _Pragma("unroll 4") for (int split = team; split < (col < problem.hdim_v ? params.splits : 0);
                             split += kTeams) {
      own.add({params.partial_lse[first + split],
               load<Partial::kCols>(params.partial_o + (first + split) * params.pitch + col)});
    }
    shared.of_team[team][member] = own.result();
    block_barrier();
    if (team > 0) return;
    _Pragma("unroll 4") for (int other = 1; other < kTeams; ++other) own.add(shared.of_team[other][member]);
    store_result<typename Config::dtype>(problem, sequence, head, query, col, own.result());
  }
};

}  // namespace km::fmha_fwd
