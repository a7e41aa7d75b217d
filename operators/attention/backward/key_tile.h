// A block's work in the main kernel: a tile of keys, and the query heads that it walks over.
#pragma once

#include "backward/gradients.h"
#include "common/work.h"

namespace km::fmha_bwd {

// With rounds, an index stands for a split, which takes one tile in each round.
template <class Config>
struct KeyTile {
  static constexpr int kN = Config::tile::n;

  attention::Sequence sequence;
  int key_head, part, key, split;
  int slot;  // over the whole call; a sequence's tiles follow each other

  KM_DEVICE KeyTile(const Params& params, u32 index, int round) {
    using namespace attention;
    const Problem& problem = params.problem;
    Work work = work_at(params.order, index, problem.heads_k * params.parts);
    split = 0;
    slot = (work.sequence * problem.heads_k * params.parts + work.head) * params.order.tiles + work.tile;
    if (has_rounds(params)) {
      split = work.tile;
      work.tile += round * params.order.tiles;
      work.sequence -= Config::mode::group;
    } else {
      work = in_sequence<Config>(problem, key_tiling(problem, kN), work);
    }
    sequence = Sequence::find<Config>(problem, work.sequence);
    u32 head = work.head;
    part = take_digit(head, params.parts);
    key_head = head;
    key = work.tile * kN;
  }

  KM_DEVICE static bool has_rounds(const Params& params) {
    return Config::deterministic && !Config::pipeline::wgmma && params.has_rounds;
  }

  KM_DEVICE bool has_keys() const { return key < sequence.key_slot; }

  KM_DEVICE attention::Range heads(const Params& params) const {
    const int count = u32(params.problem.group) / params.parts,
              first = key_head * params.problem.group + part * count;
    return {first, first + count};
  }

  KM_DEVICE Matrix<float> dq_sums(const Params& params, int head) const {
    auto sums = sequence.by_query<float>(params.dq_sums, head, Config::hdim);
    sums.data += split * params.split_stride;
    return sums;
  }

  // This tile's rows of dk_sums or dv_sums.
  KM_DEVICE Matrix<float> sums_in(const Params& params, const Tensor<4>& tensor) const {
    auto sums = sequence.by_key<float>(tensor, key_head, Config::hdim).below(key);
    sums.data += part * params.part_stride;
    return sums;
  }

  // This tile's rows of dk or dv.
  template <class T>
  KM_DEVICE Matrix<T> rows_in(const Tensor<4>& tensor, int cols) const {
    return sequence.whole_slot().by_key<T>(tensor, key_head, cols).below(key);
  }
};

}  // namespace km::fmha_bwd
