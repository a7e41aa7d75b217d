// Matrices in shared memory, and moving them to and from a wave's registers.
#pragma once

#include "kernelmill/core/tile.h"

namespace km {

// A matrix in shared memory from some element on. from() moves its corner.
template <class T, int RowStride, int ColStride>
struct SharedView {
  using Element = T;
  static constexpr bool kRowMajor = ColStride == 1;

  T* data;

  KM_DEVICE T* at(int row, int col) const { return data + row * RowStride + col * ColStride; }
  KM_DEVICE SharedView from(int row, int col) const { return {at(row, col)}; }
  KM_DEVICE SharedView<T, ColStride, RowStride> transposed() const { return {data}; }
};

// Row-major. The 16 spare bytes after each row spread a column over the banks.
template <class T, int Rows, int Cols>
struct alignas(16) SharedTile {
  using Element = T;
  static constexpr int kRows = Rows, kCols = Cols, kPitch = Cols + 16 / sizeof(T);

  T data[Rows * kPitch];

  KM_DEVICE T* at(int row, int col) { return data + row * kPitch + col; }
  KM_DEVICE SharedView<T, kPitch, 1> view() { return {data}; }
};

namespace detail {

// Whether a layout is that of load_matrices: four lanes to a 16-byte row.
template <class T, class L, int WordBits = log2_exact(4 / sizeof(T))>
inline constexpr bool kIsMatrixLoad = kHasMatrixLoad && L::kSize * sizeof(T) >= 8 &&
                                      L::kLanes == bits::join(bits::cols(WordBits, 2), bits::rows(0, 3)) &&
                                      (L::kSlots & ((1ul << 8 * WordBits) - 1)) == bits::cols(0, WordBits);

template <class L, bool Transposed, class T, class View>
KM_DEVICE void load_by_matrices(Packed<T, L::kSize>& tile, View view) {
  constexpr int kPerWord = 4 / sizeof(T), kWords = L::kSize / kPerWord, kCount = min(4, kWords);
  const int matrix = lane_id() / 8 % kCount * kPerWord, line = lane_id() % 8;
  view =
      view.from(L::slot_row(matrix) + (Transposed ? 0 : line), L::slot_col(matrix) + (Transposed ? line : 0));
  KM_UNROLL
  for (int word = 0; word < kWords; word += kCount) {
    load_matrices<kCount, Transposed>(tile.words + word,
                                      view.at(L::slot_row(word * kPerWord), L::slot_col(word * kPerWord)));
  }
}

// Whether a layout is that of read_transposed: 16 lanes for 16 rows, each with runs of four columns.
template <class T, class L>
inline constexpr bool kIsTransposingRead =
    kHasTransposingRead && sizeof(T) == 2 && (L::kLanes & 0xffff) == bits::rows(0, 2) &&
    bits::index_mask(L::kLanes, bits::kRow) % 16 == 15 && (L::kSlots & 0xffff) == bits::cols(0, 2);

template <class L, class T, class View>
KM_DEVICE void load_transposing(Packed<T, L::kSize>& tile, View view) {
  const int lane = lane_id(), served = lane / 16 * 16 + lane % 4 * 4;  // the first lane that gets this read
  view = view.from(L::lane_row(served), L::lane_col(served) + lane % 16 / 4);
  KM_UNROLL
  for (int slot = 0; slot < L::kSize; slot += 4)
    read_transposed(tile.words + slot / 2, view.at(L::slot_row(slot), L::slot_col(slot)));
}

template <class L, class T, class View>
KM_DEVICE void load_by_runs(Packed<T, L::kSize>& tile, View view) {
  constexpr int kRun = min(L::kColRun, 16 / int(sizeof(T)));
  constexpr bool kWholeWords = kRun * sizeof(T) >= 4 && L::slot_col(kRun - 1) == kRun - 1 &&
                               bits::consecutive(L::kSlots) >= log2_exact(kRun);
  // The slots that start a run, as a layout of their own.
  using Starts = Layout<0, bits::without(L::kSlots, bits::kCol, log2_exact(kRun))>;
  view = view.from(L::lane_row(lane_id()), L::lane_col(lane_id()));
  KM_UNROLL
  for (int i = 0; i < Starts::kSize; ++i) {
    const int row = Starts::slot_row(i), col = Starts::slot_col(i);
    const Packed<T, kRun> run = load<kRun>(view.at(row, col));
    KM_UNROLL
    for (int j = 0; j < (kWholeWords ? run.kWords : kRun); ++j) {
      if constexpr (kWholeWords) {
        tile.words[i * run.kWords + j] = run.words[j];
      } else {
        tile.insert(L::slot_at(row, col + j), run.bits(j));
      }
    }
  }
}

}  // namespace detail

// A wave's operand of layout L, from the corner of a view.
template <class L, class View>
KM_DEVICE Operand<typename View::Element, L> load_tile(View view) {
  using T = typename View::Element;
  Operand<T, L> tile{};
  if constexpr (detail::kIsMatrixLoad<T, L> && (View::kRowMajor || sizeof(T) == 2)) {
    detail::load_by_matrices<L, !View::kRowMajor, T>(tile, view);
  } else if constexpr (View::kRowMajor) {
    detail::load_by_runs<L, T>(tile, view);
  } else if constexpr (detail::kIsTransposingRead<T, L>) {
    detail::load_transposing<L, T>(tile, view);
  } else {
    detail::load_by_runs<typename L::Transposed, T>(tile, view.transposed());
  }
  return tile;
}

inline constexpr int kAllCols = 1 << 30;

// Calls function(row, col, values) for each run of Run adjacent columns that this lane holds.
// The row and the column leave out the lane's own part.
template <int Run, class L, class Function>
KM_DEVICE void for_each_run(const Tile<L>& tile, Function function) {
  using Starts = Layout<0, bits::without(L::kSlots, bits::kCol, log2_exact(Run))>;
  KM_UNROLL
  for (int i = 0; i < Starts::kSize; ++i) {
    const int row = Starts::slot_row(i), col = Starts::slot_col(i);
    float values[Run];
    KM_UNROLL
    for (int j = 0; j < Run; ++j) values[j] = tile[L::slot_at(row, col + j)];
    function(row, col, values);
  }
}

// Writes an operand as it is: by runs into a row-major view, else by single elements.
template <class View, class L>
KM_DEVICE void store_operand(View view, const Operand<typename View::Element, L>& operand) {
  using T = typename View::Element;
  constexpr int kRun = View::kRowMajor ? 16 / sizeof(T) : 1;
  static_assert((L::kSlots & 0xff) == bits::cols(0, 1) && bits::consecutive(L::kSlots) >= log2_exact(kRun));
  view = view.from(L::lane_row(lane_id()), L::lane_col(lane_id()));
  KM_UNROLL
  for (int slot = 0; slot < L::kSize; slot += kRun) {
    Packed<T, kRun> run;
    KM_UNROLL
    for (int i = 0; i < run.kWords; ++i)
      run.words[i] = kRun == 1 ? operand.bits(slot) : operand.words[slot / kRun * 4 + i];
    store(view.at(L::slot_row(slot), L::slot_col(slot)), run);
  }
}

// Rounds a tile, or its first Cols columns, into a row-major view.
template <int Cols = kAllCols, class View, class L>
KM_DEVICE void store_tile(View view, const Tile<L>& tile) {
  static_assert(View::kRowMajor);
  using T = typename View::Element;
  constexpr int kRun = min(L::kColRun, 16 / int(sizeof(T)));
  view = view.from(L::lane_row(lane_id()), L::lane_col(lane_id()));
  for_each_run<kRun>(tile, [&](int row, int col, const float* values) {
    if (col < Cols) store(view.at(row, col), pack<T, kRun>(values));
  });
}

}  // namespace km
