// Choosing instances from the table. Each operator gets its own copy, in which its signature is constant.
#pragma once

#include "neighbours.h"
#include "request.h"

namespace km::host {

// The search for one kernel's instance.
struct Search {
  const table::CandidateList* list;
  NearestShape nearest;
};

// Starts the reads that may miss the cache.
inline void start_search(const Signature& signature, const Request& request, uint32_t kernel,
                         Search& search) {
  const table::Cell& cell = request.table->kernels[kernel].cells[request.demand.kernel_keys[kernel]];
  search.list = &cell.list;
  search.nearest.find_leaf(cell, signature.size_facts, request.demand.facts);
  __builtin_prefetch(cell.list.picks.get());
}

// No branch depends on which guards hold, so an unusual call costs no more than a usual one.
inline const Instance* finish_search(const Signature& signature, const Request& request,
                                     const Search& search) {
  for (const table::CandidateList* list = search.list;;) {
    const table::Filter& filter = *list->filter;
    uint64_t failed = 0;
#pragma GCC unroll 2
    for (const table::Atom& atom : filter.atoms) {
      failed |= atom.needed_by & -uint64_t{!atom.holds(request.demand.facts)};
    }
    const uint32_t winner = search.nearest.winner(signature.size_facts.size);
    for (uint64_t left = filter.candidates[winner] & ~failed; left; left &= left - 1) {
      const Instance* instance = table::Ref<Instance>{list->picks[__builtin_ctzll(left)]}.get();
      if (!signature.has_host_functions || !refusal(request, *instance)) return instance;
    }
    const table::Ref<table::CandidateList> rest{list->picks[filter.count]};
    if (!rest) return nullptr;
    list = rest.get();
  }
}

inline const Instance* best_instance(const Signature& signature, const Request& request, uint32_t kernel) {
  Search search;
  start_search(signature, request, kernel, search);
  return finish_search(signature, request, search);
}

// Fills in the plan if each of the route's kernels has an instance. The kernels' searches overlap.
inline bool take_route(const Signature& signature, Request& request, const Route& route) {
  const uint32_t count = route.size;
  Search searches[KM_MAX_LAUNCHED_KERNELS];
#pragma GCC unroll 8
  for (uint32_t i = 0; i < count; ++i) start_search(signature, request, route[i], searches[i]);
#pragma GCC unroll 8
  for (uint32_t i = 0; i < count; ++i) {
    request.plan[route[i]] = finish_search(signature, request, searches[i]);
    if (!request.plan[route[i]]) return false;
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
