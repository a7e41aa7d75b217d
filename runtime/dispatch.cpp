#include "dispatch.h"

namespace km::host {

const Instance* first_accepting(const Request& request, const table::CandidateList& first, uint32_t winner) {
  const Signature& signature = request.signature;
  const FactIndices indices(signature, request.demand.facts);
  for (const table::CandidateList* list = &first; list; list = list->rest()) {
    uint64_t left = passing(signature, *list->filter, request.demand.facts, indices, winner);
    for (; left; left &= left - 1) {
      const Instance* instance = list->first_of(left);
      if (!signature.has_host_functions || !refusal(request, *instance)) return instance;
    }
  }
  return nullptr;
}

}  // namespace km::host
