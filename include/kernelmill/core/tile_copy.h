// Copies between global and shared memory, shared out among a block's threads.
#pragma once

#include "kernelmill/core/kernel.h"
#include "kernelmill/core/matrix.h"
#include "kernelmill/core/shared_tile.h"

namespace km {

// Each thread moves one 16-byte run of the shared tile in each pass.
template <class Shared, int Threads>
struct CopyPlan {
  static constexpr int kRun = 16 / sizeof(typename Shared::Element);
  static constexpr int kThreadsPerRow = Shared::kCols / kRun;
  static_assert(Threads % kThreadsPerRow == 0, "the threads must cover whole rows");
  static constexpr int kRowsPerPass = Threads / kThreadsPerRow;
  static constexpr int kPasses = ceil_div(Shared::kRows, kRowsPerPass);

  KM_DEVICE static int row() { return thread_id() % Threads / kThreadsPerRow; }
  KM_DEVICE static int col() { return thread_id() % kThreadsPerRow * kRun; }
  KM_DEVICE static bool in_tile(int pass) {
    return Shared::kRows % kRowsPerPass == 0 || pass * kRowsPerPass + row() < Shared::kRows;
  }

  // Calls function(row, col) for single elements, with neighbouring threads on neighbouring addresses.
  template <class Global, class Function>
  KM_DEVICE static void for_each_element(const Global& global, Function function) {
    const bool by_rows = global.col_stride == 1;
    KM_NO_UNROLL
    for (u32 i = thread_id() % Threads; i < Shared::kRows * Shared::kCols; i += Threads) {
      function(by_rows ? i / Shared::kCols : i % Shared::kRows,
               by_rows ? i % Shared::kCols : i / Shared::kRows);
    }
  }
};

// Fills a shared tile from global memory, with zeros outside the bounds, in two steps.
//
// fetch() may run while the tile is still in use: without asynchronous copies it loads registers, if Early.
// deliver() needs the tile free. The tile is complete after commit_copies, wait_copies and a barrier.
template <class Shared, class Source, class Bounds, int Threads, bool Early = true>
class TileLoader {
  using Plan = CopyPlan<Shared, Threads>;
  using T = typename Shared::Element;
  using Run = Packed<typename Source::Element, Plan::kRun>;
  static constexpr bool kAsync = kHasAsyncCopy && kSame<T, typename Source::Element>;

 public:
  KM_DEVICE void fetch(const Source& source) {
    source_ = source;
    if constexpr (!kAsync && Early) {
      if (!by_vectors()) return;
      KM_UNROLL
      for (int pass = 0; pass < Plan::kPasses; ++pass) runs_[pass] = read_run(pass);
    }
  }

  KM_DEVICE void deliver(Shared& tile) const {
    if (!by_vectors()) return deliver_elements(tile);
    if constexpr (kAsync && kSame<Source, Matrix<typename Source::Element>>) return deliver_even_rows(tile);
    KM_UNROLL
    for (int pass = 0; pass < Plan::kPasses; ++pass) {
      if (!Plan::in_tile(pass)) continue;
      T* destination = tile.at(pass * Plan::kRowsPerPass + Plan::row(), Plan::col());
      if constexpr (kAsync) {
        const Source rows = source_.below(pass * Plan::kRowsPerPass);
        const bool inside = Bounds::inside(rows, Plan::row(), Plan::col());
        copy_async(destination, rows.row(Plan::row()) + Plan::col(), inside);
      } else {
        store(destination, convert<T>(Early ? runs_[pass] : read_run(pass)));
      }
    }
  }

 private:
  KM_DEVICE bool by_vectors() const {
    return !Bounds::kAnyStrides || moves_by_vectors<Shared::kCols, Plan::kRun>(source_);
  }

  KM_DEVICE Run read_run(int pass) const {
    const Source rows = source_.below(pass * Plan::kRowsPerPass);
    Run run{};
    if (Plan::in_tile(pass) && Bounds::inside(rows, Plan::row(), Plan::col()))
      run = load<Plan::kRun>(rows.row(Plan::row()) + Plan::col());
    return run;
  }

  // One pointer moves down the rows, where the compiler would multiply for each pass.
  KM_DEVICE void deliver_even_rows(Shared& tile) const {
    const int row = Plan::row(), col = Plan::col();
    const auto* run = source_.row(row) + col;
    KM_UNROLL
    for (int pass = 0; pass < Plan::kPasses; ++pass, run += Plan::kRowsPerPass * source_.row_stride) {
      const int above = pass * Plan::kRowsPerPass;
      run = compute_from_here(run);
      if (Plan::in_tile(pass))
        copy_async(tile.at(above + row, col), run, Bounds::inside(source_.below(above), row, col));
    }
  }

  KM_DEVICE void deliver_elements(Shared& tile) const {
    if constexpr (Bounds::kAnyStrides) {
      Plan::for_each_element(source_, [&](int row, int col) {
        Packed<T, 1> element{};
        if (Bounds::inside(source_, row, col))
          element = convert<T>(load<1>(source_.row(row) + col * source_.col_stride));
        store(tile.at(row, col), element);
      });
    }
  }

  Source source_;
  Run runs_[kAsync ? 1 : Plan::kPasses];
};

// Both steps at once, for a tile that is free.
template <class Bounds, int Threads, class Shared, class Source>
KM_DEVICE void read_tile(Shared& tile, const Source& source) {
  TileLoader<Shared, Source, Bounds, Threads> loader;
  loader.fetch(source);
  loader.deliver(tile);
}

// Waits until every thread's deliveries, and its other writes to shared memory, can be read.
KM_DEVICE void wait_for_tiles() {
  commit_copies();
  wait_copies<0>();
  block_barrier();
}

// Writes the part of a shared tile that is within bounds.
template <class Bounds, int Threads, class Destination, class Shared>
KM_DEVICE void write_tile(const Destination& destination, Shared& tile) {
  using Plan = CopyPlan<Shared, Threads>;
  using T = typename Destination::Element;
  if constexpr (Bounds::kAnyStrides) {
    if (!moves_by_vectors<Shared::kCols, Plan::kRun>(destination)) {
      return Plan::for_each_element(destination, [&](int row, int col) {
        if (!Bounds::inside(destination, row, col)) return;
        store(destination.row(row) + col * destination.col_stride, convert<T>(load<1>(tile.at(row, col))));
      });
    }
  }
  _Pragma("unroll 2") for (int pass = 0; pass < Plan::kPasses; ++pass) {
    const int row = pass * Plan::kRowsPerPass + Plan::row();
    if (Plan::in_tile(pass) && Bounds::inside(destination, row, Plan::col())) {
      store(destination.row(row) + Plan::col(), convert<T>(load<Plan::kRun>(tile.at(row, Plan::col()))));
    }
  }
}

}  // namespace km
