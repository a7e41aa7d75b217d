// The tiles in shared memory that the wgmma pipelines share.
#pragma once

#include "common/boxes.h"
#include "common/score.h"

namespace km::attention {

// Whole slabs, of which the products read only the first Dim columns.
template <class T, int Rows, int Dim>
using HeadTile = hopper::SwizzledTile<T, Rows, (Dim + 63) / 64 * 64>;

// The elementwise bias of a tile of scores. Without one it is an empty base, and takes no room.
template <class Config, bool = Config::bias::elementwise>
struct BiasStage {
  KM_DEVICE static int spared_bytes(const Problem&) { return 0; }
  KM_DEVICE void load_bias(const RowMaps&, const RowRun&, int, hopper::Barrier&) {}
  KM_DEVICE Nothing bias_of_queries(const Problem&, int) { return {}; }
  KM_DEVICE Nothing bias_of_keys(int) { return {}; }
};

template <class Config>
struct BiasStage<Config, true> {
  hopper::SwizzledTile<typename Config::dtype::bias, Config::tile::m, Config::tile::n> bias;

  // The forward loads a single row of a bias that is the same for every query, such as a padding mask.
  KM_DEVICE static bool has_one_row(const Problem& problem) { return problem.bias.strides[2] == 0; }
  KM_DEVICE static int spared_bytes(const Problem& problem) {
    return has_one_row(problem) ? sizeof(bias) - sizeof(bias) / Config::tile::m : 0;
  }

  KM_DEVICE void load_bias(const RowMaps& maps, const RowRun& queries, int key, hopper::Barrier& barrier) {
    for_each_box(bias, maps, queries, key,
                 [&](void* shared, const TensorMap* map, const hopper::Coordinates& at) {
                   hopper::load_box(shared, map, at, barrier);
                 });
  }

  // Views for the score function, with a row for each query or for each key, from `row` on.
  KM_DEVICE auto bias_of_queries(const Problem& problem, int row) {
    return always_staged(QueryView{&bias, has_one_row(problem) ? 0 : ~0, row, 0});
  }
  KM_DEVICE auto bias_of_keys(int row) { return always_staged(bias.elements().transposed().from(row, 0)); }

 private:
  struct QueryView {
    using Element = typename Config::dtype::bias;
    static constexpr bool kRowMajor = true;

    decltype(bias)* tile;
    int row_bits, row, col;

    KM_DEVICE QueryView from(int rows, int cols) const { return {tile, row_bits, row + rows, col + cols}; }
    KM_DEVICE Element* at(int rows, int cols) const { return tile->at((row + rows) & row_bits, col + cols); }
  };

  template <class View>
  KM_DEVICE static AlwaysStaged<View> always_staged(View view) {
    return {view};
  }
};

}  // namespace km::attention
