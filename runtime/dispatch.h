// Choosing instances from the table. Each operator gets its own copy, in which its signature is constant.
#pragma once

#include "neighbours.h"
#include "request.h"

namespace km::host {

// No branch depends on which guards hold, so an unusual call costs no more than a usual one.
inline const Instance* best_instance(const Signature& signature, const Request& request, uint32_t kernel) {
  const table::Cell& cell = request.table->kernels[kernel].cells[request.demand.kernel_keys[kernel]];
  NearestShape nearest(signature.size_facts);
  if (cell.grid) nearest.find_leaf(cell, request.demand.facts);
  for (const table::CandidateList* list = &cell.list;;) {
    const table::Filter& filter = *list->filter;
    uint64_t failed = 0;
#pragma GCC unroll 2
    for (const table::Atom& atom : filter.atoms) {
      failed |= atom.needed_by & -uint64_t{!atom.holds(request.demand.facts)};
    }
    for (uint64_t left = filter.candidates[nearest.winner()] & ~failed; left; left &= left - 1) {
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
