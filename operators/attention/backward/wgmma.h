// Flash attention backward for Hopper. Blocks are persistent: a producer warp takes the next tile of keys,
// and streams the queries past it for two consumer warpgroups. The scores are computed transposed, which
// leaves Pᵀ and dSᵀ in registers for dV and dK.
#pragma once

#include "backward/hopper/by_gradient.h"
#include "backward/hopper/by_keys.h"
#include "kernelmill/core/kernel.h"

namespace km::fmha_bwd {

template <class Config>
struct Kernel {
  using Params = TmaParams;
  using Consumers = If<Config::hdim <= 192, ByKeys<Config>, ByGradient<Config>>;
  static constexpr int kGroups = kConsumerWarps / 4;
  static constexpr int kThreads = (kGroups + 1) * hopper::kGroupThreads, kBlocksPerCu = 1;
  // The fewest where the consumers have none to spare.
  static constexpr int kProducerRegisters =
      Config::hdim == 192 || (Config::hdim < 192 && attention::kIsCurved<Config> && !Config::dropout::none)
          ? 24
          : 40;

  struct Shared {
    Feed<Config> feed;
    Consumers consumers;
  };

  KM_DEVICE static void consume(const Params& params, Shared& shared, int group) {
    for (typename Consumers::Cursors at;; at.keys.advance()) {
      shared.feed.key_ring.wait(at.keys);
      const u32 index = hopper::uniform(shared.feed.job_index);
      if (!Job<Config>::exists(params, index)) return;
      const Job<Config> job(params, index);
      shared.consumers.run(params, shared.feed, job, group, at);
    }
  }

  KM_DEVICE static void keep_order(const Params& params, Shared& shared, bool listens) {
    typename DqOrder<Config>::Cursor at;
    for (hopper::Cursor<1> keys;; keys.advance()) {
      shared.feed.key_ring.wait(keys);
      const u32 index = hopper::uniform(shared.feed.job_index);
      if (!Job<Config>::exists(params, index)) return;
      shared.feed.key_ring.release(keys);
      if (!DqOrder<Config>::is_kept(params)) continue;
      const Job<Config> job(params, index);
      listens ? shared.feed.order.listen(params, job, at) : shared.feed.order.tell(params, job, at);
    }
  }

  KM_DEVICE static void run(const Params& params, Shared& shared) {
    if (thread_id() == 0) {
      shared.feed.init();
      shared.consumers.init();
      hopper::publish_barriers();
    }
    block_barrier();
    hopper::specialise<kGroups, kProducerRegisters, 1 + DqOrder<Config>::kWarps>(
        [&] {
          if constexpr (Config::deterministic) {
            if (const int warp = hopper::uniform(warp_id())) return keep_order(params, shared, warp == 1);
          }
          shared.feed.produce(params);
        },
        [&](int group) { consume(params, shared, group); });
  }
};

}  // namespace km::fmha_bwd
