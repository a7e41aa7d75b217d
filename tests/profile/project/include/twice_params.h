#pragma once

namespace twice {

struct Params {
  float* x;
  float* y;
  long long n, x_stride, y_stride;
};

}  // namespace twice
