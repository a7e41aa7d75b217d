// What the two small kernels share: a block walks over rows of one head. A team of threads takes a row,
// eight columns a thread.
#pragma once

#include "backward/gradients.h"
#include "common/work.h"
#include "kernelmill/core/kernel.h"

namespace km::fmha_bwd {

template <class Config>
struct RowKernel {
  using Params = fmha_bwd::Params;
  using Shared = Nothing;
  static constexpr int kThreads = Config::block_size;
  // Unbounded, nvcc spends twice the registers on the slow path, and halves the occupancy of the usual one.
  // Beside the wgmma pipeline that shows. On NVIDIA's other targets this bound would make some spill.
  static constexpr int kBlocksPerCu = max(Config::blocks_per_cu, KM_HAS_WGMMA ? min(1024 / kThreads, 16) : 0);
  static constexpr int kRun = 8, kTeamSize = Config::hdim / kRun;
  static constexpr int kPasses = 4, kTeams = kThreads / kTeamSize, kRows = kPasses * kTeams;

  const Params& params;
  u32 index;
  attention::Work work;
  attention::Sequence sequence;
  int key_head;

  // Last rows first: the kernel before left those in the cache, and the one after starts at the others.
  KM_DEVICE explicit RowKernel(const Params& params)
      : params(params),
        index(u32(params.order.tiles) * params.order.heads - 1 - block_x()),
        work(attention::in_sequence<Config>(params.problem, query_tiling(params.problem, kRows),
                                            work_at(params.order, index, params.problem.heads_q))),
        sequence(attention::Sequence::find<Config>(params.problem, work.sequence)),
        key_head(u32(work.head) / params.problem.group) {}

  KM_DEVICE static int team() { return thread_id() / kTeamSize; }
  KM_DEVICE static int col() { return thread_id() % kTeamSize * kRun; }

  // Where the block is high enough, a team's rows come in pairs r and r + 8, as dq_fragments.h holds them.
  static constexpr bool kPairsRows = kRows % 16 == 0;
  KM_DEVICE int query(int pass) const {
    const u32 pair = pass / 2 * kTeams + team();
    return work.tile * kRows +
           (kPairsRows ? pair / 8 * 16 + pair % 8 + pass % 2 * 8 : pass * kTeams + team());
  }
  KM_DEVICE bool has_queries() const { return work.tile * kRows < sequence.queries; }
  KM_DEVICE bool has_row(int pass) const { return !Config::pad_seqlen_q || query(pass) < sequence.queries; }

  // The blocks of a key head's query heads share out its keys, in runs of kRows. This is where one of this
  // block's runs starts, perhaps past the end.
  KM_DEVICE i64 own_keys(int number) const {
    const int group = params.problem.group;
    const int tiles = Config::mode::group ? max(1, ceil_div(sequence.queries, kRows)) : params.order.tiles;
    if (work.tile >= tiles) return attention::kUnbounded;
    return ((i64(number) * tiles + work.tile - key_head) * group + work.head) * kRows;
  }

  // Calls function(first) for each of those runs below `end`.
  template <class Function>
  KM_DEVICE void for_own_keys(int end, Function function) const {
    KM_NO_UNROLL
    for (int number = 0; own_keys(number) < end; ++number) function(int(own_keys(number)));
  }

  // This thread's columns of a row. With AnyCols it may have any width and any strides.
  template <bool AnyCols = true, class T>
  KM_DEVICE static Packed<T, kRun> read(const Matrix<T>& matrix, int row, bool exists = true) {
    Packed<T, kRun> run{};
    if (!exists || (AnyCols && col() >= matrix.cols)) return run;
    if (!AnyCols || moves_by_vectors<Config::hdim, kRun>(matrix)) return load<kRun>(matrix.row(row) + col());
    const T* element = matrix.row(row) + col() * matrix.col_stride;
    KM_UNROLL
    for (int i = 0; i < kRun; ++i, element += matrix.col_stride) {
      if (i < matrix.cols - col()) run.insert(i, load<1>(element).bits(0));
    }
    return run;
  }

  template <bool AnyCols = true, class T>
  KM_DEVICE static void write(const Matrix<T>& matrix, int row, const float* values) {
    if (AnyCols && col() >= matrix.cols) return;
    if (!AnyCols || moves_by_vectors<Config::hdim, kRun>(matrix))
      return store(matrix.row(row) + col(), pack<T, kRun>(values));
    T* element = matrix.row(row) + col() * matrix.col_stride;
    KM_UNROLL
    for (int i = 0; i < kRun; ++i, element += matrix.col_stride) {
      if (i < matrix.cols - col()) store_float(element, values[i]);
    }
  }

  // The product of two rows, with the same bits in both kernels and at any team size.
  template <class A, class B>
  KM_DEVICE static float dot(const A& a, const B& b) {
    float sum = 0;
    KM_UNROLL
    for (int i = 0; i < kRun; ++i) sum = fma(a[i], b[i], sum);
    return reduce_lanes<kTeamSize - 1>(sum, Sum{});
  }
};

}  // namespace km::fmha_bwd
