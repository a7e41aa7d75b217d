// X = A + B, Y = rmsnorm(X)·gamma, and Y quantised with a scale for each row.
//
// Y is X·gamma times a factor for the row, which cancels in the quantised values. So the sum of
// squares and the largest |X·gamma| are taken together, and share one reduction.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/packed.h"
#include "params.h"

namespace km::add_rmsnorm2d_rdquant {

template <class Config>
struct Kernel {
  using Params = add_rmsnorm2d_rdquant::Params;
  using Roles = typename Config::dtype;
  static_assert(kSame<typename Roles::compute, fp32>, "the compute role must be fp32");

  static constexpr int kThreadsPerRow = Config::threads_per_row, kVector = Config::vector,
                       kRepeats = Config::repeats;
  static constexpr int kWarpsPerRow = ceil_div(kThreadsPerRow, kWaveSize);
  static constexpr int kWidth = kThreadsPerRow * kVector * kRepeats;
  static constexpr int kThreads = kThreadsPerRow * Config::rows_per_block;
  static constexpr int kBlocksPerCu = 1;

  struct Statistics {
    float squares, largest;
  };

  struct Shared {
    Statistics of_warp[kThreads / kWaveSize];
  };

  // This thread's part of kWidth columns of one row.
  struct Span {
    const Params& params;
    i64 row;
    int first;
    float weighted[kRepeats][kVector];  // X·gamma

    KM_DEVICE int col(int repeat) const {
      return first + (repeat * kThreadsPerRow + thread_id() % kThreadsPerRow) * kVector;
    }
    KM_DEVICE bool inside(int repeat) const { return !Config::pad_n || col(repeat) < params.n; }

    template <class T, int Rank>
    KM_DEVICE T* at(const Tensor<Rank>& tensor, int repeat) const {
      const i64 stride = kVector == 1 ? tensor.strides[Rank - 1] : 1;
      return static_cast<T*>(tensor.data) + (Rank == 2 ? row * tensor.strides[0] : 0) + col(repeat) * stride;
    }

    template <class T, int Rank>
    KM_DEVICE Packed<T, kVector> read(const Tensor<Rank>& tensor, int repeat) const {
      return inside(repeat) ? load<kVector>(at<T>(tensor, repeat)) : Packed<T, kVector>{};
    }

    template <class T>
    KM_DEVICE void write(const Tensor<2>& tensor, int repeat, const float* values) const {
      if (inside(repeat)) store(at<T>(tensor, repeat), pack<T, kVector>(values));
    }

    // Every load is issued before the first store, which might alias it.
    KM_DEVICE void add(Statistics& statistics, bool save_x) {
      Packed<typename Roles::a, kVector> a[kRepeats];
      Packed<typename Roles::b, kVector> b[kRepeats];
      Packed<typename Roles::gamma, kVector> gamma[kRepeats];
      KM_UNROLL
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        a[repeat] = read<typename Roles::a>(params.a, repeat);
        b[repeat] = read<typename Roles::b>(params.b, repeat);
        gamma[repeat] = read<typename Roles::gamma>(params.gamma, repeat);
      }
      KM_UNROLL
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        float x[kVector];
        KM_UNROLL
        for (int i = 0; i < kVector; ++i) {
          x[i] = a[repeat][i] + b[repeat][i];
          weighted[repeat][i] = x[i] * gamma[repeat][i];
          statistics.squares += x[i] * x[i];
          statistics.largest = max(statistics.largest, abs(weighted[repeat][i]));
        }
        if (Config::save_x && save_x) write<typename Roles::x>(params.x, repeat, x);
      }
    }

    KM_DEVICE void quantise(float factor) {
      KM_UNROLL
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        KM_UNROLL
        for (int i = 0; i < kVector; ++i) weighted[repeat][i] *= factor;
        write<typename Roles::qy>(params.qy, repeat, weighted[repeat]);
      }
    }
  };

  KM_DEVICE static Statistics reduce_row(Statistics mine, Shared& shared) {
    constexpr int kLanes = min(kThreadsPerRow, kWaveSize) - 1;
    const Statistics warp{reduce_lanes<kLanes>(mine.squares, Sum{}),
                          reduce_lanes<kLanes>(mine.largest, Max{})};
    if constexpr (kWarpsPerRow == 1) {
      return warp;
    } else {
      if (lane_id() == 0) shared.of_warp[warp_id()] = warp;
      block_barrier();
      const Statistics* warps = shared.of_warp + warp_id() / kWarpsPerRow * kWarpsPerRow;
      Statistics row = warps[0];
      KM_UNROLL
      for (int i = 1; i < kWarpsPerRow; ++i)
        row = {row.squares + warps[i].squares, max(row.largest, warps[i].largest)};
      return row;
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const i64 row = i64(block_x()) * Config::rows_per_block + thread_id() / kThreadsPerRow;
    // Threads past the last row still take part in the reduction.
    const bool has_row = Config::rows_per_block == 1 || row < params.m;
    const bool save_x = params.x.data != nullptr;
    Span span{params, row, 0, {}};
    Statistics statistics{};
    if constexpr (Config::passes::one) {
      if (has_row) span.add(statistics, save_x);
    } else {
      for (; has_row && span.first < params.n; span.first += kWidth) span.add(statistics, false);
    }
    statistics = reduce_row(statistics, shared);
    if (!has_row) return;

    constexpr float kLimit = kLargest<typename Roles::qy>;
    const bool is_zero = statistics.largest < 0x1p-110f;  // below this the factor overflows
    const float factor = is_zero ? 0 : kLimit / statistics.largest;
    if constexpr (Config::passes::one) {
      span.quantise(factor);
    } else {
      for (span.first = 0; span.first < params.n; span.first += kWidth) {
        Statistics unused{};
        span.add(unused, save_x);
        span.quantise(factor);
      }
    }
    if (thread_id() % kThreadsPerRow == 0) {
      const float scale = statistics.largest * rsqrt(statistics.squares / params.n + params.eps) / kLimit;
      store_float(static_cast<typename Roles::scale*>(params.yscale.data) + row * params.yscale.strides[0],
                  is_zero ? 0 : scale);
    }
  }
};

}  // namespace km::add_rmsnorm2d_rdquant
