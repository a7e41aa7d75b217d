// A strided tensor as kernel parameters hold it. Host code may include this too.
#pragma once

#include "kernelmill/arch/integers.h"

namespace km {

template <int Rank>
struct Tensor {
  void* data;
  i64 strides[Rank];  // in elements
};

// What the CUDA driver makes of a tensor for the tensor memory accelerator.
struct alignas(64) TensorMap {
  u64 opaque[16];
};

}  // namespace km
