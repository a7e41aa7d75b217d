// Several dimensions of a tensor that one flat index runs over. Host code may include this too.
#pragma once

#include "kernelmill/arch/integers.h"

namespace km {

// Innermost first, and merged wherever the strides allow. The rank is at least 1.
template <int MostRank>
struct Dimensions {
  int rank;
  int lengths[MostRank];
  i64 strides[MostRank];  // in elements
};

}  // namespace km
