#pragma once

#include "kernelmill/core/tensor.h"

namespace km::add_rmsnorm2d_rdquant {

struct Params {
  Tensor<2> a, b, qy, x;
  Tensor<1> gamma, yscale;
  i64 m;
  int n;
  float eps;
  i64 first_block;
};

}  // namespace km::add_rmsnorm2d_rdquant
