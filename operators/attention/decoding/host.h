// The host's side of the split-KV kernels: which calls they take, how the keys are shared out, and the
// workspace that the parts meet in.
#pragma once

#include "forward/params.h"
#include "host/problem.h"
#include "operator.h"

namespace km::host::attention {

using km::attention::Divisor;

inline constexpr int64_t kMostSplits = 128;
inline constexpr int64_t kMostShortRows = 16;  // what decoding's tile holds

template <class Args>
int64_t group_of(const Args& args) {
  return uint32_t(args.heads_q) / uint32_t(args.heads_k);
}

// Whether packed heads and split keys would finish sooner than a block for each tile of each query head.
// Times are counted in walks over a sequence's keys with a tile of 128 rows. The tall kernel's take `cost`
// each.
template <class Args>
bool splitting_pays(const Args& args, const Device& device, double cost) {
  constexpr double kKeysOfMerging = 512;
  const auto tiles = [&](int64_t heads, int64_t repeats) {
    const double each = args.seqstart_q ? args.seqlen_q * repeats / 128 + args.batch
                                        : ceil_div(args.seqlen_q * repeats, 128) * args.batch;
    return heads * each / device.compute_units;
  };
  const double split =
      cost * tiles(args.heads_k, group_of(args)) + kKeysOfMerging / max(1, longest_key(args));
  return split < __builtin_ceil(tiles(args.heads_q, 1));
}

// What the plan needs to know of an instance.
struct SplitKernel {
  const Instance& instance;
  int64_t tile_rows, tile_keys, stages;
  int keys_per_tma_load;  // 0 without TMA
  int key_bytes, slab_bytes;
};

// Whether a head's row of keys ends inside a slab, whose rest in the L2 cache another head's block reads.
template <class Args>
bool shares_slabs(const Args& args, const SplitKernel& kernel) {
  return args.hdim_q * kernel.key_bytes % kernel.slab_bytes != 0;
}

template <class Args>
int fetch_bytes(const Args& args, const SplitKernel& kernel) {
  return shares_slabs(args, kernel) || kernel.key_bytes == 1 ? 128 : 256;
}

class Splitting {
 public:
  template <class Args>
  Splitting(const Args& args, const Device& device, const SplitKernel& kernel)
      : slot_rows_(min(args.seqlen_q * group_of(args), kernel.tile_rows)),
        likely_rows_(min(longest_query(args) * group_of(args), kernel.tile_rows)),
        pitch_(round_up(args.hdim_v, 4)),
        packed_(args.seqstart_q) {
    const Sizes sizes(args, device, kernel);
    row_tiles_ = tiles_or_slots(args, args.seqlen_q * group_of(args), kernel.tile_rows);
    blocks_per_share_ = row_tiles_ * args.heads_k * entries(args);
    shares_ = args.num_splits ? args.num_splits : even_shares(sizes, device, kernel);
    longest_evict_first_ = sizes.evict_first_tiles / (shares_ * sizes.jobs);

    const bool ragged = args.seqstart_q || args.real_seqlen_k || args.cache_leftpad;
    const bool long_shares = longest_key(args) > shares_ * kLongestEvenShare;
    // A block of a further wave starts with nothing in flight, so the line is faster. For a tall block that
    // holds even with whole sequences, since it starts a job behind its previous one.
    const bool takes_waves = (sizes.tall || shares_ > 1) && shares_ * sizes.jobs > sizes.slots;
    if (!args.num_splits && args.batch > 1 && ((ragged && long_shares) || takes_waves))
      follow_lengths(args, sizes, kernel);
    if (shares_slabs(args, kernel)) longest_evict_first_ = 0;
  }

  int64_t blocks() const { return shares_ * blocks_per_share_; }
  bool cuts() const { return shares_ > 1; }

  size_t workspace_size() const {
    return cuts() ? partial_rows() * (pitch_ + 2) * sizeof(float) + blocks() * sizeof(km::fmha_fwd::Cut) : 0;
  }

  template <class Args>
  km::fmha_fwd::Sharing sharing(const Args& args) const {
    return {by_lengths_,
            Divisor::of(shares_),
            Divisor::of(blocks_per_share_),
            Divisor::of(args.heads_k),
            Divisor::of(group_of(args)),
            Divisor::of(row_tiles_),
            int(longest_evict_first_)};
  }

  km::fmha_fwd::Partials partials(void* workspace) const {
    if (!cuts()) return {};
    auto* cuts = static_cast<km::fmha_fwd::Cut*>(workspace);
    float* values = reinterpret_cast<float*>(cuts + blocks());
    return {values,
            values + partial_rows() * pitch_,
            packed_ || by_lengths_ ? cuts : nullptr,
            int(slot_rows_),
            int(pitch_),
            by_lengths_ ? int(blocks()) : 0};
  }

  // Merging waits for memory, so it is spread over as many blocks as the device holds at once.
  template <class Combine>
  Status combine(const Combine& instance, const Device& device, const km::fmha_fwd::SplitParams& params,
                 Launcher& launcher) const {
    const int64_t parts = blocks() - blocks_per_share_, teams = instance.threads * 4 / instance.hdim;
    const int64_t room = max(1, int64_t(device.compute_units) * instance.resident_blocks / parts);
    const int64_t blocks_per_part = min(room, ceil_div(likely_rows_, teams));
    return launcher.launch(instance, {parts * blocks_per_part},
                           km::fmha_fwd::CombineParams{params, Divisor::of(blocks_per_part)},
                           LaunchOrder::overlap_previous);
  }

 private:
  static constexpr int64_t kLeastTiles = 4;  // in a share
  // Keys that give way first in the L2 cache spare it writing back what earlier kernels left there.
  // A longer stream runs slower that way than it gains.
  static constexpr int64_t kMostEvictFirstBytes = 320 << 20;

  // Up to this many keys in a block, following the lengths costs more than uneven ones can.
  static constexpr int64_t kLongestEvenShare = 1024;

  // With TMA, more than this on one CU only lengthens memory's queue, and the wait for the last
  // block.
  static constexpr int64_t kBytesInFlight = 64 << 10, kBusyThreads = 256, kMostBlocks = 3;

  template <class Args>
  static int64_t tile_bytes(const Args& args, const SplitKernel& kernel) {
    return kernel.tile_keys * (args.hdim_q + args.hdim_v) * kernel.key_bytes;
  }

  // For one CU. A second block keeps loads going while the first starts or ends a job.
  template <class Args>
  static int64_t useful_blocks(const Args& args, const SplitKernel& kernel) {
    const int64_t resident = kernel.instance.resident_blocks;
    if (!kernel.keys_per_tma_load) return resident;
    const int64_t for_bytes = ceil_div(kBytesInFlight, kernel.stages * tile_bytes(args, kernel));
    return min(resident, max(max(2, kBusyThreads / kernel.instance.threads), min(for_bytes, kMostBlocks)));
  }

  // In group mode these rest on the caller's word for the longest sequence.
  struct Sizes {
    bool tall;
    int64_t slots;      // blocks that should run at once
    int64_t row_tiles;  // of the longest sequence
    int64_t jobs;       // if no keys were cut
    int64_t most_parts, evict_first_tiles;

    template <class Args>
    Sizes(const Args& args, const Device& device, const SplitKernel& kernel)
        : tall(kernel.tile_rows > kMostShortRows),
          slots(device.compute_units * useful_blocks(args, kernel)),
          row_tiles(ceil_div(longest_query(args) * group_of(args), kernel.tile_rows)),
          jobs(args.heads_k * max(1, min(row_tiles * args.batch,
                                         entries(args) * tiles_or_slots(args, args.seqlen_q * group_of(args),
                                                                        kernel.tile_rows)))),
          most_parts(max(1, longest_key(args) / (kLeastTiles * kernel.tile_keys))),
          evict_first_tiles(kMostEvictFirstBytes / tile_bytes(args, kernel)) {}
  };

  static int64_t even_shares(const Sizes& sizes, const Device& device, const SplitKernel& kernel) {
    const int64_t most = min(sizes.most_parts, kMostSplits),
                  alone = min(most, device.compute_units / sizes.jobs);
    // With three stages of 16-bit keys, one block already draws a CU's share of the bandwidth.
    const bool fills_cu = !sizes.tall && kernel.stages >= 3 && kernel.key_bytes == 2;
    if (fills_cu && 10 * alone * sizes.jobs >= 9 * device.compute_units) return alone;
    return fill_waves(sizes.jobs, sizes.slots, most, sizes.tall ? 0.9 : 0.8);
  }

  // Keeps the even shares if the line would not help, or would be too long to count in 32 bits.
  template <class Args>
  void follow_lengths(const Args& args, const Sizes& sizes, const SplitKernel& kernel) {
    // A band is all of a sequence's rows, unless most sequences would leave its blocks idle.
    const bool mixed = args.seqstart_q && 4 * longest_query(args) * args.batch > 5 * args.seqlen_q;
    const int64_t band = mixed ? 1 : sizes.row_tiles, blocks_per_share = band * args.heads_k;
    if (blocks_per_share > sizes.slots) return;
    const int64_t bands = ceil_div(sizes.jobs, blocks_per_share);
    const int64_t shares =
        in_step(fill_waves(blocks_per_share, sizes.slots, sizes.most_parts * bands, 0.9), bands);
    const int64_t longest_band =
        ceil_div(args.seqlen_k, kernel.tile_keys) + km::fmha_fwd::kCostOfStartingShort;
    if (double(row_tiles_) * entries(args) * longest_band * shares >= 2 * kUnbounded) return;

    by_lengths_ = true;
    row_tiles_ = band;
    blocks_per_share_ = blocks_per_share;
    shares_ = shares;
    // A prompt's keys are read by each of its bands, and stay in the cache only if the others give way.
    longest_evict_first_ = band < sizes.row_tiles ? INT32_MAX : sizes.evict_first_tiles / blocks_per_share;
  }

  // Slightly fewer shares, if bands of equal length would then start where shares do.
  static int64_t in_step(int64_t shares, int64_t bands) {
    for (int64_t fewer = shares; 10 * fewer >= 9 * shares; --fewer) {
      if (fewer % bands == 0 || bands % fewer == 0) return fewer;
    }
    return shares;
  }

  // The fewest shares whose blocks fill the waves that they take to at least `least_fill`, or else fill them
  // best.
  static int64_t fill_waves(int64_t blocks_per_share, int64_t slots, int64_t most, double least_fill) {
    const auto fill = [&](int64_t shares) {
      return double(shares * blocks_per_share) / round_up(shares * blocks_per_share, slots);
    };
    int64_t best = min(most, max(1, slots / blocks_per_share));
    for (int64_t shares = best + 1; shares <= most && fill(best) < least_fill; ++shares) {
      if (fill(shares) > fill(best)) best = shares;
    }
    return best;
  }

  // A share of the line can end one cut and begin another.
  int64_t partial_rows() const { return blocks() * (by_lengths_ ? 2 : 1) * slot_rows_; }

  int64_t slot_rows_, likely_rows_, pitch_;
  bool packed_, by_lengths_ = false;
  int64_t shares_, blocks_per_share_, row_tiles_, longest_evict_first_;
};

}  // namespace km::host::attention
