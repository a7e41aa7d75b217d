// Choosing instances from the table. Each operator gets its own copy, in which its signature is constant.
#pragma once

#include <string.h>

#include "request.h"

namespace km::host {

// The same as in space/dispatch.py, which says why.
constexpr int16_t kOvershoot = 3;

// log2 in sixteenths, rounded up, read off the bits of a float, and moved into the ruler's range.
inline int log_size(int64_t size, const table::Ruler& ruler) {
  const float value = size;
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const int rounded = (bits - 1) >> 19, capped = rounded < ruler.greatest ? rounded : ruler.greatest;
  return capped > ruler.least ? capped : ruler.least;
}

using GroupRow = int16_t __attribute__((vector_size(2 * table::kGroupPoints)));

// A row's least value, in every place.
inline GroupRow spread_least(GroupRow row) {
  const auto take_lesser = [&row](GroupRow other) { row = other < row ? other : row; };
  take_lesser(GroupRow{row[4], row[5], row[6], row[7], row[0], row[1], row[2], row[3]});
  take_lesser(GroupRow{row[2], row[3], row[0], row[1], row[6], row[7], row[4], row[5]});
  take_lesser(GroupRow{row[1], row[0], row[3], row[2], row[5], row[4], row[7], row[6]});
  return row;
}

// The winner at the first of the nearest points.
inline uint32_t nearest_in_leaf(const table::Leaf& leaf, const int16_t* sizes, uint32_t size_count) {
  using table::kGroupPoints;
  const int16_t* row = reinterpret_cast<const int16_t*>(&leaf + 1);
  GroupRow places = {0, 1, 2, 3, 4, 5, 6, 7}, best_places = places, least = GroupRow{} + INT16_MAX;
  for (uint32_t group = 0; group < leaf.groups; ++group, places += kGroupPoints) {
    GroupRow distances = {};
#pragma GCC unroll 8
    for (uint32_t i = 0; i < size_count; ++i, row += kGroupPoints) {
      GroupRow difference;
      memcpy(&difference, row, sizeof difference);
      difference -= sizes[i];
      distances += (difference > -difference ? difference : -difference) + ((difference < 0) & kOvershoot);
    }
    best_places = distances < least ? places : best_places;
    least = distances < least ? distances : least;
  }
  return leaf.winners[spread_least(least == spread_least(least) ? best_places : places)[0]];
}

// The grid leads to the few measured shapes that can be nearest, however many were measured.
inline uint32_t nearest_winner(const table::Cell& cell, List<uint32_t> size_facts, const int64_t* facts) {
  int16_t sizes[kMaxEach];
  uint32_t box = 0;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < size_facts.size; ++i) {
    const table::Ruler& ruler = cell.rulers[i];
    const int size = log_size(facts[size_facts[i]], ruler);
    sizes[i] = size;
    box += ((size - ruler.least) >> ruler.shift) * ruler.stride;
  }
  return nearest_in_leaf(*cell.grid[box], sizes, size_facts.size);
}

// No branch depends on which guards hold, so an unusual call costs no more than a usual one.
inline const Instance* best_instance(const Signature& signature, const Request& request, uint32_t kernel) {
  const table::Cell& cell = request.table->kernels[kernel].cells[request.demand.kernel_keys[kernel]];
  const uint32_t winner = cell.grid ? nearest_winner(cell, signature.size_facts, request.demand.facts) : 0;
  for (const table::CandidateList* list = &cell.list;;) {
    const table::Filter& filter = *list->filter;
    uint64_t failed = 0;
#pragma GCC unroll 2
    for (const table::Atom& atom : filter.atoms) {
      failed |= atom.needed_by & -uint64_t{!atom.holds(request.demand.facts)};
    }
    for (uint64_t left = filter.candidates[winner] & ~failed; left; left &= left - 1) {
      const Instance* instance = table::Ref<Instance>{list->picks[__builtin_ctzll(left)]}.get();
      if (!signature.has_host_functions || !refusal(request, *instance)) return instance;
    }
    const table::Ref<table::CandidateList> rest{list->picks[filter.count]};
    if (!rest) return nullptr;
    list = rest.get();
  }
}

// Fills in the plan if each of the route's kernels has an instance.
inline bool take_route(const Signature& signature, Request& request, const Route& route) {
#pragma GCC unroll 8
  for (uint32_t kernel : route) {
    request.plan[kernel] = best_instance(signature, request, kernel);
    if (!request.plan[kernel]) return false;
  }
  request.route = &route;
  return true;
}

inline bool dispatch(const Signature& signature, Request& request) {
  const uint32_t open = request.open_routes();
#pragma GCC unroll 4
  for (uint32_t route = 0; route < signature.routes.size; ++route) {
    if (open >> route & 1 && take_route(signature, request, signature.routes[route])) return true;
  }
  return false;
}

}  // namespace km::host
