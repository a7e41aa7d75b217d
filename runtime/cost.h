// The operations of a blueprint's costs, as in space/serving/costs.py.
#pragma once

// Without this, x86 rounds by a call of the maths library, which takes as long as the rest of a cost.
#ifdef __x86_64__
#define KM_COST [[gnu::target("sse4.1")]]
#else
#define KM_COST
#endif

namespace km::host::cost {

KM_COST inline double least(double a, double b) { return b < a ? b : a; }
KM_COST inline double most(double a, double b) { return b > a ? b : a; }
KM_COST inline double up(double x) { return __builtin_ceil(x); }
KM_COST inline double down(double x) { return __builtin_floor(x); }

// Not a branch, which the processor would often guess wrongly, and learn of late.
KM_COST inline double either(double test, double then, double otherwise) {
  const double both[] = {otherwise, then};
  return both[test != 0];
}

}  // namespace km::host::cost
