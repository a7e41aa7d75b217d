// Runs a grid's blocks one after another, with a fiber for each lane.
//
// It is strict, so that a kernel that is right only by luck is wrong here. Shared memory starts poisoned.
// Each wave runs to its next barrier before another starts, in an order that flips from block to block.
#pragma once

#include "backend.h"
#include "copy_queue.h"
#include "fiber.h"
#include "kernelmill/arch/emu/abi.h"

namespace km::host {

// Zeroed memory is an idle ComputeUnit.
class ComputeUnit {
 public:
  static Status run(const Launch& launch);

 private:
  static constexpr unsigned kMaxThreads = 1024;
  static constexpr unsigned kMaxWaveSize = 64;
  static constexpr unsigned kMaxSharedBytes = 512 << 10;
  static constexpr unsigned kSharedGuardBytes = 64 << 10;

  enum class State { ready, at_gather, at_barrier, returned };

  struct Lane {
    emu::Lane place;
    State state;
    CopyQueue copies;
    Fiber fiber;
  };

  Status run_grid(const Launch& launch);
  Status run_block(unsigned x, unsigned y, unsigned z);
  Status run_wave(unsigned wave, bool& waits_at_barrier);
  Status check_guard() const;

  // These run on a lane's fiber.
  static void run_lane(void* unit);
  void suspend(State state);
  void fault(const char* cause);
  const void* gather(const void* mine, unsigned bytes);
  void copy_async(void* shared, const void* global, unsigned bytes, unsigned source_bytes);
  static const emu::Hooks kHooks;

  alignas(1024) unsigned char shared_[kMaxSharedBytes + kSharedGuardBytes];
  // Two, because a lane may reach its next gather while later lanes still read the previous one.
  alignas(64) unsigned char gathered_[2][kMaxWaveSize * emu::kMaxGatherBytes];
  unsigned gathers_;
  int gather_bytes_;  // Negative until a lane has joined this gather.

  const Launch* launch_;
  Lane lanes_[kMaxThreads];
  unsigned usable_lanes_;
  Lane* running_;
  Lane* wave_end_;
  bool gather_lacks_a_lane_;
  Fiber scheduler_;
  const char* fault_;
  ComputeUnit* next_idle_;
};

}  // namespace km::host
