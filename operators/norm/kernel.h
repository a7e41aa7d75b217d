// X = A + B, Y = rmsnorm(X)·gamma, and Y quantised with a scale for each row.
//
// Y is X·gamma times a factor for the row, which cancels in the quantised values. So the sum of squares and
// the largest |X·gamma| are taken together, and share one reduction. Either can leave float32's range where
// Y does not: such an extreme row is read again and worked in float64.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/packed.h"
#include "params.h"
#include "statistics.h"

namespace km::add_rmsnorm2d_rdquant {

template <class Config>
struct Kernel {
  using Params = add_rmsnorm2d_rdquant::Params;
  using Roles = typename Config::dtype;
  static_assert(kSame<typename Roles::compute, fp32>, "the compute role must be fp32");

  static constexpr int kThreadsPerRow = Config::threads_per_row, kVector = Config::vector,
                       kRepeats = Config::repeats;
  static constexpr int kStep = kThreadsPerRow * kVector, kWidth = kStep * kRepeats;
  static constexpr int kThreads = kThreadsPerRow * Config::rows_per_block;
  // Keeps the float64 code from taking more registers than a short row's usual code needs.
  static constexpr int kBlocksPerCu = kRepeats > 2 ? 1 : (kRepeats == 1 ? 1536 : 1280) / kThreads;
  static constexpr float kLimit = kLargest<typename Roles::qy>;

  struct Shared {
    RowReduction<float, kThreadsPerRow, kThreads> usual;
    RowReduction<double, kThreadsPerRow, kThreads> extreme;
  };

  struct Inputs {
    Packed<typename Roles::a, kVector> a;
    Packed<typename Roles::b, kVector> b;
    Packed<typename Roles::gamma, kVector> gamma;

    KM_DEVICE float x(int i) const { return a[i] + b[i]; }
  };

  // This thread's part of one row: a vector in every kStep columns. `first` is where those columns start.
  struct Row {
    const Params& params;
    i64 index;

    KM_DEVICE static int col(int first) { return first + thread_id() % kThreadsPerRow * kVector; }
    KM_DEVICE bool inside(int first) const { return !Config::pad_n || col(first) < params.n; }

    template <class T, int Rank>
    KM_DEVICE T* at(const Tensor<Rank>& tensor, int first) const {
      const i64 stride = kVector == 1 ? tensor.strides[Rank - 1] : 1;
      return static_cast<T*>(tensor.data) + (Rank == 2 ? index * tensor.strides[0] : 0) + col(first) * stride;
    }

    template <class T, int Rank>
    KM_DEVICE Packed<T, kVector> read(const Tensor<Rank>& tensor, int first) const {
      return inside(first) ? load<kVector>(at<T>(tensor, first)) : Packed<T, kVector>{};
    }

    KM_DEVICE Inputs read(int first) const {
      return {read<typename Roles::a>(params.a, first), read<typename Roles::b>(params.b, first),
              read<typename Roles::gamma>(params.gamma, first)};
    }

    KM_DEVICE void write(int first, const Packed<typename Roles::x, kVector>& x, const float* qy) const {
      if (!inside(first)) return;
      if (Config::save_x && params.x.data) store(at<typename Roles::x>(params.x, first), x);
      store(at<typename Roles::qy>(params.qy, first), pack<typename Roles::qy, kVector>(qy));
    }

    KM_DEVICE void write_scale(float scale) const {
      auto* const scales = static_cast<typename Roles::scale*>(params.yscale.data);
      if (thread_id() % kThreadsPerRow == 0) store_float(scales + index * params.yscale.strides[0], scale);
    }
  };

  // Repeats vectors of a row, in registers. X is written last, since it may replace A or B.
  template <class Real, int Repeats>
  struct Span {
    Packed<typename Roles::x, kVector> x[Repeats];
    Real weighted[Repeats][kVector];  // X·gamma

    KM_DEVICE void read(const Row& row, int first, Statistics<Real>& statistics) {
      Inputs inputs[Repeats];
      KM_UNROLL
      for (int repeat = 0; repeat < Repeats; ++repeat) inputs[repeat] = row.read(first + repeat * kStep);
      KM_UNROLL
      for (int repeat = 0; repeat < Repeats; ++repeat) {
        float sums[kVector];
        KM_UNROLL
        for (int i = 0; i < kVector; ++i) {
          sums[i] = inputs[repeat].x(i);
          weighted[repeat][i] = Real(sums[i]) * inputs[repeat].gamma[i];
          statistics.add(sums[i], weighted[repeat][i]);
        }
        x[repeat] = pack<typename Roles::x, kVector>(sums);
      }
    }

    KM_DEVICE void write(const Row& row, int first, Real factor) const {
      KM_UNROLL
      for (int repeat = 0; repeat < Repeats; ++repeat) {
        float qy[kVector];
        KM_UNROLL
        for (int i = 0; i < kVector; ++i) qy[i] = weighted[repeat][i] * factor;
        row.write(first + repeat * kStep, x[repeat], qy);
      }
    }
  };

  template <class Real, int Repeats>
  KM_DEVICE static Statistics<Real> scan(const Row& row) {
    Statistics<Real> statistics{};
    KM_NO_UNROLL
    for (int first = 0; first < row.params.n; first += Repeats * kStep)
      Span<Real, Repeats>{}.read(row, first, statistics);
    return statistics;
  }

  template <int Repeats, class Real>
  KM_DEVICE static void quantise(const Row& row, Real factor) {
    KM_NO_UNROLL
    for (int first = 0; first < row.params.n; first += Repeats * kStep) {
      Span<Real, Repeats> span;
      Statistics<Real> unused{};
      span.read(row, first, unused);
      span.write(row, first, factor);
    }
  }

  // All threads that share a reduction come here, whether or not their own row is extreme.
  KM_DEVICE static void finish_extreme(const Row& row, bool is_extreme, Shared& shared) {
    const Statistics<double> statistics =
        shared.extreme.reduce(is_extreme ? scan<double, 1>(row) : Statistics<double>{});
    if (!is_extreme) return;
    const bool is_zero = statistics.largest == 0;
    quantise<1>(row, is_zero ? 0 : kLimit / statistics.largest);
    const double mean_square = statistics.squares / row.params.n + row.params.eps;
    row.write_scale(is_zero ? 0 : statistics.largest / (kLimit * __builtin_sqrt(mean_square)));
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const Row row{params,
                  (params.first_block + block_x()) * Config::rows_per_block + thread_id() / kThreadsPerRow};
    // Threads past the last row still take part in the reduction.
    const bool has_row = Config::rows_per_block == 1 || row.index < params.m;
    Span<float, kRepeats> span;
    Statistics<float> statistics{};
    if (has_row) {
      if constexpr (Config::passes::one) {
        span.read(row, 0, statistics);
      } else {
        statistics = scan<float, kRepeats>(row);
      }
    }
    statistics = shared.usual.reduce(statistics);

    const bool is_extreme = has_row && statistics.is_extreme();
    if (has_row && !is_extreme) {
      if constexpr (Config::passes::one) {
        span.write(row, 0, kLimit / statistics.largest);
      } else {
        quantise<kRepeats>(row, kLimit / statistics.largest);
      }
      row.write_scale(statistics.largest / kLimit * rsqrt(statistics.squares / params.n + params.eps));
    }
    if (shared.usual.any_is_extreme(statistics)) finish_extreme(row, is_extreme, shared);
  }
};

}  // namespace km::add_rmsnorm2d_rdquant
