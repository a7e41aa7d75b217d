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

  constexpr const T* begin() const { return first; }
  constexpr const T* end() const { return first + size; }
  constexpr const T& operator[](size_t index) const { return first[index]; }
};

// What dispatch sees of a call.
struct Demand {
  uint32_t key;
  uint32_t unfit;  // A bit for each trait that has no value large enough. Its digit in the keys is then 0.
  uint32_t kernel_keys[kMaxEach];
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

struct Request;

using CostFunction = double (*)(const double* numbers, const int64_t* facts, double compute_units);

struct Signature {
  const char* name;
  size_t args_bytes;
  List<size_t> earlier_args_bytes;  // The sizes that the argument struct had before it grew.
  const table::Operator* tables;    // For each target.
  List<uint32_t> size_facts;
  List<CostFunction> costs;
  List<const char*> facts;
  List<TraitSignature> traits;
  List<const char*> kernels;
  List<List<uint32_t>> routes;  // Each route's kernels.
  List<ArgumentSignature> arguments;
  const char* call_rules;  // Why some calls do not exist.
  bool has_host_functions;

  Status (*describe)(const void* args, const Device&, Demand&);
  // call.h's prepare(), compiled for this operator.
  Status (*prepare)(Request&, const km_stream_config*);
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
[[gnu::always_inline]] constexpr bool is_among(int64_t value, const int64_t (&values)[kCount]) {
#pragma GCC unroll 16
  for (int64_t each : values) {
    if (each < 0 || each > 63) return position_of(value, values) < kCount;
  }
  uint64_t members = 0;
#pragma GCC unroll 16
  for (int64_t each : values) members |= uint64_t{1} << each;
  if ((members & (members + 1)) == 0)
    return static_cast<uint64_t>(value) < unsigned(__builtin_popcountll(members));  // 0 to n
  return static_cast<uint64_t>(value) < 64 && members >> value & 1;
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

}  // namespace km::host
