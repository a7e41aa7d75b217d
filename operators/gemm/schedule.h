// How the wgmma pipeline shares a product out among its clusters. Host code.
//
// It follows from an estimate of the time, since the best way turns on how the last round of tiles fills
// the GPU, which changes with every few rows. Its constants are fitted to an H100, on about 1,000 random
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
    const auto consider = [&](const km::gemm::Schedule& schedule) {
      if (const float time = microseconds(schedule); time < least) best = schedule, least = time;
    };
    for (int across = 1; across <= tiling_.cluster; across *= 2) {
      const bool abreast = across > 1;
      const u32 tiles = count_tiles(across), last = tiles % clusters_,
                parts = km::gemm::parts_of_tile(tiling_.n);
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
  // A call with more tiles than fit is refused before its launch.
  u32 count_tiles(int across) const {
    const u32 height = tiling_.m * tiling_.cluster / across, width = tiling_.n * across;
    return shape_.batch * (u32(shape_.m - 1) / height + 1) * (u32(shape_.n - 1) / width + 1);
  }

  // A round of jobs that are `cols` wide. The matrix unit and the L2 cache both limit a step, and neither
  // hides the other fully.
  float round(u32 jobs, u32 steps, int cols, bool abreast) const {
    const float products = 1.25e-5f * tiling_.m * (cols + 30) * (shape_.promotes && cols > 192 ? 1.14f : 1);
    const int rows_loaded =
        abreast ? tiling_.m / tiling_.cluster + cols : min(tiling_.m, shape_.m) + cols / tiling_.cluster;
    const float loads = 9.5e-6f * jobs * tiling_.cluster * rows_loaded;
    const float slower = products > loads ? products : loads, faster = products + loads - slower;
    return steps * (slower + 0.43f * faster * faster / slower) + 3.8e-5f * tiling_.m * cols;
  }

  float microseconds(const km::gemm::Schedule& schedule) const {
    const bool split = schedule.splits > 1, narrow = schedule.cut_tiles && !split;
    const u32 rounds = schedule.whole_tiles / clusters_, last_jobs = schedule.jobs - rounds * clusters_;
    float busy = rounds * round(clusters_, steps_, tiling_.n, schedule.abreast);
    if (last_jobs) {
      busy += round(last_jobs, split ? schedule.split_depth / step_ : steps_, tiling_.n / (narrow ? 2 : 1),
                    schedule.abreast);
    }
    const float bytes =
        float(shape_.m + shape_.n) * shape_.k * shape_.element_bytes + 2.f * shape_.m * shape_.n;
    const float memory = 2e-7f * shape_.batch * bytes;
    const float overlapped = busy > memory ? busy + 0.39f * memory : memory + 0.39f * busy;
    const float partial_sums = float(last_jobs) * tiling_.cluster * min(tiling_.m, shape_.m + 15) * tiling_.n;
    const float join = split ? 1 + 0.11f * schedule.splits + 8.8e-7f * partial_sums : 0;
    const float ends =
        1.45e-5f * tiling_.m * tiling_.n + (tiling_.cluster > 1 && !schedule.abreast ? 0.9f : 0);
    return overlapped + join + ends;
  }

  Shape shape_;
  Tiling tiling_;
  u32 clusters_, step_, steps_;
};

}  // namespace km::host::gemm
