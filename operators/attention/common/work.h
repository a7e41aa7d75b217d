// From a block's number to its tile of a sequence and a head.
//
// In group mode the lengths live on the device. The grid therefore has slots for the tiles of all sequences
// together: one for each whole tile of the total length, and one more for each sequence.
#pragma once

#include "common/sequence.h"

namespace km::attention {

struct Work {
  int tile, head, sequence;
};

// What a kernel cuts into tiles of `rows` rows. A query or key is `repeats` rows.
struct Tiling {
  const int* starts;
  int total, rows, repeats = 1;
};

KM_DEVICE Tiling query_tiling(const Problem& problem, int rows, int repeats = 1) {
  return {problem.seqstart_q, problem.seqlen_q, rows, repeats};
}

KM_DEVICE Tiling key_tiling(const Problem& problem, int rows) {
  return {problem.seqstart_k, problem.seqlen_k, rows};
}

// Here `sequence` is the tensors' batch entry, and `tile` counts through the whole entry.
KM_DEVICE Work work_at(const TileOrder& order, u32 index, int heads_per_entry) {
  u32 within = take_digit(index, order.tiles * order.heads_together);
  const int first_head = index * order.heads_together;
  u32 head = first_head + take_digit(within, min(order.heads_together, order.heads - first_head));
  const int own_head = take_digit(head, heads_per_entry);
  return {int(within), own_head, int(head)};
}

// In group mode, finds the sequence that owns a slot. The tile may lie past that sequence's end.
template <class Config>
KM_DEVICE Work in_sequence(const Problem& problem, const Tiling& tiling, Work work) {
  if constexpr (Config::mode::group) {
    int low = -1, low_slot = 0;
    KM_NO_UNROLL
    for (int high = problem.batch; low < high;) {
      const int middle = low + (high - low + 1) / 2;
      const u32 start = start_of(tiling.starts, middle, problem.batch, tiling.total);
      const int slot = start * tiling.repeats / tiling.rows + middle + 1;
      if (slot <= work.tile) {
        low = middle;
        low_slot = slot;
      } else {
        high = middle - 1;
      }
    }
    return {work.tile - low_slot, work.head, low};
  }
  return work;
}

// The last tiles of queries go first, since a causal mask makes them the longest.
template <class Config>
KM_DEVICE Work find_query_tile(const Problem& problem, const TileOrder& order, u32 index, int rows) {
  Work work = work_at(order, index, problem.heads_q);
  work.tile = order.tiles - 1 - work.tile;
  return in_sequence<Config>(problem, query_tiling(problem, rows), work);
}

}  // namespace km::attention
