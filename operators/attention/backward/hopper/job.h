// A tile of keys, and the queries that see them.
#pragma once

#include "backward/params.h"
#include "common/sequence.h"
#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

// In deterministic mode an index stands for a split, which takes one tile in each round.
template <class Config>
struct Job {
  using Window = attention::Window<Config>;
  static constexpr int kM = Config::tile::m, kN = Config::tile::n;

  attention::Sequence sequence;
  int key_head, key, split;
  attention::Range tiles;

  KM_DEVICE static bool exists(const Params& params, u32 index) {
    return index < u32(params.order.tiles * params.order.heads);
  }

  KM_DEVICE Job(const Params& params, u32 index, int round) {
    using namespace attention;
    const Work work = find_work(params.order, index, params.problem.heads_k);
    sequence = Sequence::find<Config>(params.problem, work.sequence);
    key_head = work.head;
    key = (work.tile + round * params.order.tiles) * kN;
    split = Config::deterministic && params.deterministic ? work.tile : 0;
    tiles = tiles_of(Window(params.problem, sequence).queries_of(key, key + kN - 1), kM);
  }

  KM_DEVICE bool has_tiles() const { return tiles.begin < tiles.end; }

  // Calls function(head, query, is_first) for each tile of queries.
  template <class Function>
  KM_DEVICE void for_each_tile(int group, Function function) const {
    bool is_first = true;
    KM_NO_UNROLL
    for (int head = key_head * group; head < (key_head + 1) * group; ++head) {
      KM_NO_UNROLL
      for (int query = tiles.begin * kM; query < tiles.end * kM; query += kM, is_first = false)
        function(head, query, is_first);
    }
  }

  // Each writes a warp's 16 keys, from `row` of the tile.
  KM_DEVICE void write_dk(const Params& params, int row, hopper::Accumulator<Config::hdim>& dk) const {
    dk.scale(params.problem.scale);
    const auto keys =
        sequence.whole_slot().by_key<typename Config::dtype::dk>(params.dk, key_head, params.problem.hdim_q);
    hopper::write_rows<Config::pad_hdim_q>(keys.below(key + row), dk);
  }

  KM_DEVICE void write_dv(const Params& params, int row, hopper::Accumulator<Config::hdim>& dv) const {
    if constexpr (!Config::dropout::none) dv.scale(params.problem.dropout.scale);
    const auto keys =
        sequence.whole_slot().by_key<typename Config::dtype::dv>(params.dv, key_head, params.problem.hdim_v);
    hopper::write_rows<Config::pad_hdim_v>(keys.below(key + row), dv);
  }
};

}  // namespace km::fmha_bwd
