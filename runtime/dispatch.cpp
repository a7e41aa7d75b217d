#include "dispatch.h"

#include <string.h>

namespace km::host {
namespace {

inline bool holds(const table::Guard& guard, const int64_t* facts) {
  for (const table::Atom& atom : guard) {
    if (!atom.holds(facts)) return false;
  }
  return true;
}

// A bit for each of 64 candidates whose guard holds.
uint64_t passing(const table::Span<table::Test>& tests, const int64_t* facts) {
  uint64_t failed = 0;
  for (const table::Test& test : tests) failed |= test.needed_by * !test.atom.holds(facts);
  return ~failed;
}

// The bits from this one up.
uint64_t from(int64_t bit) { return bit < 64 ? ~uint64_t{0} << (bit > 0 ? bit : 0) : 0; }

// Of the first candidate that serves the call, and its rivals. The earlier of two equal costs wins.
const Instance* cheapest(const Request& request, const table::Candidates& candidates) {
  const Signature& signature = request.signature;
  const int64_t* facts = request.demand.facts;
  const double compute_units = request.context->device().compute_units;
  const Instance* best = nullptr;
  double least = __builtin_inf();
  int64_t next = 0, end = candidates.list.size;
  for (int64_t first = 0; first < end; first += 64) {
    uint64_t left = passing(candidates.tests[first / 64], facts);
    while ((left &= from(next - first) & ~from(end - first))) {
      next = first + __builtin_ctzll(left);
      const table::Candidate& candidate = candidates.list[next++];
      const Instance* instance = candidate.instance.get();
      if (signature.has_host_functions && refusal(request, *instance)) continue;
      if (!candidate.numbers) return instance;
      const double cost = signature.costs[candidate.formula](candidate.numbers.get(), facts, compute_units);
      const Instance* const both[] = {best ? best : instance, instance};  // A branch would be slower.
      best = both[cost < least];
      least = cost < least ? cost : least;
      next = candidate.next;
      end = candidate.end < end ? candidate.end : end;
    }
  }
  return best;
}

// log2 in sixteenths, rounded up, plus a constant: the top bits of a float. Sizes below 1 count as 1.
int32_t place_of(int64_t size) {
  const float value = size > 1 ? size : 1;
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (bits - 1) >> 19;
}

const table::Point& nearest(const Request& request, const table::Span<table::Point>& points) {
  constexpr int32_t kOvershoot = 3;  // A winner suits smaller calls better than larger ones.
  const List<uint32_t>& sizes = request.signature.size_facts;
  int32_t places[kMaxEach];
  for (uint32_t i = 0; i < sizes.size; ++i) places[i] = place_of(request.demand.facts[sizes[i]]);
  const table::Point* best = nullptr;
  int32_t least = INT32_MAX;
  for (const table::Point& point : points) {
    int32_t distance = 0;
    for (uint32_t i = 0; i < sizes.size; ++i) {
      const int32_t gap = places[i] - point.places[i];
      distance += __builtin_abs(gap) + kOvershoot * (gap > 0);
    }
    if (distance < least) best = &point, least = distance;
  }
  return *best;
}

bool take_route(Request& request, const Route& route) {
  for (uint32_t kernel : route) {
    request.plan[kernel] = best_instance(request, kernel);
    if (!request.plan[kernel]) return false;
  }
  request.route = &route;
  return true;
}

}  // namespace

const Instance* best_instance(const Request& request, uint32_t kernel) {
  const table::Cell& cell = request.table->kernels[kernel].cells[request.demand.kernel_keys[kernel]];
  for (const table::Correction& correction : cell.corrections) {
    if (!holds(correction.guard, request.demand.facts)) continue;
    if (const Instance* found = cheapest(request, correction.candidates)) return found;
  }
  if (cell.points.size) {
    if (const Instance* found = cheapest(request, nearest(request, cell.points).candidates)) return found;
  }
  return cheapest(request, cell.untuned);
}

bool dispatch(Request& request) {
  for (uint32_t open = request.open_routes(); open; open &= open - 1) {
    if (take_route(request, request.signature.routes[__builtin_ctz(open)])) return true;
  }
  return false;
}

}  // namespace km::host
