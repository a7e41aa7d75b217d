// makecontext starts a fiber on any CPU, but swapcontext makes a system call, so switches use _longjmp.
#undef _FORTIFY_SOURCE  // Its _longjmp refuses to change stacks.
#include "fiber.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

// Present only under ThreadSanitizer or AddressSanitizer, which have to be told of each switch.
extern "C" {
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* lowest, size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_lowest,
                                                   size_t* old_bytes);
}

namespace km::host {
namespace {

constexpr size_t kStackBytes = 512 << 10;
constexpr size_t kGuardBytes = 64 << 10;

thread_local Fiber* starting;
thread_local Fiber* leaving;
thread_local unsigned started;

}  // namespace

Status Fiber::restart(Body body, void* argument) {
  if (!stack_) {
    void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
      return Status::failure(KM_DEVICE_ERROR, "no memory for an emulated lane's stack");
    mprotect(memory, kGuardBytes, PROT_NONE);
    stack_ = static_cast<char*>(memory) + kGuardBytes;
    lowest_address_ = stack_;
    stack_bytes_ = kStackBytes;
  }
  if (__tsan_create_fiber) thread_sanitizer_state_ = __tsan_create_fiber(0);
  unstarted_body_ = body;
  argument_ = argument;
  return Status::ok();
}

void Fiber::adopt_thread() {
  if (__tsan_get_current_fiber) thread_sanitizer_state_ = __tsan_get_current_fiber();
}

void Fiber::switch_to(Fiber& next) {
  if (_setjmp(registers_)) return finish_switch();
  if (__sanitizer_start_switch_fiber) {
    leaving = this;
    __sanitizer_start_switch_fiber(&fake_stack_, next.lowest_address_, next.stack_bytes_);
  }
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(next.thread_sanitizer_state_, 0);
  if (next.unstarted_body_) next.start();
  _longjmp(next.registers_, 1);
}

void Fiber::finish_switch() {
  if (!__sanitizer_finish_switch_fiber) return;
  __sanitizer_finish_switch_fiber(fake_stack_, &leaving->lowest_address_, &leaving->stack_bytes_);
}

[[gnu::noinline]] void Fiber::start() {
  ucontext_t context;
  getcontext(&context);
  context.uc_link = nullptr;
  context.uc_stack.ss_sp = stack_;
  // Stacks whose tops lay a power of two apart would fight for the same cache sets.
  context.uc_stack.ss_size = kStackBytes - started++ % 128 * 448;
  makecontext(&context, enter, 0);
  starting = this;
  setcontext(&context);
  __builtin_unreachable();
}

void Fiber::enter() {
  Fiber& fiber = *starting;
  fiber.finish_switch();
  const Body body = fiber.unstarted_body_;
  fiber.unstarted_body_ = nullptr;
  body(fiber.argument_);
}

}  // namespace km::host
