#pragma once

#include "common/divisor.h"
#include "common/params.h"

namespace km::fmha_fwd {

// Where a paged cache keeps each sequence's keys.
struct Paging {
  Tensor<2> table;
  attention::Divisor page_size;
  u32 last_page;
};

struct Params {
  attention::Problem problem;
  attention::TileOrder order;
  Paging paging;
};

// Keys and values as TMA loads them.
struct KeyMaps {
  attention::RowMaps k, v;
  int box_rows;  // never more than one page holds of a tile
};

struct TmaParams : Params {
  u32* tickets;  // zeroed, where blocks must take tiles as they get free; else null
  attention::RowMaps q, bias;
  KeyMaps keys;
};

// What the start of a job counts for in a share, in tiles of keys.
inline constexpr int kCostOfStartingShort = 3, kCostOfStartingTall = 1;

// How the split-KV kernels cut the keys into shares. decoding/jobs.h explains it.
struct Sharing {
  bool by_lengths;
  attention::Divisor shares, blocks_per_share, heads_k, group;
  attention::Divisor
      row_tiles;            // of a band; without by_lengths, of a batch entry, or the slots of common/work.h
  int longest_evict_first;  // the longest share whose keys give way first in the L2 cache
};

// Rows whose keys several blocks took. Each but the first of them leaves this for the combine kernel.
struct alignas(16) Cut {
  int part, parts;  // part is 0 where a block went on with no such rows
  int entry, first_query, key_head, first_row, rows;
};

// The workspace. A slot holds one block's result for some rows, over its own keys.
struct Partials {
  float* values;  // [slot][row][pitch]
  void* masses;   // attention::Mass [slot][row]
  Cut* cuts;      // [block]; null in batch mode with even shares
  int rows, pitch;
  int first_part_offset;  // from a block's number to its slot for a cut that it begins
};

struct SplitParams {
  attention::Problem problem;
  Paging paging;
  Tensor<1> k_scale, v_scale;
  Sharing sharing;
  Partials partials;
};

struct DecodingTmaParams : SplitParams {
  TensorMap k, v;
};

struct TallTmaParams : SplitParams {
  KeyMaps keys;
};

struct CombineParams : SplitParams {
  attention::Divisor blocks_per_part;
};

}  // namespace km::fmha_fwd
