// Elements packed into registers, and their conversions to and from float.
#pragma once

#include "kernelmill/core/basics.h"

namespace km {

// N elements as they lie in memory. Whole words keep the compiler from giving each a register.
template <class T, int N>
struct alignas(min(16, N* int(sizeof(T)))) Packed {
  static constexpr int kBytes = N * sizeof(T), kBits = 8 * sizeof(T);
  using Word = If<kBytes >= 4, u32, If<kBytes == 2, u16, u8>>;
  static constexpr int kWords = kBytes / sizeof(Word), kPerWord = N / kWords;

  Word words[kWords];

  KM_DEVICE u32 bits(int i) const {
    return u32(words[i / kPerWord]) >> i % kPerWord * kBits & ~0u >> (32 - kBits);
  }

  // The element must still be zero.
  KM_DEVICE void insert(int i, u32 bits) { words[i / kPerWord] |= bits << i % kPerWord * kBits; }

  KM_DEVICE float operator[](int i) const {
    if constexpr (kSame<T, fp32>) {
      return bit_cast<float>(words[i]);
    } else if constexpr (kSame<T, bf16>) {
      return bit_cast<float>(bits(i) << 16);
    } else if constexpr (kSame<T, fp16>) {
      return fp16_to_float(u16(bits(i)));
    } else if constexpr (kSame<T, fp8>) {
      return fp8_to_float(bits(i));
    } else if constexpr (kSame<T, int8>) {
      return int8(bits(i));
    } else {
      return decode<T>(bits(i));
    }
  }
};

// The address, in global or shared memory, must be aligned as Packed is. So must that of a store.
template <int N, class T>
KM_DEVICE Packed<T, N> load(const T* address) {
  return *reinterpret_cast<const Packed<T, N>*>(address);
}

template <class T, int N>
KM_DEVICE void store(T* address, const Packed<T, N>& values) {
  if constexpr (kIsNvidia && sizeof(values) == 16) {
    // nvcc splits some stores of a struct into words, but never that of an integer.
    typedef unsigned __int128 __attribute__((may_alias)) Whole;
    *reinterpret_cast<Whole*>(address) = bit_cast<unsigned __int128>(values);
  } else {
    *reinterpret_cast<Packed<T, N>*>(address) = values;
  }
}

template <class T>
KM_DEVICE u32 saturate_pair(float low, float high) {
  low = min(max(low, -kLargest<T>), kLargest<T>);
  high = min(max(high, -kLargest<T>), kLargest<T>);
  if constexpr (kSame<T, int8>) {
    constexpr float kRounder = 0x1.8p23f;  // leaves the rounded integer in the low bits of the sum
    return (bit_cast<u32>(low + kRounder) & 255) | (bit_cast<u32>(high + kRounder) & 255) << 8;
  } else {
    return encode_pair<T>(low, high);
  }
}

// Rounds to nearest even; one-byte types saturate.
template <class T, int N>
KM_DEVICE Packed<T, N> pack(const float* values) {
  Packed<T, N> packed{};
  KM_UNROLL
  for (int i = 0; i < N; i += kSame<T, fp32> ? 1 : 2) {
    if constexpr (kSame<T, fp32>) {
      packed.words[i] = bit_cast<u32>(values[i]);
    } else if constexpr (sizeof(T) == 2) {
      packed.words[i / 2] = encode_pair<T>(values[i], N > 1 ? values[i + 1] : 0);
    } else {
      packed.insert(i, saturate_pair<T>(values[i], N > 1 ? values[i + 1] : 0));
    }
  }
  return packed;
}

template <class To, class From, int N>
KM_DEVICE Packed<To, N> convert(const Packed<From, N>& from) {
  if constexpr (kSame<To, From>) {
    return from;
  } else {
    float values[N];
    KM_UNROLL
    for (int i = 0; i < N; ++i) values[i] = from[i];
    return pack<To, N>(values);
  }
}

template <class T>
KM_DEVICE float load_float(const T* address) {
  return load<1>(address)[0];
}

template <class T>
KM_DEVICE void store_float(T* address, float value) {
  store(address, pack<T, 1>(&value));
}

}  // namespace km
