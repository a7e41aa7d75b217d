// The operations of a blueprint's costs, as in space/serving/costs.py.
#pragma once

namespace km::host::cost {

inline double least(double a, double b) { return b < a ? b : a; }
inline double most(double a, double b) { return b > a ? b : a; }
inline double either(double test, double then, double otherwise) { return test != 0 ? then : otherwise; }

// A sum this large has no bits left for a fraction. It saves a call of the maths library.
inline double nearest_integer(double x) { return x + 0x1.8p52 - 0x1.8p52; }
inline double up(double x) { return nearest_integer(x) + (nearest_integer(x) < x); }
inline double down(double x) { return nearest_integer(x) - (nearest_integer(x) > x); }

}  // namespace km::host::cost
