// How the wgmma pipeline shares a product out among its clusters. Host code.
//
// It follows from an estimate of the time, since the best way turns on how the last round of tiles fills
// the GPU, which changes with every few rows. Its constants are fitted to an H100, on about 4,600 random
// shapes with a cold cache. They steer speed only.
#pragma once

#include "matrix_maps.h"
#include "params.h"

namespace km::host::gemm {

struct Shape {
  int64_t batch, m, n, k;
  int element_bytes;
  bool promotes;  // fp8, whose widest tile is multiplied in two halves
};

struct Tiling {
  int m, n, cluster;
};

class Scheduler {
 public:
  Scheduler(const Shape& shape, const Tiling& tiling, const Device& device)
      : shape_(shape),
        tiling_(tiling),
        clusters_(resident_clusters(device, tiling.cluster)),
        step_(128 / shape.element_bytes),
        steps_(ceil_div(shape.k, step_)) {}

  // Splitting k needs a workspace.
  km::gemm::Schedule best(bool may_split) const {
    km::gemm::Schedule best{};
    float least = __builtin_inff();
    for (int across = 1; across <= tiling_.cluster; across *= 2) {
      const bool abreast = across > 1;
      const Grid grid = grid_of(across);
      // A call with more tiles than fit is refused before its launch.
      const u32 tiles = shape_.batch * grid.rows * grid.cols, last = tiles % clusters_,
                parts = km::gemm::parts_of_tile(tiling_.n);
      const auto consider = [&](const km::gemm::Schedule& schedule) {
        if (const float time = microseconds(schedule, grid); time < least) best = schedule, least = time;
      };
      const u32 in_parts = parts > 1 && last * parts <= clusters_ ? last : 0;
      consider({tiles - in_parts, in_parts, tiles + in_parts * (parts - 1), 1, 0, abreast});
      for (u32 most = may_split && last ? min(clusters_ / last, steps_) : 0; most > 1; most /= 2) {
        const u32 share = (steps_ - 1) / most + 1, splits = (steps_ - 1) / share + 1;
        consider({tiles - last, last, tiles + last * (splits - 1), int(splits), int(share * step_), abreast});
      }
    }
    return best;
  }

 private:
  // One matrix of C, in clusters' tiles.
  struct Grid {
    u32 rows, cols;
  };

  Grid grid_of(int across) const {
    const u32 height = tiling_.m * tiling_.cluster / across, width = tiling_.n * across;
    return {u32(shape_.m - 1) / height + 1, u32(shape_.n - 1) / width + 1};
  }

  // The time of two things that run at once, of which neither hides the other fully.
  static float overlapped(float one, float other) {
    const float slower = one > other ? one : other, faster = one + other - slower;
    return slower + 0.43f * faster * faster / slower;
  }

  // A round of jobs that are `cols` wide. The matrix unit and the L2 cache both limit a step.
  float round(u32 jobs, u32 steps, int cols, bool abreast) const {
    const float products =
        0.03f + 1.08e-5f * tiling_.m * (cols + 60) * (shape_.promotes && cols > 192 ? 1.14f : 1);
    const int rows_loaded =
        abreast ? tiling_.m / tiling_.cluster + cols : min(tiling_.m, shape_.m) + cols / tiling_.cluster;
    const float loads = 6.1e-6f * jobs * tiling_.cluster * rows_loaded;
    return steps * overlapped(products, loads) + 3.6e-5f * tiling_.m * cols;
  }

  float microseconds(const km::gemm::Schedule& schedule, const Grid& grid) const {
    const bool split = schedule.splits > 1, narrow = schedule.cut_tiles && !split;
    const u32 rounds = schedule.whole_tiles / clusters_, last_jobs = schedule.jobs - rounds * clusters_;
    float busy = rounds * round(clusters_, steps_, tiling_.n, schedule.abreast);
    if (last_jobs) {
      busy += round(last_jobs, split ? schedule.split_depth / step_ : steps_, tiling_.n / (narrow ? 2 : 1),
                    schedule.abreast);
    }
    const float row_bytes = float(shape_.k) * shape_.element_bytes;
    const float memory =
        3.3e-7f * shape_.batch * ((shape_.m + shape_.n) * row_bytes + 2.f * shape_.m * shape_.n);
    // The first eight clusters to read a line each pay for it, so a cluster does best to share the operand
    // that few others read.
    const float first_reads =
        1.7e-8f * shape_.batch * row_bytes * (shape_.m * min(grid.cols, 8) + shape_.n * min(grid.rows, 8));
    const float partial_sums = float(last_jobs) * tiling_.cluster * min(tiling_.m, shape_.m + 15) * tiling_.n;
    const float join = split ? 1.5f + 0.145f * schedule.splits + 1e-6f * partial_sums : 0;
    return overlapped(busy, memory) + first_reads + join + (schedule.abreast ? 0 : 0.15f);
  }

  Shape shape_;
  Tiling tiling_;
  u32 clusters_, step_, steps_;
};

}  // namespace km::host::gemm
