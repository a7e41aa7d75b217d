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
  static constexpr int kBytes = 0;

  KM_DEVICE void load_bias(const RowMaps&, const RowRun&, int, hopper::Barrier&) {}
  KM_DEVICE Nothing bias_of_queries(int) { return {}; }
  KM_DEVICE Nothing bias_of_keys(int) { return {}; }
};

template <class Config>
struct BiasStage<Config, true> {
  hopper::SwizzledTile<typename Config::dtype::bias, Config::tile::m, Config::tile::n> bias;
  static constexpr int kBytes = sizeof(bias);

  KM_DEVICE void load_bias(const RowMaps& maps, const RowRun& queries, int key, hopper::Barrier& barrier) {
    for_each_box(bias, maps, queries, key,
                 [&](void* shared, const TensorMap* map, const hopper::Coordinates& at) {
                   hopper::load_box(shared, map, at, barrier);
                 });
  }

  // Views for the score function, with a row for each query or for each key, from `row` on.
  KM_DEVICE auto bias_of_queries(int row) { return always_staged(bias.elements().from(row, 0)); }
  KM_DEVICE auto bias_of_keys(int row) { return always_staged(bias.elements().transposed().from(row, 0)); }

 private:
  template <class View>
  KM_DEVICE static AlwaysStaged<View> always_staged(View view) {
    return {view};
  }
};

}  // namespace km::attention
