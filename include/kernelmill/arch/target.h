// The target that this file is compiled for, as the build describes it from targets.yaml.
#pragma once

#include "kernelmill/arch/integers.h"

#if !defined(KM_WAVE_SIZE)
#error "compile with the -DKM_ flags of a build's compile_commands.json, which describe the target"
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

enum class MatrixUnit { mfma, wmma, mma };

inline constexpr MatrixUnit kMatrixUnit = MatrixUnit::KM_MATRIX_UNIT;
inline constexpr int kWaveSize = KM_WAVE_SIZE;
inline constexpr bool kFp8IsFnuz = KM_FP8_FNUZ;
inline constexpr bool kIsNvidia = kMatrixUnit == MatrixUnit::mma;

// Features, which targets.yaml explains. For #if, each is also a macro that is 0 or 1.
inline constexpr bool kHasAsyncCopy = KM_HAS_ASYNC_COPY;
inline constexpr bool kHasMatrixLoad = KM_HAS_MATRIX_LOAD;
inline constexpr bool kHasDependentLaunch = KM_HAS_DEPENDENT_LAUNCH;
inline constexpr bool kHasVectorAtomics = KM_HAS_VECTOR_ATOMICS;
inline constexpr bool kHasBf16Convert = KM_HAS_BF16_CONVERT;
inline constexpr bool kHasFp8Convert = KM_HAS_FP8_CONVERT;
inline constexpr bool kHasRepeatedOperands = KM_HAS_REPEATED_OPERANDS;
inline constexpr bool kHasWideLds = KM_HAS_WIDE_LDS;
inline constexpr bool kHasEightDies = KM_HAS_EIGHT_DIES;
inline constexpr bool kHasShortBf16Products = KM_HAS_SHORT_BF16_PRODUCTS;
inline constexpr bool kHasSoftwareProducts = KM_HAS_SOFTWARE_PRODUCTS;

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
