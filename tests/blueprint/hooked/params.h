#pragma once

namespace hooked {

template <class Added>
struct Params {
  float* out;
  bool down;
  Added added;
};

}  // namespace hooked
