// AMD: scalar functions and conversions.
#pragma once

#include "kernelmill/arch/elements.h"

namespace km {

KM_DEVICE float exp2(float x) { return __builtin_amdgcn_exp2f(x); }
KM_DEVICE float log2(float x) { return __builtin_amdgcn_logf(x); }
KM_DEVICE float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
KM_DEVICE float rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }
KM_DEVICE float abs(float x) { return __builtin_fabsf(x); }
KM_DEVICE float max(float a, float b) { return __builtin_fmaxf(a, b); }
KM_DEVICE float min(float a, float b) { return __builtin_fminf(a, b); }

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

KM_DEVICE float fp16_to_float(u16 bits) { return __builtin_bit_cast(_Float16, bits); }

KM_DEVICE float fp8_to_float(u32 bits) {
#if KM_HAS_FP8_CONVERT
  return __builtin_amdgcn_cvt_f32_fp8(bits, 0);
#else
  return decode<fp8>(bits);
#endif
}

// The nearest bf16, in the high half. clang 18's own conversion truncates.
KM_DEVICE u32 round_to_bf16(float value) {
  const u32 bits = __builtin_bit_cast(u32, value);
  return value != value ? 0x7fff0000 : bits + 0x7fff + (bits >> 16 & 1);
}

// Two values rounded to T, the first in the low bits. One-byte types take values within their range.
template <class T>
KM_DEVICE u32 encode_pair(float low, float high) {
  if constexpr (kSame<T, fp16>) {
    return __builtin_bit_cast(u32, Vector<_Float16, 2>{_Float16(low), _Float16(high)});
  } else if constexpr (kSame<T, bf16> && kHasBf16Convert) {
    return __builtin_bit_cast(u32, Vector<__bf16, 2>{__bf16(low), __bf16(high)});
  } else if constexpr (kSame<T, bf16>) {
    constexpr u32 kHighHalves = 0x07060302;
    return __builtin_amdgcn_perm(round_to_bf16(high), round_to_bf16(low), kHighHalves);
  } else if constexpr (!kHasFp8Convert) {
    return encode_finite<T>(low) | encode_finite<T>(high) << 8;
  } else if constexpr (kSame<T, fp8>) {
    return __builtin_amdgcn_cvt_pk_fp8_f32(low, high, 0, false);
  } else {
    return __builtin_amdgcn_cvt_pk_bf8_f32(low, high, 0, false);
  }
}

}  // namespace km
