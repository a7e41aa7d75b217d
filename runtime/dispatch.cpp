#include "dispatch.h"

#include <string.h>

namespace km::host {
namespace {

bool holds(const table::Guard& guard, const int64_t* facts) {
  for (const table::Atom& atom : guard) {
    if (!atom.holds(facts)) return false;
  }
  return true;
}

// Of the first candidate that serves the call, and its rivals. The earlier of two equal costs wins.
const Instance* cheapest(const Request& request, const table::Candidates& candidates) {
  const Signature& signature = request.signature;
  const int64_t* facts = request.demand.facts;
  const double compute_units = request.context->device().compute_units;
  const Instance* best = nullptr;
  double least = __builtin_inf();
  for (uint32_t place = 0, end = candidates.size; place < end;) {
    const table::Candidate& candidate = candidates[place++];
    const Instance* instance = candidate.instance.get();
    if (!holds(candidate.guard, facts)) continue;
    if (signature.has_host_functions && refusal(request, *instance)) continue;
    if (!candidate.numbers) return instance;
    const double cost = signature.costs[candidate.formula](candidate.numbers.get(), facts, compute_units);
    best = !best | (cost < least) ? instance : best;
    least = cost < least ? cost : least;
    place = candidate.next;
    end = candidate.end < end ? candidate.end : end;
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
