// Dropout as a function of (seed, offset, sequence, head, query, key) alone.
//
// One Philox call serves the 16 scores whose query and key differ only in bits 0 and 3, of which
// a lane holds several in every matrix instruction's layout, transposed or not.
#pragma once

#include "common/sequence.h"
#include "kernelmill/core/philox.h"
#include "kernelmill/core/tile.h"

namespace km::attention {

class Dropout {
  static constexpr int kSharedBits = 9;

 public:
  KM_DEVICE Dropout(const Problem& problem, int sequence, int head)
      : head_(sequence * problem.heads_q + head), largest_kept_(problem.dropout.largest_kept) {
    const DropoutParams& params = problem.dropout;
    const u64 seed = params.device_seed ? *params.device_seed : params.seed;
    const u64 offset = params.device_offset ? *params.device_offset : params.offset;
    offset_ = u32(offset);
    key0_ = u32(seed);
    key1_ = u32((seed ^ offset) >> 32);
  }

  // Calls drop(slot, dropped) for each slot of the tile that starts at (query, key).
  template <class L, class Drop>
  KM_DEVICE void apply(int query, int key, Drop drop) const {
    // Clearing the slots' bits lets the compiler see which word and byte each slot takes.
    query = (query + L::lane_row(lane_id())) & ~L::kSlotRowBits;
    key = (key + L::lane_col(lane_id())) & ~L::kSlotColBits;
    Random random[L::kSize];
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) {
      const int row = L::slot_row(i), col = L::slot_col(i);
      const int first = L::slot_at(row & ~kSharedBits, col & ~kSharedBits);
      if (first == i) random[i] = draw(query | row, key | col);
      drop(i, pick(random[first], query | row, key | col) > largest_kept_);
    }
  }

  template <class L>
  KM_DEVICE void drop(Tile<L>& weights, int query, int key) const {
    if (largest_kept_ < 255)
      apply<L>(query, key, [&](int i, bool dropped) { weights[i] = dropped ? 0 : weights[i]; });
  }

  KM_DEVICE bool drops(int query, int key) const { return byte_of(query, key) > largest_kept_; }

  // Writes `count` whole rows of randval from `query` on: the sequence's random bytes, and zeros beside them.
  template <int Threads>
  KM_DEVICE void store_bytes(const Problem& problem, const Sequence& sequence, int head, int query,
                             int count) const {
    const auto bytes = sequence.by_query<uint8>(problem.randval, head, problem.seqlen_k);
    KM_NO_UNROLL
    for (int row = query + warp_id(); row < min(query + count, bytes.rows); row += Threads / kWaveSize) {
      KM_NO_UNROLL
      for (int col = lane_id(); col < bytes.cols; col += kWaveSize) {
        const u32 key = col - sequence.first_key;
        bytes.row(row)[col * bytes.col_stride] = key < u32(sequence.keys) ? byte_of(row, key) : 0;
      }
    }
  }

 private:
  KM_DEVICE u32 byte_of(int query, int key) const { return pick(draw(query, key), query, key); }

  KM_DEVICE Random draw(int query, int key) const {
    return philox({{u32(query & ~kSharedBits), u32(key & ~kSharedBits), head_, offset_}}, key0_, key1_);
  }

  KM_DEVICE static u32 pick(const Random& random, int query, int key) {
    const u32 w0 = random.words[0], w1 = random.words[1], w2 = random.words[2], w3 = random.words[3];
    const u32 word = query & 8 ? (query & 1 ? w3 : w2) : (query & 1 ? w1 : w0);
    return word >> ((key & 1) * 8 + (key & 8) * 2) & 255;
  }

  u32 head_, largest_kept_, offset_, key0_, key1_;
};

}  // namespace km::attention
