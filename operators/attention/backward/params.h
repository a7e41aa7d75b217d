#pragma once

#include "common/params.h"

namespace km::fmha_bwd {

// What the first kernel finds out about one key head of one sequence. It starts as zeros.
struct HeadSummary {
  // In fp16, the bits of the largest squared norm of a row of dO, that of a row of V, and the largest |D|.
  u32 d_o, v, d;
  u32 has_huge_rows;  // see huge_rows.h
};

// Of all three kernels.
struct Params {
  attention::Problem problem;
  Tensor<4> d_o, dq, dk, dv, dbias;
  Tensor<1> dsinks;
  Tensor<3> d;       // rowsum(dO ∘ O)
  Tensor<3> masses;  // attention::Mass, of huge rows only
  HeadSummary* summaries;
  // What each wave of the first kernel adds to dsinks: [entry][head][sink_terms_per_head].
  float* sink_terms;
  int sink_terms_per_head;
  // The sums are float32, not yet scaled, and as wide as the main kernel's head dim.
  Tensor<4> dq_sums;
  i64 split_stride;      // between the copies of dq_sums
  int splits;            // copies; with rounds, each has one block adding to it
  bool dq_in_fragments;  // see dq_fragments.h
  // The query heads of a key head are cut into this many parts, each for a block of its own. With more than
  // one, or in place, dK and dV have sums too: in deterministic mode a copy for each part.
  int parts;
  Tensor<4> dk_sums, dv_sums;
  i64 part_stride;  // between those copies, or 0
  bool has_rounds;  // how a pipeline other than wgmma is deterministic
  // The last kernel's two steps. In place it runs once for each, since huge rows read what `converts`
  // replaces.
  bool adds_huge_rows, converts;
  // Row tiles in the small kernels; key tiles, or with rounds splits, in the main one.
  attention::TileOrder order;
};

struct TmaParams : Params {
  u32* tickets;   // zeroed; blocks take key tiles as they get free
  u32* progress;  // zeroed, in deterministic mode; else null. See hopper/dq_order.h
  attention::RowMaps q_maps, k_maps, v_maps, d_o_maps, bias_maps;
};

}  // namespace km::fmha_bwd
