// Emulator: whether the host's arithmetic flushes float32 subnormals to zero. The runtime includes this too.
#pragma once

namespace km::emu {

// Sets the calling thread's mode for as long as it lives.
class SubnormalMode {
 public:
  explicit SubnormalMode(bool flush) : before_(read()) {
    write(flush ? before_ | kFlush : before_ & ~kFlush);
  }
  SubnormalMode(const SubnormalMode&) = delete;
  ~SubnormalMode() { write(before_); }

 private:
#if defined(__x86_64__)
  static constexpr unsigned long kFlush = 0x8040;  // MXCSR's FTZ, for results, and DAZ, for inputs
  static unsigned long read() { return __builtin_ia32_stmxcsr(); }
  static void write(unsigned long mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  static constexpr unsigned long kFlush = 1 << 24;  // FPCR's FZ
  static unsigned long read() {
    unsigned long mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(unsigned long mode) { asm volatile("msr fpcr, %0" ::"r"(mode) : "memory"); }
#else  // Other hosts keep their subnormals.
  static constexpr unsigned long kFlush = 0;
  static unsigned long read() { return 0; }
  static void write(unsigned long) {}
#endif

  unsigned long before_;
};

}  // namespace km::emu
