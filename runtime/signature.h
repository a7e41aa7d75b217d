// How generated code presents an operator to the runtime, which knows no operator.
#pragma once

#include "table.h"

namespace km::host {

// Of keyed traits, facts and kernels in one blueprint.
inline constexpr int kMaxEach = 32;

template <class T>
struct List {
  const T* first;
  uint32_t size;

  const T* begin() const { return first; }
  const T* end() const { return first + size; }
  const T& operator[](size_t index) const { return first[index]; }
};

// What dispatch sees of a call.
struct Demand {
  uint32_t key;
  bool fits;  // False when a trait has no value large enough. Its digit is then its number of values.
  uint32_t kernel_keys[kMaxEach];
  uint64_t digits[kMaxEach];
  int64_t facts[kMaxEach];
};

struct TraitSignature {
  const char* name;
  List<const char*> values;  // As JSON.
  const bool* serves;        // [an instance's value][the demanded value]
};

struct ArgumentSignature {
  enum Kind { int32, int64, uint64, float32, boolean, word, pointer };

  const char* name;
  Kind kind;
  uint32_t offset;
  uint32_t count;            // An array's length, or a pointer's strides.
  List<const char*> values;  // As JSON.
};

struct Signature {
  const char* name;
  size_t args_bytes;
  const table::Operator* tables;  // For each target.
  List<uint32_t> size_facts;
  List<const char*> facts;
  List<TraitSignature> traits;
  List<const char*> kernels;
  List<ArgumentSignature> arguments;
  const char* call_rules;  // Why some calls do not exist.

  Status (*describe)(const void* args, const Device&, Demand&);
  // `plan` has an instance, or null, for each kernel.
  size_t (*workspace_size)(const void* args, const Device&, const Instance* const* plan);
  Status (*launch)(const void* args, const Device&, const Instance* const* plan, Launcher&);
};

// The position of `value`, or a number from kCount up. The compiler keeps only the way that suits the values.
template <int kCount>
[[gnu::always_inline]] constexpr uint64_t position_of(int64_t value, const int64_t (&values)[kCount]) {
  bool consecutive = true;
  uint64_t counted_from_one = 0;
#pragma GCC unroll 16
  for (int index = 0; index < kCount; ++index) {
    consecutive &= values[index] == values[0] + index;
    counted_from_one += (values[index] == value) * (index + 1);
  }
  return consecutive ? static_cast<uint64_t>(value) - values[0] : counted_from_one - 1;
}

template <int kCount>
constexpr int64_t value_at(uint32_t position, const int64_t (&values)[kCount]) {
  return values[position];
}

// The position of the smallest value that is at least all of `facts`, or kCount.
template <int kFacts, int kCount>
constexpr uint32_t smallest_fitting(const int64_t (&facts)[kFacts], const int64_t (&ascending)[kCount]) {
  int64_t needed = facts[0];
  for (int64_t fact : facts) needed = fact > needed ? fact : needed;
  uint32_t position = 0;
#pragma GCC unroll 8
  for (int64_t value : ascending) position += value < needed;
  return position;
}

[[gnu::cold]] Status outside_domain(const char* name, int64_t value, const char* domain);

// The bodies of an operator's C functions.
km_status call_operator(const Signature&, const void* args, const km_stream_config*);
km_status call_workspace_size(const Signature&, const void* args, const km_stream_config*, size_t* bytes);
km_status call_select(const Signature&, const void* args, const km_stream_config*, km_selection*);
km_status call_candidates(const Signature&, const void* args, const km_stream_config*, const char** names,
                          size_t capacity, size_t* count);
km_status call_describe(const Signature&, const void* args, const km_stream_config*, const char** json);

}  // namespace km::host
