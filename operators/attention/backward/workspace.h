// Host code: how the backward cuts up its work, and where its sums lie in the workspace.
#pragma once

#include "backward/params.h"
#include "host/overlaps.h"
#include "operator.h"

namespace km::host::attention {

// Whether a gradient replaces an input. Then all are written last, from sums.
template <class Args>
bool in_place(const Args& args) {
  const Tensor<4> gradients[] = {KM_TENSOR(args, dq), KM_TENSOR(args, dk), KM_TENSOR(args, dv)};
  const Tensor<4> inputs[] = {KM_TENSOR(args, q), KM_TENSOR(args, k), KM_TENSOR(args, v), KM_TENSOR(args, o),
                              KM_TENSOR(args, d_o)};
  for (const Tensor<4>& gradient : gradients) {
    for (const Tensor<4>& input : inputs) {
      if (same_view(gradient, input)) return true;
    }
  }
  return false;
}

// The tiles of one of the two small kernels in each head. Their blocks share out the keys too.
template <class Args, class RowInstance>
int64_t row_tiles(const Args& args, const RowInstance& instance) {
  const int64_t rows = instance.block_size * 32 / instance.hdim;
  if (args.seqstart_q) return tiles_or_slots(args, args.seqlen_q, rows);
  return max(1, ceil_div(max(args.seqlen_q, args.seqlen_k / (args.heads_q / args.heads_k)), rows));
}

// Into how many parts to cut a key head's query heads. Short blocks leave fewer CUs idle at the end, but
// each has its start and its end, and parts need sums of dK and dV. Costs are in steps over one tile.
template <class Args, class Instance>
int64_t choose_parts(const Args& args, const Instance& instance, int64_t resident, bool has_rounds) {
  constexpr double kBlockCost = 3, kSumsCost = 7;
  const int64_t group = args.heads_q / args.heads_k, most = min(group, 64);
  const double key_tiles = double(entries(args)) * args.heads_k * ceil_div(args.seqlen_k, instance.tile.n);
  const int64_t reach =
      min(args.chunk ? args.chunk : kUnbounded, min(left_of(args) + right_of(args), kUnbounded));
  const double steps =
      ceil_div(min(longest_query(args), reach + instance.tile.n), instance.tile.m) * double(group);
  // Under a causal mask blocks shrink to nothing, and the short ones fill what the long ones leave.
  const bool shrinks = is_masked(args) && reach >= longest_query(args) && !args.seqstart_q;
  int64_t best = 1;
  double lowest = 0;
  for (int64_t parts = 1; parts <= most; ++parts) {
    if (group % parts) continue;
    const int64_t copies = parts == 1 ? 0 : args.deterministic ? parts : 1;
    const double longest = steps / parts, beyond_the_mean = longest - key_tiles * steps / 2 / resident;
    const double idle = shrinks ? longest / 8 + (beyond_the_mean > 0 ? beyond_the_mean : 0) : longest / 2;
    const double cost = key_tiles * (parts * kBlockCost + copies * kSumsCost) / resident + idle;
    // With rounds, parts take the place of splits, whose copies of dQ's sums are larger.
    const bool better = has_rounds ? parts * args.batch * args.heads_k <= resident : cost < lowest;
    if (parts == 1 || better) best = parts, lowest = cost;
  }
  return best;
}

// Places are in floats. Everything before `d` starts as zeros.
struct Workspace {
  static constexpr int64_t kMostSplits = 32;

  bool in_fragments, has_rounds;
  int64_t parts, splits, pitch, dq_rows, key_rows, sink_terms_per_head;
  int64_t dk_sums, dv_sums, summaries, sink_terms, progress, tickets, d, masses, end;

  template <class Args, class Plan>
  Workspace(const Args& args, const Device& device, const Plan& plan) {
    const auto& main = *plan.fmha_bwd_dq_dk_dv;
    const auto& first = *plan.fmha_bwd_dot_do_o;
    const int64_t resident = device.compute_units * max(1, main.blocks_per_cu),
                  heads = max(1, args.batch) * args.heads_k;
    in_fragments = main.pipeline == decltype(main.pipeline)::wgmma;
    has_rounds = args.deterministic && !in_fragments;
    parts = choose_parts(args, main, resident, has_rounds);
    const int64_t most_splits = min(kMostSplits, ceil_div(longest_key(args), main.tile.n));
    splits = has_rounds ? max(1, min(most_splits, resident / (heads * parts))) : 1;
    pitch = main.hdim;
    dq_rows = in_fragments ? 16 * tiles_or_slots(args, args.seqlen_q, 16) : args.seqlen_q;
    key_rows = parts > 1 || in_place(args) ? entries(args) * args.heads_k * args.seqlen_k : 0;
    sink_terms_per_head = args.dsinks ? row_tiles(args, first) * first.block_size / device.wave_size : 0;

    const int64_t key_sums = (args.deterministic ? parts : 1) * key_rows * pitch;
    const int64_t query_rows = entries(args) * args.heads_q * args.seqlen_q;
    const int64_t jobs =
        entries(args) * args.heads_k * parts * tiles_or_slots(args, args.seqlen_k, main.tile.n);
    dk_sums = splits * entries(args) * args.heads_q * dq_rows * pitch;
    dv_sums = dk_sums + key_sums;
    summaries = dv_sums + key_sums;
    sink_terms = summaries + heads * sizeof(km::fmha_bwd::HeadSummary) / sizeof(float);
    progress = sink_terms + entries(args) * args.heads_q * sink_terms_per_head;
    tickets = progress + (args.deterministic && in_fragments ? jobs : 0);
    d = round_up(tickets + 1, 4);
    masses = d + round_up(query_rows, 2);
    end = masses + 2 * query_rows;
  }
};

}  // namespace km::host::attention
