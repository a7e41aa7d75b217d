// What launch.cpp passes to the kernel.
#pragma once

#include "kernelmill/core/tensor.h"

namespace affine_op {

struct Params {
  km::Tensor<2> x, y;
  km::Tensor<1> bias;
  int n, blocks_per_row;
  float alpha;
};

}  // namespace affine_op
