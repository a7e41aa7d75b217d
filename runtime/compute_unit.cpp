#include "compute_unit.h"

#include <sys/mman.h>

#include "kernelmill/arch/emu/subnormals.h"

namespace km::host {
namespace {

constexpr int kPoison = 0xFF;  // Not a number in fp32, fp16, bf16 and OCP fp8.

thread_local ComputeUnit* active;
pthread_mutex_t idle_mutex = PTHREAD_MUTEX_INITIALIZER;
ComputeUnit* idle;

}  // namespace

const emu::Hooks ComputeUnit::kHooks = {
    []() -> const emu::Lane* { return &active->running_->place; },
    [] { active->suspend(State::at_barrier); },
    [](const void* mine, unsigned bytes) { return active->gather(mine, bytes); },
    [] {
      if (active->gather_lacks_a_lane_) active->fault("is at a matrix instruction without its whole wave");
    },
    [](void* shared, const void* global, unsigned bytes, unsigned source_bytes) {
      active->copy_async(shared, global, bytes, source_bytes);
    },
    [] { active->running_->copies.commit(); },
    [](int groups_left_pending) { active->running_->copies.land(groups_left_pending); },
};

Status ComputeUnit::run(const Launch& launch) {
  if (launch.threads > kMaxThreads || launch.wave_size > kMaxWaveSize ||
      launch.shared_bytes > kMaxSharedBytes) {
    return Status::failure(KM_DEVICE_ERROR, "no GPU has blocks of %u threads and %u bytes of shared memory",
                           launch.threads, launch.shared_bytes);
  }
  {
    const Lock lock(idle_mutex);
    active = idle;
    if (idle) idle = idle->next_idle_;
  }
  if (!active) {
    void* memory =
        mmap(nullptr, sizeof(ComputeUnit), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return Status::failure(KM_DEVICE_ERROR, "no memory for the emulator");
    active = static_cast<ComputeUnit*>(memory);
  }
  const Status status = active->run_grid(launch);
  if (status.failed()) active->usable_lanes_ = 0;  // Some are in the middle of the kernel.
  const Lock lock(idle_mutex);
  active->next_idle_ = idle;
  idle = active;
  return status;
}

Status ComputeUnit::run_grid(const Launch& launch) {
  const emu::SubnormalMode flushing(true);  // as the GPU builds do
  launch_ = &launch;
  fault_ = nullptr;
  scheduler_.adopt_thread();
  for (; usable_lanes_ < launch.threads; ++usable_lanes_) {
    KM_TRY(lanes_[usable_lanes_].fiber.restart(run_lane, this));
  }
  memset(shared_ + launch.shared_bytes, kPoison, kSharedGuardBytes);
  for (unsigned z = 0; z < launch.grid[2]; ++z) {
    for (unsigned y = 0; y < launch.grid[1]; ++y) {
      for (unsigned x = 0; x < launch.grid[0]; ++x) {
        if (!run_block(x, y, z).failed()) continue;
        return Status::failure(KM_DEVICE_ERROR, "in block (%u, %u, %u), %s", x, y, z, Status::last_message());
      }
    }
  }
  return check_guard();
}

Status ComputeUnit::run_block(unsigned x, unsigned y, unsigned z) {
  const Launch& launch = *launch_;
  memset(shared_, kPoison, launch.shared_bytes);
  for (unsigned thread = 0; thread < launch.threads; ++thread) {
    Lane& lane = lanes_[thread];
    lane.place = {thread, {x, y, z}, {launch.grid[0], launch.grid[1], launch.grid[2]}, shared_};
    lane.state = State::ready;
    lane.copies.clear();
  }
  const unsigned waves = (launch.threads + launch.wave_size - 1) / launch.wave_size;
  const bool backwards = (x + y + z) % 2;
  for (bool at_barrier = true; at_barrier;) {
    at_barrier = false;
    for (unsigned turn = 0; turn < waves; ++turn) {
      KM_TRY(run_wave(backwards ? waves - 1 - turn : turn, at_barrier));
    }
  }
  return Status::ok();
}

// Runs a wave until each of its lanes has returned or waits at a barrier.
Status ComputeUnit::run_wave(unsigned wave, bool& waits_at_barrier) {
  Lane* const first = lanes_ + wave * launch_->wave_size;
  const unsigned threads_left = launch_->threads - wave * launch_->wave_size;
  wave_end_ = first + (threads_left < launch_->wave_size ? threads_left : launch_->wave_size);
  for (;; ++gathers_) {
    for (running_ = first; running_->state == State::returned;) {
      if (++running_ == wave_end_) return Status::ok();
    }
    gather_bytes_ = -1;
    scheduler_.switch_to(running_->fiber);
    if (fault_) return Status::failure(KM_DEVICE_ERROR, "thread %u %s", running_->place.thread, fault_);

    const Lane* at_barrier = nullptr;
    gather_lacks_a_lane_ = false;
    for (const Lane* lane = first; lane != wave_end_; ++lane) {
      if (lane->state == State::at_barrier) at_barrier = lane;
      if (lane->state == State::returned && gather_bytes_ > 0) {
        gather_lacks_a_lane_ = true;
        memset(gathered_[gathers_ % 2] + (lane - first) * gather_bytes_, kPoison, gather_bytes_);
      }
    }
    if (at_barrier) waits_at_barrier = true;
    if (gather_bytes_ < 0) return Status::ok();
    if (at_barrier) {
      return Status::failure(KM_DEVICE_ERROR,
                             "deadlock: thread %u waits at a barrier while its wave waits to exchange lanes",
                             at_barrier->place.thread);
    }
  }
}

Status ComputeUnit::check_guard() const {
  const unsigned char* guard = shared_ + launch_->shared_bytes;
  if (guard[0] == kPoison && memcmp(guard, guard + 1, kSharedGuardBytes - 1) == 0) return Status::ok();
  return Status::failure(KM_DEVICE_ERROR, "a thread wrote past the %u bytes of shared memory",
                         launch_->shared_bytes);
}

void ComputeUnit::run_lane(void* argument) {
  ComputeUnit& unit = *static_cast<ComputeUnit*>(argument);
  for (;;) {
    reinterpret_cast<emu::Entry>(unit.launch_->function)(&kHooks, unit.launch_->params);
    unit.suspend(State::returned);
  }
}

// Hands over to the wave's next lane, and after the last one to the scheduler.
void ComputeUnit::suspend(State state) {
  Lane& lane = *running_;
  lane.state = state;
  do ++running_;
  while (running_ != wave_end_ && running_->state == State::returned);
  lane.fiber.switch_to(running_ == wave_end_ ? scheduler_ : running_->fiber);
}

// The lane is never resumed.
void ComputeUnit::fault(const char* cause) {
  fault_ = cause;
  running_->fiber.switch_to(scheduler_);
}

const void* ComputeUnit::gather(const void* mine, unsigned bytes) {
  if (bytes > emu::kMaxGatherBytes) fault("exchanges more bytes than the emulator holds");
  if (gather_bytes_ >= 0 && gather_bytes_ != static_cast<int>(bytes)) {
    fault("is at another lane exchange than the rest of its wave");
  }
  gather_bytes_ = bytes;
  unsigned char* gathered = gathered_[gathers_ % 2];
  if (bytes) memcpy(gathered + running_->place.thread % launch_->wave_size * bytes, mine, bytes);
  suspend(State::at_gather);
  return gathered;
}

void ComputeUnit::copy_async(void* shared, const void* global, unsigned bytes, unsigned source_bytes) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(shared) - reinterpret_cast<uintptr_t>(shared_);
  if (offset > launch_->shared_bytes || bytes > launch_->shared_bytes - offset || source_bytes > bytes) {
    fault("copies to outside its shared memory");
  }
  memset(shared, kPoison, bytes);  // Hardware may overwrite the old bytes at any time from now.
  if (!running_->copies.push(shared, global, bytes, source_bytes)) fault("ran the host out of memory");
}

}  // namespace km::host
