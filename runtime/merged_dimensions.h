// Turns a caller's lengths and strides into the fewest dimensions that a kernel must look at.
#pragma once

#include "arguments.h"
#include "kernelmill/core/dimensions.h"

namespace km::host {

// Leaves room for an index to run a tile past the end.
inline constexpr int64_t kLongest = 1 << 30;

inline Status count_elements(const char* name, const int64_t* lengths, int rank, int64_t& count) {
  if (rank <= 1) {  // Without a branch between these ranks, which calls often alternate.
    count = rank * lengths[0] + !rank;
    return check_range(name, count, 0, kLongest);
  }
  count = 1;
  for (int i = 0; i < rank; ++i) {
    KM_TRY(check_range(name, lengths[i], 0, kLongest));
    count = min(count * lengths[i], kLongest + 1);
  }
  if (count <= kLongest) return Status::ok();
  return Status::invalid("the product of %s is above %lld", name, (long long)kLongest);
}

// `lengths` and `strides` are outermost first. A group of one element or none gets stride 0.
template <int MostRank>
Dimensions<MostRank> merge(const int64_t* lengths, const int64_t* strides, int rank) {
  if (rank <= 1) {
    const int64_t length = rank * lengths[0];
    return {1, {int(max(length, 1))}, {(length > 1) * strides[0]}};
  }
  const Dimensions<MostRank> single{1, {1}, {0}};
  Dimensions<MostRank> merged = single;
  for (int i = rank - 1; i >= 0; --i) {
    if (lengths[i] == 0) return single;
    if (lengths[i] == 1) continue;
    int last = merged.rank - 1;
    if (merged.lengths[last] > 1 && u64(strides[i]) == u64(merged.strides[last]) * merged.lengths[last]) {
      merged.lengths[last] *= u32(lengths[i]);
      continue;
    }
    if (merged.lengths[last] > 1) last = merged.rank++;
    merged.lengths[last] = lengths[i];
    merged.strides[last] = strides[i];
  }
  return merged;
}

// The strides from the `first` innermost on, or-ed together.
template <int MostRank>
uint64_t stride_bits(const Dimensions<MostRank>& dimensions, int first = 0) {
  uint64_t bits = 0;
  for (int i = first; i < dimensions.rank; ++i) bits |= dimensions.strides[i];
  return bits;
}

}  // namespace km::host
