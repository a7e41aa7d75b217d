// Emulator: who a thread is, how threads meet, and the kernel's entry point.
#pragma once

#include "kernelmill/arch/emu/abi.h"
#include "kernelmill/arch/target.h"

namespace km::emu {

// One runtime loads each copy of an instance, so every thread stores the same value here.
inline const Hooks* attached_hooks;
inline const Hooks& hooks() { return *__atomic_load_n(&attached_hooks, __ATOMIC_RELAXED); }

// Every lane's value, indexed by lane.
template <class T>
const T* gather(const T& mine) {
  static_assert(sizeof(T) <= kMaxGatherBytes);
  return static_cast<const T*>(hooks().wave_gather(&mine, sizeof(T)));
}

// For what needs every lane of the wave. The first lane goes on first.
template <class T>
const T* gather_from_all(const T& mine) {
  const T* all = gather(mine);
  hooks().need_whole_wave();
  return all;
}

template <class Kernel>
void enter(const Hooks* runtime, const void* params) {
  __atomic_store_n(&attached_hooks, runtime, __ATOMIC_RELAXED);
  Kernel::run(*static_cast<const typename Kernel::Params*>(params),
              *static_cast<typename Kernel::Shared*>(runtime->lane()->shared));
}

}  // namespace km::emu

namespace km {

inline int thread_id() { return emu::hooks().lane()->thread; }
inline int warp_id() { return thread_id() / kWaveSize; }
inline u32 block_x() { return emu::hooks().lane()->block[0]; }
inline u32 block_y() { return emu::hooks().lane()->block[1]; }
inline u32 block_z() { return emu::hooks().lane()->block[2]; }

inline void block_barrier() { emu::hooks().block_barrier(); }
inline void wave_barrier() { emu::gather(0); }

inline float shuffle_xor(float value, int lanes) {
  return emu::gather(value)[(thread_id() % kWaveSize) ^ lanes];
}

inline int same_in_wave(int value) { return value; }

inline bool wave_any(bool condition) {
  const bool* conditions = emu::gather(condition);
  for (int lane = 0; lane < kWaveSize; ++lane) {
    if (conditions[lane]) return true;
  }
  return false;
}

// Launches never overlap here.
inline void let_next_kernel_start() {}
inline void wait_for_previous_kernel() {}

}  // namespace km

#if defined(__FMA__) && defined(__x86_64__)
// Has the runtime check the CPU before it runs this instance.
extern "C" __attribute__((visibility("default"), weak)) const bool km_needs_fma = true;
#endif

#define KM_ENTRY(name, Kernel)                                                                        \
  extern "C" __attribute__((visibility("default")))                                                   \
  const unsigned km_geometry[3] = {Kernel::kThreads, sizeof(Kernel::Shared), sizeof(Kernel::Params)}; \
  extern "C" __attribute__((visibility("default"))) void name(const km::emu::Hooks* hooks,            \
                                                              const void* params) {                   \
    km::emu::enter<Kernel>(hooks, params);                                                            \
  }
