// Choosing instances from the table. Each operator gets its own copy, in which its signature is constant.
#pragma once

#include <string.h>

#include "request.h"

namespace km::host {

// log2 in sixteenths, read off the bits of a float.
inline int16_t log_size(int64_t size) {
  const float value = size < 1 ? 1 : size;
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits >> 19;
}

// The first of the nearest points.
inline uint32_t nearest_in_leaf(const table::Leaf& leaf, const int16_t* sizes, uint32_t size_count) {
  using table::kGroupPoints;
  using GroupRow = int16_t __attribute__((vector_size(2 * kGroupPoints)));
  const int16_t* row = leaf.log_sizes.get();
  GroupRow places = {0, 1, 2, 3, 4, 5, 6, 7}, best_places = places, least = GroupRow{} + INT16_MAX;
  for (uint32_t group = 0; group < leaf.groups; ++group, places += kGroupPoints) {
    GroupRow distances = {};
#pragma GCC unroll 8
    for (uint32_t i = 0; i < size_count; ++i, row += kGroupPoints) {
      GroupRow difference;
      memcpy(&difference, row, sizeof difference);
      difference -= sizes[i];
      distances += difference > -difference ? difference : -difference;
    }
    best_places = distances < least ? places : best_places;
    least = distances < least ? distances : least;
  }
  uint32_t best = UINT32_MAX;
#pragma GCC unroll 8
  for (int i = 0; i < kGroupPoints; ++i) {
    const uint32_t ranked = least[i] << 16 | best_places[i];
    best = ranked < best ? ranked : best;
  }
  return leaf.points[best & 0xFFFF];
}

// The tree leads to the few measured shapes that can be nearest, however many were measured.
inline uint32_t nearest_measured(const table::Tuning& tuning, List<uint32_t> size_facts,
                                 const int64_t* facts) {
  int16_t sizes[kMaxEach];
#pragma GCC unroll 8
  for (uint32_t i = 0; i < size_facts.size; ++i) sizes[i] = log_size(facts[size_facts[i]]);

  uint32_t node = tuning.root;
  while (node % 2 == 0) {
    const table::Split& split = *table::Ref<table::Split>{node};
    node = split.halves[sizes[split.size_fact] > split.last_of_lower];
  }
  return nearest_in_leaf(*table::Ref<table::Leaf>{node - 1}, sizes, size_facts.size);
}

// No branch depends on which guards hold, so an unusual call costs no more than a usual one.
inline const Instance* best_instance(const Signature& signature, const Request& request, uint32_t kernel) {
  const table::Cell& cell = request.table->kernels[kernel].cells[request.demand.kernel_keys[kernel]];
  const table::CandidateList* list = &cell.list;
  if (!list->filter) {
    const table::Tuning& tuning = *cell.tuned.tuning;
    list = &tuning.lists[nearest_measured(tuning, signature.size_facts, request.demand.facts)];
  }
  for (;;) {
    const table::Filter& filter = *list->filter;
    uint64_t failed = 0;
    for (const table::Atom& atom : filter.atoms) {
      failed |= atom.needed_by & -uint64_t{!atom.holds(request.demand.facts)};
    }
    for (uint64_t left = filter.candidates & ~failed; left; left &= left - 1) {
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
