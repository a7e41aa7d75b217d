// A strided tensor as kernel parameters hold it. Host code may include this too.
#pragma once

#include "kernelmill/arch/integers.h"

namespace km {

template <int Rank>
struct Tensor {
  void* data;
  i64 strides[Rank];  // in elements
};

}  // namespace km
