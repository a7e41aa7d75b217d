// A tile of keys, and the queries that see them.
#pragma once

#include "backward/key_tile.h"
#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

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
    if constexpr (Config::deterministic) {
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

  // Numbers the steps of the deterministic order above, alike for all of a sequence's tiles of keys.
  KM_DEVICE u32 step_of(const Params& params, int head, int query) const {
    const attention::Range heads = this->heads(params);
    return u32(this->sequence.queries - query - 1) / kM * (heads.end - heads.begin) + head - heads.begin;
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
    if (has_tiles()) add_to_sums<true, Config::hdim>(this->sums_in(params, sums).below(row), gradient);
  }
};

}  // namespace km::fmha_bwd
