// A stack that can be left and resumed.
#pragma once

#include <setjmp.h>

#include "status.h"

namespace km::host {

// Zeroed memory is a valid Fiber, with no stack of its own.
class Fiber {
 public:
  using Body = void (*)(void* argument);

  // The next switch to this fiber calls `body`, which must not return. Whatever it was doing is dropped.
  Status restart(Body body, void* argument);
  // Makes this stand for the caller's own stack, so that it can switch away and back.
  void adopt_thread();
  // This must be the running fiber.
  void switch_to(Fiber& next);

 private:
  [[noreturn]] void start();
  static void enter();
  void finish_switch();

  jmp_buf registers_;
  char* stack_;
  Body unstarted_body_;
  void* argument_;
  void* thread_sanitizer_state_;
  // For AddressSanitizer. A thread's own stack is learnt when the thread first leaves it.
  const void* lowest_address_;
  size_t stack_bytes_;
  void* fake_stack_;
};

}  // namespace km::host
