// Which part of the product a job is. Schedule, in params.h, says how jobs are numbered.
#pragma once

#include "../tile_order.h"

namespace km::gemm {

// Where one block's share of a job starts in C.
struct Corner {
  int entry, row, col;
};

// The part of k that a job sums.
struct Depth {
  int begin, end;
};

template <int M, int N, int Cluster>
struct Jobs {
  static constexpr int kParts = parts_of_tile(N), kPartCols = N / kParts;

  const TmaParams& params;

  KM_DEVICE bool is_split(u32 job) const {
    return job >= params.schedule.whole_tiles && params.schedule.splits > 1;
  }
  KM_DEVICE bool is_narrow(u32 job) const {
    return job >= params.schedule.whole_tiles && params.schedule.splits == 1;
  }

  KM_DEVICE Corner corner(u32 job, int rank) const {
    const int piece = take_piece(job);
    const TilePlace place = place_tile(params.grid, job);
    const bool abreast = params.schedule.abreast;
    const int row = abreast ? place.row : place.row * Cluster + rank,
              col = abreast ? place.col * Cluster + rank : place.col;
    return {
        place.entry, moved_inside(row * M, M, params.problem.m),
        moved_inside(col * N, N, params.problem.n) + (params.schedule.splits > 1 ? 0 : piece * kPartCols)};
  }

  KM_DEVICE Depth depth(u32 job) const {
    if (!is_split(job)) return {0, params.problem.k};
    const int begin = take_piece(job) * params.schedule.split_depth;
    return {begin, min(begin + params.schedule.split_depth, params.problem.k)};
  }

 private:
  // Turns a job into its tile, and returns which of the tile's pieces it is.
  KM_DEVICE int take_piece(u32& job) const {
    const Schedule& schedule = params.schedule;
    if (job < schedule.whole_tiles) return 0;
    u32 piece = job - schedule.whole_tiles;
    job = schedule.whole_tiles + take_digit(piece, schedule.cut_tiles);
    return piece;
  }

  // TMA is slow to fill a box with zeros, so a last tile moves back inside. Where it overlaps its neighbour,
  // both write the same bits, or else a split tile writes in the later launch.
  KM_DEVICE static int moved_inside(int start, int width, int length) {
    return max(0, min(start, length - width));
  }
};

}  // namespace km::gemm
