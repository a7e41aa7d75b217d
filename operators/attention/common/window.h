// Which keys each query of a sequence sees.
#pragma once

#include "common/variant.h"
#include "kernelmill/core/packed.h"

namespace km::attention {

template <class Config, class = void>
inline constexpr bool kPadsKeys = true;  // decoding has no such trait
template <class Config>
inline constexpr bool kPadsKeys<Config, decltype(void(Config::pad_seqlen_k))> = Config::pad_seqlen_k;

// Query i has its diagonal at key i + shift. The mask shows it the keys within the window around that, and in
// the same chunk; a variant may narrow them. Neither end of the range ever moves back from one query to the
// next.
template <class Config>
struct Window {
  static constexpr bool kMasked = Config::mask || kBoundsKeys<Config>;

  const Problem& problem;
  int sequence, queries;
  Range keys;
  int shift;

  KM_DEVICE Window(const Problem& problem, const Sequence& sequence)
      : problem(problem),
        sequence(sequence.index),
        queries(sequence.queries),
        keys{kMasked ? sequence.padding : 0, sequence.keys},
        shift(problem.top_left ? keys.begin : sequence.keys - sequence.queries) {}

  // The keys that some query from first to last sees.
  KM_DEVICE Range keys_of(int first, int last) const {
    const Range shown = mask_keys_of(first, last);
    if constexpr (kBoundsKeys<Config>) {
      if (keys.end > 0 && queries > 0)
        return {max(shown.begin, bounds_of(first).begin), min(shown.end, bounds_of(last).end)};
    }
    return shown;
  }

  // The queries that see some key from first to last.
  KM_DEVICE Range queries_of(int first, int last) const {
    Range range = mask_queries_of(first, last);
    if constexpr (kBoundsKeys<Config>) {
      range.begin = first_where(range, [&](int query) { return bounds_of(query).end > first; });
      range.end = first_where(range, [&](int query) { return bounds_of(query).begin > last; });
    }
    return range;
  }

  // The same two for the mask alone.
  KM_DEVICE Range mask_keys_of(int first, int last) const {
    if constexpr (!kMasked) return keys;
    const Range around = widen(first + shift, last + shift, problem.window_left, problem.window_right);
    return {max(keys.begin, around.begin), min(keys.end, around.end)};
  }

  KM_DEVICE Range mask_queries_of(int first, int last) const {
    if constexpr (!kMasked) return {0, kPadsKeys<Config> && first >= keys.end ? 0 : queries};
    first = max(first, keys.begin);
    last = min(last, keys.end - 1);
    const Range around = widen(first, last, problem.window_right, problem.window_left);
    return {max(0, around.begin - shift), first > last ? 0 : min(queries, around.end - shift)};
  }

  // A query past the sequence's end stands for the last, so that a variant can index an array by it.
  KM_DEVICE Row row_of(int query) const {
    query = min(query, queries - 1);
    return {sequence, query, query + shift - keys.begin};
  }

  // The keys that a variant lets a query see.
  KM_DEVICE Range bounds_of(int query) const {
    const Range own = Config::score::keys(row_of(query), added_arguments<Config>(problem));
    return {min(own.begin, kUnbounded) + keys.begin, min(max(own.end, 0), kUnbounded) + keys.begin};
  }

  // The keys that the mask shows to any query. The others may hold anything, and 0·NaN must not reach a
  // result.
  KM_DEVICE Range seen() const { return mask_keys_of(0, queries - 1); }

  // The keys that every query from first to last sees.
  KM_DEVICE Range keys_of_all(int first, int last) const { return keys_of(last, first); }

  // The queries that see every key from first to last. Without a mask, those past the end count too.
  KM_DEVICE Range queries_of_all(int first, int last) const {
    if (!keys.holds(first, last + 1 - first)) return {0, 0};
    return kMasked ? Range{queries_of(last, last).begin, queries_of(first, first).end}
                   : Range{0, 2 * kUnbounded};
  }

  // Whether a tile that was loaded from `key` on holds keys outside `seen`. Past the length it holds zeros.
  KM_DEVICE bool holds_unseen(int key, int count) const {
    return kMasked && !seen().holds(key, min(count, keys.end - key));
  }

  // Zeroes those keys in a view of shared memory. A barrier must come before and after.
  template <int Threads, int Keys, int Dim, class View>
  KM_DEVICE void clear_unseen(View tile, int key) const {
    const Range kept = seen();
    KM_NO_UNROLL
    for (u32 i = thread_id(); i < Keys * Dim; i += Threads) {
      if (!kept.holds(key + i / Dim, 1))
        store(tile.at(i / Dim, i % Dim), Packed<typename View::Element, 1>{});
    }
  }

 private:
  // For a condition that stays true once it is.
  template <class Condition>
  KM_DEVICE static int first_where(Range range, Condition holds) {
    KM_NO_UNROLL
    while (range.begin < range.end) {
      const int middle = (range.begin + range.end) / 2;
      range = holds(middle) ? Range{range.begin, middle} : Range{middle + 1, range.end};
    }
    return range.begin;
  }

  KM_DEVICE Range widen(int first, int last, int before, int after) const {
    return {max(first - before, chunk_start(first)),
            min(last + after + 1, chunk_start(last) + problem.chunks.length.value)};
  }

  KM_DEVICE int chunk_start(int key) const {
    u32 position = key - keys.begin + problem.chunks.origin;
    return key - problem.chunks.length.take_digit(position);
  }
};

}  // namespace km::attention
