#pragma once

namespace toy {

struct ScaleParams {
  const void* x;
  void* y;
  long long n, x_stride, y_stride;
  float factor;
  int shift;
};

}  // namespace toy
