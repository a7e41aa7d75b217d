// Refuses a call that would write one byte twice, or write what it has still to read.
//
// Telling exactly whether two strided tensors meet is as hard as a knapsack problem. These tests are simple
// ones: they never pass tensors that overlap, and they pass the views that slicing and permuting give.
#pragma once

#include "status.h"

namespace km::host {

// The bytes that a tensor covers. It is empty if its pointer is null or a length is zero.
class Region {
 public:
  static constexpr int kMostRank = 12;

  // A run of bytes, such as a workspace, or one element that `along` then repeats.
  Region(const char* name, const void* data, uint64_t bytes)
      : name_(name), first_(reinterpret_cast<uintptr_t>(data)), run_(bytes), span_(data ? bytes : 0) {}

  // Strides are in elements.
  template <int Rank>
  Region(const char* name, const void* data, int element_bytes, const int64_t (&lengths)[Rank],
         const int64_t* strides)
      : Region(name, data, element_bytes) {
    if (data) along(lengths, strides, Rank);
  }

  // Adds dimensions, in any order, up to kMostRank in all.
  [[gnu::noinline]] Region& along(const int64_t* lengths, const int64_t* strides, int rank) {
    uint64_t first = first_, span = span_;  // Members would be read again after every store.
    int count = rank_;
    for (int i = 0; i < rank && span; ++i) {
      if (lengths[i] == 0) span = 0;
      if (lengths[i] <= 1) continue;
      const uint64_t step = (strides[i] < 0 ? -uint64_t(strides[i]) : strides[i]) * run_;
      const uint64_t reach = step * (lengths[i] - 1);
      if (strides[i] < 0) first -= reach;
      span += reach;
      dimensions_[count++] = {step, reach, strides[i] < 0};
    }
    first_ = first, span_ = span, rank_ = count;
    return *this;
  }

  // For an input that a kernel may overwrite in place: nothing, if `output` is the very same view.
  Region unless_it_is(const Region& output) const {
    bool same =
        first_ == output.first_ && run_ == output.run_ && span_ == output.span_ && rank_ == output.rank_;
    for (int i = 0; same && i < rank_; ++i) {
      const Dimension &own = dimensions_[i], &other = output.dimensions_[i];
      same = own.step == other.step && own.reach == other.reach && own.backwards == other.backwards;
    }
    return same ? Region(name_, nullptr, 0) : *this;
  }

  const char* name() const { return name_; }
  bool empty() const { return !span_; }

  // Elements are apart if each dimension steps over all that the finer ones cover.
  bool may_overlap_itself() const {
    for (int i = 0; i < rank_ && span_; ++i) {
      uint64_t finer = run_;
      for (int j = 0; j < rank_; ++j) {
        if (j != i && dimensions_[j].step <= dimensions_[i].step) finer += dimensions_[j].reach;
      }
      if (dimensions_[i].step < finer) return true;
    }
    return false;
  }

  bool may_overlap(const Region& other) const {
    if (!span_ || !other.span_) return false;
    if (first_ + span_ <= other.first_ || other.first_ + other.span_ <= first_) return false;
    return !takes_turns_with(other) && !other.takes_turns_with(*this);
  }

 private:
  struct Dimension {
    uint64_t step, reach;  // in bytes, to the next element and to the last
    bool backwards;
  };

  // Whether, with memory cut into rows as long as one of this tensor's steps, the two lie in different
  // columns.
  [[gnu::noinline]] bool takes_turns_with(const Region& other) const {
    for (int i = 0; i < rank_; ++i) {
      const uint64_t row = dimensions_[i].step;
      if (row == 0) continue;
      const uint64_t gap = (other.first_ % row + row - first_ % row) % row;
      if (width_in(row) <= gap && other.width_in(row) <= row - gap) return true;
    }
    return false;
  }

  uint64_t width_in(uint64_t row) const {
    uint64_t width = run_;
    for (int i = 0; i < rank_; ++i) width += dimensions_[i].step % row ? dimensions_[i].reach : 0;
    return width;
  }

  const char* name_;
  uint64_t first_, run_, span_;  // the lowest address, an element's bytes, and those from lowest to highest
  int rank_ = 0;
  Dimension dimensions_[kMostRank];
};

inline Status check_apart(const Region& output, const Region& other) {
  if (!output.may_overlap(other)) return Status::ok();
  return Status::invalid("%s overlaps %s, or their strides do not show them apart; give %s memory of its own",
                         output.name(), other.name(), output.name());
}

// Most of an operator's optional tensors are absent, so those cost one test each.
template <int Outputs>
[[gnu::always_inline]] inline Status check_input(const Region (&outputs)[Outputs], const Region& input,
                                                 int first_output = 0) {
  for (int i = first_output; i < Outputs && !input.empty(); ++i) KM_TRY(check_apart(outputs[i], input));
  return Status::ok();
}

// Call it in `launch`, before anything is written. The workspace counts among the outputs.
template <int Outputs, int Inputs>
Status check_no_overlap(const Region (&outputs)[Outputs], const Region (&inputs)[Inputs]) {
  for (int i = 0; i < Outputs; ++i) {
    if (outputs[i].empty()) continue;
    if (outputs[i].may_overlap_itself()) {
      return Status::invalid("%s overlaps itself, or its strides do not show its elements apart",
                             outputs[i].name());
    }
    for (int j = 0; j < i; ++j) KM_TRY(check_apart(outputs[i], outputs[j]));
  }
  for (const Region& input : inputs) KM_TRY(check_input(outputs, input));
  return Status::ok();
}

}  // namespace km::host
