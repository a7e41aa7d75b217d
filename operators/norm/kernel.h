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
  static constexpr int kThreads = kThreadsPerRow * Config::rows_per_block;
  // The shortest rows need many blocks at once, and the largest blocks a second one. The compiler would spend
  // the registers on the float64 code.
  static constexpr int kBlocksPerCu = kRepeats == 1                      ? 1536 / kThreads
                                      : kRepeats <= 3 && kThreads == 512 ? 2
                                                                         : 1;
  static constexpr float kLimit = kLargest<typename Roles::qy>;

  struct Shared {
    RowReduction<float, kThreadsPerRow, kThreads> usual;
    RowReduction<double, kThreadsPerRow, kThreads> extreme;
  };

  template <int Vector>
  struct Inputs {
    Packed<typename Roles::a, Vector> a;
    Packed<typename Roles::b, Vector> b;
    Packed<typename Roles::gamma, Vector> gamma;

    KM_DEVICE float x(int i) const { return a[i] + b[i]; }
  };

  // This thread's part of one row: a vector in every kStep columns. `first` is where those columns start.
  template <int Vector>
  struct Row {
    static constexpr int kStep = kThreadsPerRow * Vector;

    const Params& params;
    i64 index;

    KM_DEVICE static int col(int first) { return first + thread_id() % kThreadsPerRow * Vector; }
    KM_DEVICE bool inside(int first) const { return !Config::pad_n || col(first) < params.n; }

    template <class T, int Rank>
    KM_DEVICE T* at(const Tensor<Rank>& tensor, int first) const {
      const i64 stride = Vector == 1 ? tensor.strides[Rank - 1] : 1;
      return static_cast<T*>(tensor.data) + (Rank == 2 ? index * tensor.strides[0] : 0) + col(first) * stride;
    }

    template <class T, int Rank>
    KM_DEVICE Packed<T, Vector> read(const Tensor<Rank>& tensor, int first) const {
      return inside(first) ? load<Vector>(at<T>(tensor, first)) : Packed<T, Vector>{};
    }

    KM_DEVICE Inputs<Vector> read(int first) const {
      return {read<typename Roles::a>(params.a, first), read<typename Roles::b>(params.b, first),
              read<typename Roles::gamma>(params.gamma, first)};
    }

    KM_DEVICE void write(int first, const Packed<typename Roles::x, Vector>& x, const float* qy) const {
      if (!inside(first)) return;
      if (Config::save_x && params.x.data) store(at<typename Roles::x>(params.x, first), x);
      store(at<typename Roles::qy>(params.qy, first), pack<typename Roles::qy, Vector>(qy));
    }

    KM_DEVICE void write_scale(float scale) const {
      auto* const scales = static_cast<typename Roles::scale*>(params.yscale.data);
      if (thread_id() % kThreadsPerRow == 0) store_float(scales + index * params.yscale.strides[0], scale);
    }
  };

  // Repeats vectors of a row, in registers. X is written last, since it may replace A or B.
  template <class Real, int Repeats, int Vector>
  struct Span {
    Packed<typename Roles::x, Vector> x[Repeats];
    Real weighted[Repeats][Vector];  // X·gamma

    KM_DEVICE void read(const Row<Vector>& row, int first, Statistics<Real>& statistics) {
      Inputs<Vector> inputs[Repeats];
      KM_UNROLL
      for (int repeat = 0; repeat < Repeats; ++repeat) inputs[repeat] = row.read(first + repeat * row.kStep);
      u32 bits_of_x = 0;
      KM_UNROLL
      for (int repeat = 0; repeat < Repeats; ++repeat) {
        float sums[Vector];
        KM_UNROLL
        for (int i = 0; i < Vector; ++i) {
          sums[i] = inputs[repeat].x(i);
          weighted[repeat][i] = Real(sums[i]) * inputs[repeat].gamma[i];
          statistics.add(sums[i], weighted[repeat][i]);
          bits_of_x |= bit_cast<u32>(sums[i]);
        }
        x[repeat] = pack<typename Roles::x, Vector>(sums);
      }
      if constexpr (kSame<Real, float>) statistics.note_nonzero(bits_of_x << 1 != 0);
    }

    KM_DEVICE void write(const Row<Vector>& row, int first, Real factor) const {
      KM_UNROLL
      for (int repeat = 0; repeat < Repeats; ++repeat) {
        float qy[Vector];
        KM_UNROLL
        for (int i = 0; i < Vector; ++i) qy[i] = weighted[repeat][i] * factor;
        row.write(first + repeat * row.kStep, x[repeat], qy);
      }
    }
  };

  template <class Real, int Repeats, int Vector>
  KM_DEVICE static Statistics<Real> scan(const Row<Vector>& row) {
    Statistics<Real> statistics{};
    KM_NO_UNROLL
    for (int first = 0; first < row.params.n; first += Repeats * row.kStep)
      Span<Real, Repeats, Vector>{}.read(row, first, statistics);
    return statistics;
  }

  template <int Repeats, class Real, int Vector>
  KM_DEVICE static void quantise(const Row<Vector>& row, Real factor) {
    KM_NO_UNROLL
    for (int first = 0; first < row.params.n; first += Repeats * row.kStep) {
      Span<Real, Repeats, Vector> span;
      Statistics<Real> unused{};
      span.read(row, first, unused);
      span.write(row, first, factor);
    }
  }

  // All threads that share a reduction come here, whether or not their own row is extreme.
  // It goes element by element, so as to need fewer registers than the usual way.
  KM_DEVICE static void finish_extreme(const Row<1>& row, bool is_extreme, Shared& shared) {
    const Statistics<double> statistics =
        shared.extreme.reduce(is_extreme ? scan<double, 1>(row) : Statistics<double>{});
    if (!is_extreme) return;
    const bool is_zero = statistics.largest == 0;
    quantise<1>(row, is_zero ? 0 : kLimit / statistics.largest);
    const double mean_square = statistics.squares / row.params.n + row.params.eps;
    row.write_scale(is_zero ? 0 : statistics.largest / (kLimit * __builtin_sqrt(mean_square)));
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    const Row<kVector> row{
        params, (params.first_block + block_x()) * Config::rows_per_block + thread_id() / kThreadsPerRow};
    // Threads past the last row still take part in the reduction.
    const bool has_row = Config::rows_per_block == 1 || row.index < params.m;
    Span<float, kRepeats, kVector> span;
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
      const bool is_zero = statistics.largest == 0;
      const float factor = is_zero ? 0 : kLimit / statistics.largest;
      if constexpr (Config::passes::one) {
        span.write(row, 0, factor);
      } else {
        quantise<kRepeats>(row, factor);
      }
      row.write_scale(
          is_zero ? 0 : statistics.largest / kLimit * rsqrt(statistics.squares / params.n + params.eps));
    }
    if (shared.usual.any_is_extreme(statistics)) finish_extreme({params, row.index}, is_extreme, shared);
  }
};

}  // namespace km::add_rmsnorm2d_rdquant
