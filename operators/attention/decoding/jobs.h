// What each block of a split-KV kernel does.
//
// The query heads of one key head are packed into rows, and the rows cut into tiles. The keys are cut into
// shares, and a block takes one share for one key head and one tile of rows.
//
// Where the host knows the lengths, each sequence's keys are cut into the same number of shares. Otherwise
// the blocks read the lengths, lay all sequences end to end and cut that line into equal shares, so a share
// may hold several short sequences or a part of a long one. A sequence with more tiles of rows than a share
// has blocks for stands in the line several times, once for each band of tiles.
#pragma once

#include "common/window.h"
#include "common/work.h"
#include "forward/params.h"

namespace km::fmha_fwd {

// A tile of rows, and the keys of one sequence that this block multiplies it with.
struct Job {
  static constexpr int kWhole = -1;

  attention::Sequence sequence;
  int key_head, first_row, rows;
  attention::Range tiles;
  int slot;         // for its partial result, or kWhole if it has all of the rows' keys
  bool first_part;  // which counts the sinks
  bool evict_first;

  KM_DEVICE int query_of(const Sharing& sharing, int row) const {
    return sharing.group.divide(first_row + row);
  }
  KM_DEVICE int head_of(const Sharing& sharing, int row) const {
    u32 index = first_row + row;
    return key_head * sharing.group.value + sharing.group.take_digit(index);
  }
};

// The tall kernel is built only with these, so they are no traits of it.
template <class Config>
struct WithEveryCheck : Config {
  static constexpr bool mask = true, pad_hdim_q = true, pad_hdim_v = true;
};

// Whole warps use it, the block's first among them.
template <class Config>
class Jobs {
  static constexpr int kM = Config::tile::m, kN = Config::tile::n;
  // In tiles of keys. In the line a tile is as long as there are shares, so that it divides evenly.
  static constexpr int kCostOfStarting = kM <= 16 ? kCostOfStartingShort : kCostOfStartingTall,
                       kShortestShare = 4;
  static constexpr int kStrays = Config::mode::group;  // sequences before and after the caller's

 public:
  KM_DEVICE explicit Jobs(const SplitParams& params) : params_(params) {
    u32 share = block_x();
    u32 entry = params.sharing.blocks_per_share.take_digit(share);
    row_tile_ = params.sharing.row_tiles.take_digit(entry);
    key_head_ = params.sharing.heads_k.take_digit(entry);
    if (params.partials.values) let_next_kernel_start();
    if (params.partials.cuts && thread_id() == 0) params.partials.cuts[block_x()].part = 0;
    if (params.sharing.by_lengths) {
      find_share(share);
    } else {
      const attention::Tiling tiling = attention::query_tiling(params.problem, kM, params.problem.group);
      const auto work =
          attention::in_sequence<Config>(params.problem, tiling, {row_tile_, key_head_, int(entry)});
      row_tile_ = work.tile;
      sequence_ = work.sequence;
      at_ = share;
      left_ = share_length_ = 1;
    }
  }

  // False if there is none.
  KM_DEVICE bool next(Job& job) {
    using namespace attention;
    const Problem& problem = params_.problem;
    const Sharing& sharing = params_.sharing;
    KM_NO_UNROLL
    while (left_ > 0 && sequence_ < problem.batch + kStrays) {
      job.sequence = Sequence::find<Config>(problem, sequence_);
      const Stretch stretch =
          sharing.by_lengths ? stretch_of(job.sequence) : Stretch{1, sharing.shares.value};
      const u32 place = u32(at_) < u32(stretch.band_length) ? 0 : u32(at_) / stretch.band_length;
      const int from = at_ - place * stretch.band_length, to = from + min(left_, stretch.band_length - from);
      const bool inside = place < u32(stretch.bands);
      at_ += to - from;
      if (!inside || at_ == stretch.length()) {
        at_ = 0;
        ++sequence_;
      }
      if (!inside) continue;
      left_ -= to - from;

      // Under a causal mask a band is longer than the one before, so they are taken from both ends in turn.
      const int band = place % 2 ? stretch.bands - 1 - place / 2 : place / 2;
      job.key_head = key_head_;
      job.first_row = (band * sharing.row_tiles.value + row_tile_) * kM;
      job.rows = min(kM, job.sequence.queries * problem.group - job.first_row);
      if (job.rows <= 0) continue;
      take_part(job, from, to, stretch.band_length);
      return true;
    }
    return false;
  }

 private:
  // A sequence's part of the line.
  struct Stretch {
    int bands, band_length;

    KM_DEVICE int length() const { return bands * band_length; }
  };

  KM_DEVICE Stretch stretch_of(const attention::Sequence& sequence) const {
    const int middle = sequence.queries / 2;
    const auto keys = attention::Window<Config>(params_.problem, sequence).keys_of(middle, middle);
    const Sharing& sharing = params_.sharing;
    const int row_tiles = ceil_div(sequence.queries * sharing.group.value, kM);
    return {sharing.row_tiles.divide(row_tiles + sharing.row_tiles.value - 1),
            (ceil_div(max(0, keys.end - keys.begin), kN) + kCostOfStarting) * sharing.shares.value};
  }

  // Gives the job the same fraction of its rows' keys as `from` to `to` is of its band's length.
  KM_DEVICE void take_part(Job& job, int from, int to, int length) const {
    using namespace attention;
    const Problem& problem = params_.problem;
    const Sharing& sharing = params_.sharing;
    const Window<Config> window(problem, job.sequence);
    const Range all =
        tiles_of(window.keys_of(job.query_of(sharing, 0), job.query_of(sharing, job.rows - 1)), kN);
    const float stretch = (all.end - all.begin) * reciprocal(length);
    const auto tile_at = [&](int at) {
      return at == length ? all.end : min(all.end, all.begin + same_in_wave(int(fma(at, stretch, 0.5f))));
    };
    job.tiles = {tile_at(from), tile_at(to)};
    job.evict_first =
        job.sequence.queries * problem.group <= kM &&
        (sharing.by_lengths ? share_length_ : job.tiles.end - job.tiles.begin) <= sharing.longest_evict_first;
    job.first_part = from == 0;
    job.slot = block_x() + (job.first_part ? params_.partials.first_part_offset : 0);
    if (job.first_part && to == length) job.slot = Job::kWhole;
    if (params_.partials.cuts && !job.first_part && thread_id() == 0) record_cut(job, from, length - to);
  }

  // `before` and `after` are what other blocks have of the band. Wrong lengths must not name a slot that is
  // none.
  KM_DEVICE void record_cut(const Job& job, int before, int after) const {
    const int share = params_.sharing.blocks_per_share.divide(block_x());
    const int part = min(ceil_div(before, share_length_), share);
    const int later = min(ceil_div(after, share_length_), params_.sharing.shares.value - 1 - share);
    params_.partials.cuts[block_x()] = {
        part,          part + 1 + later, job.sequence.entry, job.sequence.first_query, job.key_head,
        job.first_row, job.rows};
  }

  // Each lane measures a run of sequences. The search then goes on within the run where the share starts.
  KM_DEVICE void find_share(int share) {
    const attention::Problem& problem = params_.problem;
    int count = problem.batch + 2 * kStrays;
    sequence_ = -kStrays;
    share_length_ = 0;
    KM_NO_UNROLL
    do {
      const int run = ceil_div(count, kWaveSize), first = sequence_ + lane_id() * run;
      int own = 0;
      KM_NO_UNROLL
      for (int index = first; index < min(first + run, problem.batch + kStrays); ++index)
        own += stretch_of(attention::Sequence::find<Config>(problem, index)).length();
      const Sums sums = sum_over_lanes(own);
      if (share_length_ == 0) {
        share_length_ =
            max(kShortestShare * params_.sharing.shares.value, params_.sharing.shares.divide(sums.all));
        at_ = share * share_length_;
        left_ = min(share_length_, sums.all - at_);
      }
      const bool passed = sums.before + own <= at_;
      at_ -= sum_over_lanes(passed ? own : 0).all;
      sequence_ += sum_over_lanes(passed).all * run;
      count = run;
    } while (count > 1 && left_ > 0);
  }

  struct Sums {
    int before, all;  // of the lower lanes, and of the wave
  };

  KM_DEVICE static Sums sum_over_lanes(int own) {
    int before = 0;
    KM_UNROLL
    for (int bit = 1; bit < kWaveSize; bit *= 2) {
      const int other = bit_cast<int>(shuffle_xor(bit_cast<float>(own), bit));
      before += lane_id() & bit ? other : 0;
      own += other;
    }
    return {before, same_in_wave(own)};
  }

  const SplitParams& params_;
  int key_head_, row_tile_;
  int sequence_, at_;  // where the rest of the share starts
  int left_, share_length_;
};

}  // namespace km::fmha_fwd
