// Finds the boxes in which TMA loads one head's keys, from pages or from a contiguous cache.
#pragma once

#include "common/boxes.h"
#include "forward/pages.h"

namespace km::fmha_fwd {

template <class Config>
struct KeyBoxes {
  attention::Range seen;
  int head, sequence, first_key;

  KM_DEVICE static KeyBoxes of(const attention::Problem& problem, const attention::Sequence& sequence,
                               int head) {
    return {attention::Window<Config>(problem, sequence).seen(), head, sequence.index, sequence.first_key};
  }

  KM_DEVICE bool any_seen(int key, int count) const { return key < seen.end && key + count > seen.begin; }

  // The box must hold a key that is seen, and lie within a page.
  KM_DEVICE attention::RowRun from(const Paging& paging, int key) const {
    const int skipped = max(0, seen.begin - key);
    if constexpr (Config::paged) {
      const PagePlace place = find_page(paging, sequence, key);
      return {place.row, skipped, min(paging.page_size.value, place.row + seen.end - key), head, place.page};
    } else {
      return {first_key + key, skipped, first_key + seen.end, head, Config::mode::group ? 0 : sequence};
    }
  }
};

}  // namespace km::fmha_fwd
