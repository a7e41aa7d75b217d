// Choosing instances from the table. Each operator gets its own copy, in which its signature is constant.
#pragma once

#include "neighbours.h"
#include "request.h"

namespace km::host {

// Each fact's trailing zero bits, and each size's place. All kernels' searches share them.
struct FactIndices {
  FactIndices(const Signature& signature, const int64_t* facts) {
#pragma GCC unroll 16
    for (uint32_t i = 0; i < signature.facts.size; ++i) zeros[i] = __builtin_ctzll(facts[i] | INT64_MIN);
#pragma GCC unroll 8
    for (uint32_t i = 0; i < signature.size_facts.size; ++i)
      places[i] = place_of(facts[signature.size_facts[i]]);
  }

  uint32_t zeros[kMaxEach];
  uint32_t places[kMaxEach];
};

// A bit for each candidate that is open to the winner and whose guard holds. No branch depends on which
// guards hold, so an unusual call costs no more than a usual one.
inline uint64_t passing(const Signature& signature, const table::Filter& filter, const int64_t* facts,
                        const FactIndices& indices, uint32_t winner) {
  uint64_t failed = 0;
#pragma GCC unroll 16
  for (uint32_t i = 0; i < signature.facts.size; ++i) failed |= filter.failed_by_zeros(i, indices.zeros[i]);
  if (filter.atoms.size) {
#pragma GCC unroll 2
    for (const table::Atom& atom : filter.atoms) failed |= atom.needed_by & -uint64_t{!atom.holds(facts)};
  }
  return filter.candidates[winner] & ~failed;
}

// The whole search, for calls that none of the first 64 candidates serves, or that an instance may refuse.
const Instance* first_accepting(const Request& request, const table::CandidateList& list, uint32_t winner);

// The search for one kernel's instance. It has two steps, so that the reads of several searches overlap.
class Search {
 public:
  void start(const Signature& signature, const Request& request, const FactIndices& indices,
             uint32_t kernel) {
    cell_ = &request.table->kernels[kernel].cells[request.demand.kernel_keys[kernel]];
    leaf_ = find_leaf(*cell_, {indices.places, signature.size_facts.size});
    __builtin_prefetch(cell_->list.picks.get());
  }

  const Instance* finish(const Signature& signature, const Request& request,
                         const FactIndices& indices) const {
    const table::CandidateList& list = cell_->list;
    const uint32_t winner = leaf_ ? nearest_winner(*leaf_, {indices.places, signature.size_facts.size}) : 0;
    if (signature.has_host_functions) return first_accepting(request, list, winner);
    const uint64_t left = passing(signature, *list.filter, request.demand.facts, indices, winner);
    return __builtin_expect(left != 0, 1) ? list.first_of(left) : first_accepting(request, list, winner);
  }

 private:
  const table::Cell* cell_;
  const table::Leaf* leaf_;
};

inline const Instance* best_instance(const Signature& signature, const Request& request, uint32_t kernel) {
  const FactIndices indices(signature, request.demand.facts);
  Search search;
  search.start(signature, request, indices, kernel);
  return search.finish(signature, request, indices);
}

// Fills in the plan if each of the route's kernels has an instance.
inline bool take_route(const Signature& signature, Request& request, const FactIndices& indices,
                       const Route& route) {
  const uint32_t count = route.size;
  Search searches[KM_MAX_LAUNCHED_KERNELS];
#pragma GCC unroll 8
  for (uint32_t i = 0; i < count; ++i) searches[i].start(signature, request, indices, route[i]);
#pragma GCC unroll 8
  for (uint32_t i = 0; i < count; ++i) {
    request.plan[route[i]] = searches[i].finish(signature, request, indices);
    if (!request.plan[route[i]]) return false;
  }
  request.route = &route;
  return true;
}

inline bool dispatch(const Signature& signature, Request& request) {
  const FactIndices indices(signature, request.demand.facts);
  const uint32_t open = request.open_routes();
#pragma GCC unroll 4
  for (uint32_t route = 0; route < signature.routes.size; ++route) {
    if (open >> route & 1 && take_route(signature, request, indices, signature.routes[route])) return true;
  }
  return false;
}

}  // namespace km::host
