// Fills a KeyStream from pages. A tile is then up to a box for each 16 keys, more than the thread that finds
// the work could issue in time. So the block's second warp loads K and its third V, with a lane for each box.
#pragma once

#include "forward/key_boxes.h"
#include "forward/key_stream.h"

namespace km::fmha_fwd {

template <class Config>
class KeyLoaders {
  using Stream = KeyStream<Config>;
  static constexpr int kN = Stream::kN;

 public:
  static constexpr int kWarps = 3;  // with the one that gives the orders

  struct Order {
    KeyBoxes<Config> boxes;
    attention::Range tiles;
    bool evict_first, stop;
  };

  KM_DEVICE void init() { ring_.init(2); }

  // Waits until the last order's K is on its way. These two are for one thread.
  KM_DEVICE void wait_until_free(hopper::Cursor<1> at) { ring_.wait_until_free(at); }

  KM_DEVICE void give(hopper::Cursor<1> at, const Order& order) {
    ring_.wait_until_free(at);
    order_ = order;
    ring_.full[0].arrive();
  }

  KM_DEVICE void stop(hopper::Cursor<1> at) { give(at, {{}, {}, false, true}); }

  KM_DEVICE void run(Stream& stream, const KeyMaps& maps, const Paging& paging) {
    if (hopper::uniform(warp_id()) == 1) {
      serve<true>(stream.k_ring, maps.k, maps.box_rows, paging,
                  [&](int stage) { return &stream.keys[stage].k; });
    } else {
      serve<false>(stream.v_ring, maps.v, maps.box_rows, paging, [&](int stage) { return &stream.v[stage]; });
    }
  }

 private:
  template <bool HoldsOrder, class TileAt>
  KM_DEVICE void serve(hopper::Ring<Stream::kStages>& ring, const attention::RowMaps& maps, int box_rows,
                       const Paging& paging, TileAt tile_at) {
    const int row = lane_id() * box_rows;
    hopper::Cursor<Stream::kStages> at;
    for (hopper::Cursor<1> order_at;; order_at.advance()) {
      ring_.wait(order_at);
      const Order order = order_;
      if (order.stop) return;
      const bool evict_first = same_in_wave(order.evict_first);
      if (!HoldsOrder) ring_.release(order_at);
      KM_NO_UNROLL
      for (int tile = order.tiles.begin; tile < order.tiles.end; ++tile, at.advance()) {
        const int key = tile * kN + row;
        const bool any_seen = row < kN && order.boxes.any_seen(key, box_rows);
        const attention::RowRun keys =
            any_seen ? order.boxes.from(paging, key) : attention::no_rows(maps, box_rows);
        auto& stage = *tile_at(at.stage);
        ring.wait_until_free(at);
        if (lane_id() == 0) ring.full[at.stage].arrive_expecting(sizeof(stage));
        if (row < kN) {
          const auto load = [&](void* shared, const TensorMap* map, const hopper::Coordinates& box) {
            hopper::load_box(shared, map, box, ring.full[at.stage], evict_first);
          };
          for_each_box(stage, maps, keys, 0, load, row, box_rows);
        }
        wave_barrier();
      }
      if (HoldsOrder) ring_.release(order_at);
    }
  }

  Order order_;
  hopper::Ring<1> ring_;
};

}  // namespace km::fmha_fwd
