// Checks and conversions that operators' host code has in common.
#pragma once

#include "kernelmill/core/tensor.h"
#include "status.h"

// A tensor argument as kernel parameters hold it.
#define KM_TENSOR(args, name) ::km::host::tensor((args).name, (args).name##_strides)

namespace km::host {

constexpr int64_t ceil_div(int64_t count, int64_t size) { return (count + size - 1) / size; }
constexpr int64_t round_up(int64_t count, int64_t size) { return ceil_div(count, size) * size; }
constexpr int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

// The largest power of two, up to `most`, that divides every value or-ed into `bits`.
constexpr int64_t common_power_of_two(uint64_t bits, int64_t most) { return (bits | most) & -(bits | most); }

template <int Rank>
Tensor<Rank> tensor(const void* data, const int64_t (&strides)[Rank]) {
  Tensor<Rank> result{const_cast<void*>(data), {}};
  for (int i = 0; i < Rank; ++i) result.strides[i] = strides[i];
  return result;
}

inline Status check_range(const char* name, int64_t value, int64_t least, int64_t most) {
  if (least <= value && value <= most) return Status::ok();
  return Status::invalid("%s is %lld; it must be from %lld to %lld", name, (long long)value, (long long)least,
                         (long long)most);
}

inline Status check_pointer(const char* name, const void* pointer, int element_bytes, bool required = true) {
  if (required && !pointer) return Status::invalid("%s is null", name);
  if ((reinterpret_cast<uintptr_t>(pointer) & (element_bytes - 1)) == 0) return Status::ok();
  return Status::invalid("%s is not aligned to its %d-byte elements", name, element_bytes);
}

}  // namespace km::host
