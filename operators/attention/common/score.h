// What happens to a product q·k before the softmax: the scale, the soft cap, a variant's function, a bias,
// ALiBi and the mask. Every pipeline of the forward, decoding and the backward gets its scores, and their
// derivatives, from here.
#pragma once

#include "common/soft_cap.h"
#include "common/window.h"
#include "kernelmill/core/shared_tile.h"

namespace km::attention {

template <class L>
using Queries = PerRow<int, L::kRowsPerLane>;

// Whether a score is no straight line in its scaled product, so that the backward needs its derivative.
template <class Config>
inline constexpr bool kIsCurved = Config::softcap || kIsVariant<Config>;

// Whether an instance does nothing to a product but scale and mask it.
template <class Config>
inline constexpr bool kOnlyScales = Config::bias::none && !kIsCurved<Config>;

// A view of a staged bias from (row, col) on, in an instance that has one.
template <class BiasTile>
KM_DEVICE auto bias_view(BiasTile& tile, int row, int col) {
  if constexpr (kSame<BiasTile, Nothing>) {
    return Nothing{};
  } else {
    return tile.view().from(row, col);
  }
}

// Whether a kernel that stages its bias in shared memory does so in this call. A float32 bias in place of a
// narrower one does not fit there, and the score function reads it from global memory.
template <class Config>
KM_DEVICE bool stages_bias(const Problem& problem) {
  return Config::bias::elementwise && (kSame<typename Config::dtype::bias, fp32> || !problem.bias_fp32);
}

// Marks the view of a pipeline that never gets such a call.
template <class View>
struct AlwaysStaged {
  View view;
};

// For a warp's tiles of layout L, whose rows are queries, or keys if Transposed. Without Scales the
// scale is left to the caller, who folds it into the exponent's multiply-add.
template <class Config, class L, bool Scales, bool Transposed = false>
struct ScoreFunction {
  static_assert(Scales || kOnlyScales<Config>);
  static constexpr int kRows = L::kRowsPerLane;

  const Problem& problem;
  const Sequence sequence;
  Window<Config> window;
  Range shown;                     // the columns that no row of the warp has hidden
  PerRow<int, kRows> rows, heads;  // of this lane
  PerRow<float, kRows> alibi_slopes;

  // index_of(row) is the query or key of one of the tile's rows, and head_of(row) its query head.
  template <class IndexOf, class HeadOf>
  KM_DEVICE ScoreFunction(const Problem& problem, const Sequence& sequence, IndexOf index_of, HeadOf head_of)
      : problem(problem),
        sequence(sequence),
        window(problem, sequence),
        shown(Transposed ? window.queries_of_all(index_of(0), index_of(L::kRows - 1))
                         : window.keys_of_all(index_of(0), index_of(L::kRows - 1))),
        rows(for_own_rows<L>(index_of)),
        heads(for_own_rows<L>(head_of)),
        alibi_slopes(for_own_rows<L>([&](int row) {
          return Config::bias::alibi ? sequence.alibi_slope(problem, head_of(row)) : 0;
        })) {}

  // For rows that follow each other in one head.
  KM_DEVICE ScoreFunction(const Problem& problem, const Sequence& sequence, int head, int first_row)
      : ScoreFunction(
            problem, sequence, [&](int row) { return first_row + row; }, [&](int) { return head; }) {}

  // Turns the products from column `col` on into scores. `bias` is a view of the tile's staged bias.
  template <class BiasView = Nothing>
  KM_DEVICE void operator()(Tile<L>& scores, int col, BiasView bias = {}) const {
    Tile<L> unused;
    apply(scores, col, bias, unused, [] {});
  }

  // The same for the backward. If kIsCurved, `derivatives` gets each score's by its scaled product.
  // The caller's step comes before the mask, so that a hidden score is -inf whatever that step does.
  template <class BiasView, class Step>
  KM_DEVICE void apply(Tile<L>& scores, int col, BiasView bias, Tile<L>& derivatives,
                       Step before_mask) const {
    if constexpr (Config::softcap) {
      scale_and_cap(scores, derivatives);
    } else if constexpr (Scales) {
      scores.scale(problem.scale);
    }
    if constexpr (kIsVariant<Config>) vary(scores, col, derivatives);
    if constexpr (Config::bias::elementwise) add_bias(scores, col, bias);
    if constexpr (Config::bias::alibi) add_alibi(scores, col);
    before_mask();
    if constexpr (Window<Config>::kMasked) {
      if (!shown.holds(col, L::kCols)) hide(scores, col);
    } else if constexpr (kPadsKeys<Config>) {
      if (col + L::kCols > shown.end) hide(scores, col);
    }
  }

 private:
  // A slot's query and key. One past the sequence's end stands for the last, so that it can index an array.
  KM_DEVICE int query_at(int slot, int col) const {
    return min(index_at<!Transposed>(slot, col), window.queries - 1);
  }
  KM_DEVICE int key_at(int slot, int col) const {
    return min(index_at<Transposed>(slot, col), window.keys.end - 1);
  }

  // From a slot's key to its query's diagonal, with one conversion for each row.
  KM_DEVICE float distance_at(int slot, int col) const {
    const int first = rows[L::row_number(slot)] - col - L::lane_col(lane_id());
    return Transposed ? float(window.shift - first) + L::slot_col(slot)
                      : float(window.shift + first) - L::slot_col(slot);
  }

  template <bool OfRow>
  KM_DEVICE int index_at(int slot, int col) const {
    return OfRow ? rows[L::row_number(slot)] : col + L::lane_col(lane_id()) + L::slot_col(slot);
  }

  KM_DEVICE void scale_and_cap(Tile<L>& scores, Tile<L>& derivatives) const {
    const float cap = problem.softcap;
    scores.scale(cap == 0 ? problem.scale : problem.scale * reciprocal(cap));
    float largest = 0;
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) largest = max(largest, abs(scores[i]));
    const auto finish = [&](auto curve) KM_INLINE {
      KM_UNROLL
      for (int i = 0; i < L::kSize; ++i) {
        const float value = curve(scores[i]);
        derivatives[i] = fma(-value, value, 1);
        scores[i] = value * cap;
      }
    };
    if (cap == 0) {
      KM_UNROLL
      for (int i = 0; i < L::kSize; ++i) derivatives[i] = 1;
    } else if (L::kSize == 1 || wave_any(largest > kSmallTanhBound)) {
      finish([](float x) { return tanh(x); });
    } else {
      finish([](float x) { return small_tanh(x); });
    }
  }

  KM_DEVICE void vary(Tile<L>& scores, int col, Tile<L>& derivatives) const {
    const auto& arguments = added_arguments<Config>(problem);
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) {
      const Position at{window.row_of(query_at(i, col)), heads[L::row_number(i)],
                        max(0, key_at(i, col) - window.keys.begin), distance_at(i, col)};
      derivatives[i] =
          (Config::softcap ? derivatives[i] : 1) * Config::score::derivative(scores[i], at, arguments);
      scores[i] = Config::score::value(scores[i], at, arguments);
    }
  }

  template <class View>
  KM_DEVICE void add_bias(Tile<L>& scores, int col, View staged) const {
    const bool has_own_type = stages_bias<Config>(problem);
    if constexpr (kSame<View, Nothing>) {
      if (has_own_type && problem.bias.data) add_bias_from_memory<typename Config::dtype::bias>(scores, col);
    } else {
      if (has_own_type) add_bias(scores, col, AlwaysStaged<View>{staged});
    }
    // Kept from becoming an `else`, for which the compiler would hold a second copy of the scores.
    if (same_in_wave(!has_own_type)) add_bias_from_memory<float>(scores, col);
  }

  template <class View>
  KM_DEVICE void add_bias(Tile<L>& scores, int, AlwaysStaged<View> staged) const {
    const auto tile = load_tile<L>(staged.view);
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) scores[i] += tile[i];
  }

  // A row in each trip of a rolled loop, and with one moving pointer, so that this rare path takes few
  // registers from the usual one. Registers have no run-time index, so each trip tests every row's number.
  template <class Element>
  KM_DEVICE void add_bias_from_memory(Tile<L>& scores, int col) const {
    static_assert(!Transposed);
    const int first = col + L::lane_col(lane_id()), left = window.keys.end - first;
    KM_NO_UNROLL
    for (int number = 0; number < kRows; ++number) {
      const auto bias = sequence.by_score<Element>(problem.bias, pick(heads, number)).right_of(first);
      const Element* element = bias.row(min(pick(rows, number), window.queries - 1));
      int at = 0;
      KM_UNROLL
      for (int i = 0; i < L::kSize; ++i) {
        if (L::row_number(i) != 0) continue;
        element += (L::slot_col(i) - at) * bias.col_stride;
        at = L::slot_col(i);
        if (at >= left) continue;
        const float value = load_float(element);
        KM_UNROLL
        for (int each = 0; each < kRows; ++each) {
          if (each == number) scores[L::slot_at(L::numbered_row(each), L::slot_col(i))] += value;
        }
      }
    }
  }

  KM_DEVICE static int pick(const PerRow<int, kRows>& values, int number) {
    int picked = values[0];
    KM_UNROLL
    for (int each = 1; each < kRows; ++each) picked = each == number ? values[each] : picked;
    return picked;
  }

  KM_DEVICE void add_alibi(Tile<L>& scores, int col) const {
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i)
      scores[i] = fma(-alibi_slopes[L::row_number(i)], abs(distance_at(i, col)), scores[i]);
  }

  KM_DEVICE void hide(Tile<L>& scores, int col) const {
    const int first = col + L::lane_col(lane_id());
    PerRow<Range, kRows> ranges;
    KM_UNROLL
    for (int number = 0; number < kRows; ++number) {
      const int row = rows[number];
      const Range range = Transposed ? window.mask_queries_of(row, row) : window.keys_of(row, row);
      ranges[number] = {range.begin - first, range.end - first};
    }
    KM_UNROLL
    for (int i = 0; i < L::kSize; ++i) {
      const Range range = ranges[L::row_number(i)];
      if ((window.kMasked && L::slot_col(i) < range.begin) | (L::slot_col(i) >= range.end))
        scores[i] = -infinity();
      if constexpr (Transposed && kBoundsKeys<Config>) {
        if (!window.bounds_of(query_at(i, col)).holds(rows[L::row_number(i)], 1)) scores[i] = -infinity();
      }
    }
  }
};

}  // namespace km::attention
