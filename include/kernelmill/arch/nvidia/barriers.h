// Hopper: barriers in shared memory, named barriers, and register reallocation.
#pragma once

#include "kernelmill/arch/nvidia/execution.h"
#include "kernelmill/arch/nvidia/memory.h"

namespace km::hopper {

inline constexpr int kGroupThreads = 128;

KM_DEVICE int uniform(int value) { return same_in_wave(value); }

KM_DEVICE int warpgroup_id() { return uniform(thread_id() / kGroupThreads); }

// Completes a phase when its count of arrivals, and the bytes announced, have come.
struct Barrier {
  u64 state;

  KM_DEVICE void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
  }

  KM_DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  KM_DEVICE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // Arrives at this barrier's twin in a block of the cluster.
  KM_DEVICE void arrive_in(int block) {
    asm volatile(
        "{.reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, "
        "[twin];}" ::"r"(shared_address(this)),
        "r"(block)
        : "memory");
  }

  KM_DEVICE void wait(u32 phase) {
    asm volatile(
        "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra "
        "again;}" ::"r"(shared_address(this)),
        "r"(phase)
        : "memory");
  }
};

// Makes new barriers visible to the copy engine and the cluster; a block or cluster barrier must follow.
KM_DEVICE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

// Makes this thread's writes to shared memory visible to wgmma and to the copy engine.
KM_DEVICE void publish_shared_writes() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

KM_DEVICE void cluster_barrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Id 0 is the block's barrier.
template <int Threads>
KM_DEVICE void named_barrier(int id) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "n"(Threads) : "memory");
}

template <int Threads>
KM_DEVICE void pass_named_barrier(int id) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "n"(Threads) : "memory");
}

template <int Registers>
KM_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
KM_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

using km::take_ticket;

}  // namespace km::hopper
