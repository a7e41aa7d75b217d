// The target that this file is compiled for, as the build describes it from targets.yaml.
#pragma once

#include "kernelmill/arch/integers.h"

#if !defined(KM_FAMILY) || !defined(KM_WAVE_SIZE) || !defined(KM_FP8_FNUZ) || !defined(KM_LDS_BYTES)
#error \
    "define KM_FAMILY, KM_WAVE_SIZE, KM_FP8_FNUZ and KM_LDS_BYTES as the target's entry in targets.yaml has them"
#endif

#if defined(KM_EMULATED)
#define KM_DEVICE inline
#define KM_CONSTEXPR constexpr
#else
#define KM_DEVICE __attribute__((device, always_inline)) inline
#define KM_CONSTEXPR __attribute__((host, device, always_inline)) constexpr
#endif

// For a large lambda that is called twice, which would otherwise put what it captures in memory.
#define KM_INLINE __attribute__((always_inline))

// Arrays stay in registers only if every loop over them is unrolled.
#define KM_UNROLL _Pragma("unroll")
#define KM_NO_UNROLL _Pragma("unroll 1")

namespace km {

enum class Family { cdna2, cdna3, cdna4, rdna3, rdna4, ampere, hopper };

inline constexpr Family kFamily = Family::KM_FAMILY;
inline constexpr int kWaveSize = KM_WAVE_SIZE;
inline constexpr bool kFp8IsFnuz = KM_FP8_FNUZ;
inline constexpr bool kIsNvidia = kFamily == Family::ampere || kFamily == Family::hopper;
inline constexpr bool kHasAsyncCopy = kIsNvidia;
inline constexpr bool kHasMatrixLoad = kIsNvidia;

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class To, class From>
KM_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  union {
    From from;
    To to;
  } bits{from};
  return bits.to;
}

}  // namespace km
