// A tile of keys, and the queries that see them.
#pragma once

#include "backward/dq_fragments.h"
#include "backward/key_tile.h"
#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

inline constexpr int kConsumerWarps = 8;

template <class Config>
struct Job : KeyTile<Config> {
  static constexpr int kM = Config::tile::m, kN = Config::tile::n;

  attention::Range tiles;
  attention::Range see_every_key;  // queries

  KM_DEVICE static bool exists(const Params& params, u32 index) {
    return index < u32(params.order.tiles * params.order.heads);
  }

  KM_DEVICE Job(const Params& params, u32 index) : KeyTile<Config>(params, index, 0) {
    const attention::Window<Config> window(params.problem, this->sequence);
    tiles = tiles_of(window.queries_of(this->key, this->key + kN - 1), kM);
    see_every_key = window.queries_of_all(this->key, this->key + kN - 1);
  }

  KM_DEVICE bool has_tiles() const { return tiles.begin < tiles.end; }

  // Calls function(head, query, is_first) for each tile of queries.
  template <class Function>
  KM_DEVICE void for_each_tile(const Params& params, Function function) const {
    const attention::Range heads = this->heads(params);
    // One loop takes fewer registers than two, which head dim 192 needs. Elsewhere two are faster.
    if constexpr (Config::deterministic || Config::hdim == 192) {
      KM_NO_UNROLL
      for (int head = heads.begin, tile = tiles.end - 1; tile >= tiles.begin;) {
        function(head, tile * kM, head == heads.begin && tile == tiles.end - 1);
        if (++head == heads.end) head = heads.begin, --tile;
      }
    } else {
      bool is_first = true;
      KM_NO_UNROLL
      for (int head = heads.begin; head < heads.end; ++head) {
        KM_NO_UNROLL
        for (int query = tiles.begin * kM; query < tiles.end * kM; query += kM, is_first = false)
          function(head, query, is_first);
      }
    }
  }

  // The steps of the deterministic order above, numbered alike for all of a sequence's tiles of keys.
  KM_DEVICE attention::Range steps(const Params& params) const {
    const attention::Range heads = this->heads(params);
    const int all_tiles = ceil_div(this->sequence.queries, kM), count = heads.end - heads.begin;
    return {(all_tiles - tiles.end) * count, (all_tiles - tiles.begin) * count};
  }

  // Adds a warp's 16 rows of dQ, from `query` and `col` on, to the sums in global memory.
  template <int Cols>
  KM_DEVICE void add_dq(const Params& params, int head, int query, int col,
                        const hopper::Accumulator<Cols>& dq) const {
    if (query >= this->sequence.queries) return;
    DqFragments sums = DqFragments::of<Config>(params, this->sequence, head);
    sums.pitch = Config::hdim;
    float* own = sums.runs_at(query, col) + lane_id() * 4;
    KM_UNROLL
    for (int i = 0; i < Cols / 8; ++i) {
      if (Config::hdim % 64 == 0 || col + 8 * i < Config::hdim)
        atomic_add<4>(own + i * sums.kFloats, dq.values + 4 * i);
    }
  }

  // Each writes a warp's 16 keys, from `row` of the tile.
  template <int Cols>
  KM_DEVICE void write_dk(const Params& params, Factors<Config> factors, int row,
                          hopper::Accumulator<Cols>& dk) const {
    if (params.dk_sums.data) return add(params, params.dk_sums, row, dk);
    dk.scale(factors.of_dq_and_dk(params.problem));
    const auto keys = this->template rows_in<typename Config::dtype::dk>(params.dk, params.problem.hdim_q);
    hopper::write_rows<Config::pad_hdim_q>(keys.below(row), dk);
  }

  template <int Cols>
  KM_DEVICE void write_dv(const Params& params, int row, hopper::Accumulator<Cols>& dv) const {
    if (params.dk_sums.data) return add(params, params.dv_sums, row, dv);
    if constexpr (!Config::dropout::none || kScalesGradients<Config>)
      dv.scale(Factors<Config>::of_dv(params.problem));
    const auto keys = this->template rows_in<typename Config::dtype::dv>(params.dv, params.problem.hdim_v);
    hopper::write_rows<Config::pad_hdim_v>(keys.below(row), dv);
  }

 private:
  template <int Cols>
  KM_DEVICE void add(const Params& params, const Tensor<4>& sums, int row,
                     const hopper::Accumulator<Cols>& gradient) const {
    const auto keys = this->sums_in(params, sums).below(row + lane_id() / 4);
    KM_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (!has_tiles() || 8 * half >= keys.rows) return;
      float* own = keys.data + 8 * half * Config::hdim + lane_id() % 4 * 2;
      KM_UNROLL
      for (int col = 0; col < Cols; col += 8) atomic_add<2>(own + col, gradient.values + col / 2 + 2 * half);
    }
  }
};

}  // namespace km::fmha_bwd
