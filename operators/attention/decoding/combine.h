// Merges the parts of the rows whose keys were cut, into the output. Each part but the first has some
// blocks here, and they share out the rows, so the work is even however the keys were cut.
#pragma once

#include "decoding/partial.h"
#include "kernelmill/core/kernel.h"

namespace km::fmha_fwd {

template <class Config>
struct CombineKernel {
  using Params = CombineParams;
  static constexpr int kThreads = Config::block_size, kBlocksPerCu = 1;
  // A team of threads covers a row. Where there are more teams than rows, they share out a row's parts.
  static constexpr int kTeamSize = Config::hdim / Partial::kCols, kTeams = kThreads / kTeamSize;
  static constexpr int kLoadsAtOnce = 4;

  struct Shared {
    Partial of_team[kTeams][kTeamSize];
  };

  // Merges every `step`-th part of a row, from `first` on.
  KM_DEVICE static Partial merge(const Params& params, int first_block, int parts, int first, int step,
                                 int row, int col) {
    Partial merged = Partial::none();
    KM_NO_UNROLL
    for (; first < parts; first += kLoadsAtOnce * step) {
      Partial loaded[kLoadsAtOnce];
      KM_UNROLL
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        const int part = min(first + i * step, parts - 1);
        const int slot = first_block + (part ? part * params.sharing.blocks_per_share.value
                                             : params.partials.first_part_offset);
        const PartialRow at = PartialRow::at(params.partials, slot, row);
        loaded[i] = {*at.mass, load<Partial::kCols>(at.values + col)};
      }
      KM_UNROLL
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        if (first + i * step < parts) merged.add(loaded[i]);
      }
    }
    return merged;
  }

  // A block's cut in batch mode with even shares. Reading it would add a wait for memory to the call.
  KM_DEVICE static Cut even_cut(const Params& params, u32 block) {
    const Sharing& sharing = params.sharing;
    u32 entry = sharing.blocks_per_share.take_digit(block);
    const int first_row = sharing.row_tiles.take_digit(entry) * params.partials.rows;
    const int key_head = sharing.heads_k.take_digit(entry);
    const int rows = min(params.partials.rows, params.problem.seqlen_q * params.problem.group - first_row);
    return {int(block), sharing.shares.value, int(entry), 0, key_head, first_row, rows};
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const attention::Problem& problem = params.problem;
    const int team = thread_id() / kTeamSize, member = thread_id() % kTeamSize, col = member * Partial::kCols;
    const int blocks_per_part = params.blocks_per_part.value,
              blocks_per_share = params.sharing.blocks_per_share.value;
    u32 index = block_x();
    const int rank = params.blocks_per_part.take_digit(index), block = blocks_per_share + index;
    Cut cut = even_cut(params, block);
    wait_for_previous_kernel();

    if (params.partials.cuts) cut = params.partials.cuts[block];
    if (cut.part == 0) return;
    const int rows_each = ceil_div(cut.rows, (cut.parts - 1) * blocks_per_part);
    const int begin = ((cut.part - 1) * blocks_per_part + rank) * rows_each,
              end = min(begin + rows_each, cut.rows);
    int team_bits = 0;  // of the teams on one row
    while (rows_each << (team_bits + 1) <= kTeams) ++team_bits;
    const int teams_per_row = 1 << team_bits, first_part = team & (teams_per_row - 1);
    const attention::Sequence sequence{0, cut.entry, cut.first_query, 0, 0, 0, 0, 0};
    KM_NO_UNROLL
    for (int first_row = begin; first_row < end; first_row += kTeams) {
      const int row = first_row + (team >> team_bits);
      const bool inside = row < end && col < problem.hdim_v;
      Partial own = merge(params, block - cut.part * blocks_per_share, inside ? cut.parts : 0, first_part,
                          teams_per_row, row, col);
      if (teams_per_row > 1) {  // and so this is the only turn
        shared.of_team[team][member] = own;
        block_barrier();
      }
      if (first_part > 0 || !inside) continue;
      KM_NO_UNROLL
      for (int other = 1; other < min(teams_per_row, cut.parts); ++other)
        own.add(shared.of_team[team + other][member]);
      u32 query = cut.first_row + row;
      const int head = cut.key_head * problem.group + params.sharing.group.take_digit(query);
      store_result<typename Config::dtype>(problem, sequence, head, query, col, own);
    }
  }
};

}  // namespace km::fmha_fwd
