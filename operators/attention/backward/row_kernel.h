// What the two small kernels share: a block walks over rows of one head, eight columns a thread.
#pragma once

#include "backward/params.h"
#include "common/sequence.h"
#include "kernelmill/core/kernel.h"
#include "kernelmill/core/packed.h"

namespace km::fmha_bwd {

// With PadCols a row may have any width and any strides.
template <class Config, bool PadCols>
struct RowKernel {
  using Params = fmha_bwd::Params;
  using Shared = Nothing;
  static constexpr int kThreads = Config::block_size, kBlocksPerCu = Config::blocks_per_cu;
  static constexpr int kRun = 8, kThreadsPerRow = Config::hdim / kRun;
  static constexpr int kPasses = 4, kRowsPerPass = kThreads / kThreadsPerRow;

  attention::Work work;
  attention::Sequence sequence;

  // Last rows first: the kernel before left those in the cache, and the one after starts at the others.
  KM_DEVICE explicit RowKernel(const Params& params)
      : work(attention::find_work(params.order, u32(params.order.tiles) * params.order.heads - 1 - block_x(),
                                  params.problem.heads_q)),
        sequence(attention::Sequence::find<Config>(params.problem, work.sequence)) {}

  KM_DEVICE int query(int pass) const {
    return (work.tile * kPasses + pass) * kRowsPerPass + thread_id() / kThreadsPerRow;
  }
  KM_DEVICE static int col() { return thread_id() % kThreadsPerRow * kRun; }
  KM_DEVICE bool has_row(int pass) const { return !Config::pad_seqlen_q || query(pass) < sequence.queries; }
  KM_DEVICE bool has_run(int pass, int cols) const { return has_row(pass) && (!PadCols || col() < cols); }

  template <class T>
  KM_DEVICE Packed<T, kRun> read(const Matrix<T>& matrix, int pass) const {
    Packed<T, kRun> run{};
    if (!has_run(pass, matrix.cols)) return run;
    const T* row = matrix.row(query(pass));
    if (!PadCols || moves_by_vectors<Config::hdim, kRun>(matrix)) return load<kRun>(row + col());
    KM_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (col() + i < matrix.cols) run.insert(i, load<1>(row + (col() + i) * matrix.col_stride).bits(0));
    }
    return run;
  }

  template <class T>
  KM_DEVICE void write(const Matrix<T>& matrix, int pass, const float* values) const {
    if (!has_run(pass, matrix.cols)) return;
    T* row = matrix.row(query(pass));
    if (!PadCols || moves_by_vectors<Config::hdim, kRun>(matrix))
      return store(row + col(), pack<T, kRun>(values));
    KM_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (col() + i < matrix.cols) store_float(row + (col() + i) * matrix.col_stride, values[i]);
    }
  }
};

}  // namespace km::fmha_bwd
