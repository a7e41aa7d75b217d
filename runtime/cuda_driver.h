// The part of the CUDA 12 driver interface that the back end uses, so that building needs no CUDA headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace km::host::cuda {

inline constexpr int kAttributeMultiprocessorCount = 16;
inline constexpr int kAttributeL2CacheSize = 38;
inline constexpr int kAttributeCapabilityMajor = 75;
inline constexpr int kAttributeCapabilityMinor = 76;
inline constexpr int kFunctionMaxDynamicSharedBytes = 8;
inline constexpr int kCaptureModeRelaxed = 2;
inline constexpr int kProgrammaticStreamSerialization = 6;
inline constexpr uintptr_t kLastBuiltInStream = 2;

inline constexpr int kTensorMapUint8 = 0;
inline constexpr int kTensorMapUint16 = 1;
inline constexpr int kTensorMapFloat32 = 7;
inline constexpr int kInterleaveNone = 0;
inline constexpr int kSwizzleNone = 0;
inline constexpr int kSwizzle32 = 1;
inline constexpr int kSwizzle64 = 2;
inline constexpr int kSwizzle128 = 3;
inline constexpr int kPromoteL2By128 = 2;
inline constexpr int kPromoteL2By256 = 3;
inline constexpr int kFillWithZeros = 0;

struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void* stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

// Handles and device addresses are pointers, and enums and devices are ints.
#define KM_CUDA_FUNCTIONS(X)                                                                                \
  X(cuInit, unsigned)                                                                                       \
  X(cuGetErrorName, int, const char**)                                                                      \
  X(cuDeviceGetCount, int*)                                                                                 \
  X(cuDeviceGet, int*, int)                                                                                 \
  X(cuDeviceGetName, char*, int, int)                                                                       \
  X(cuDeviceGetPCIBusId, char*, int, int)                                                                   \
  X(cuDeviceGetAttribute, int*, int, int)                                                                   \
  X(cuDevicePrimaryCtxRetain, void**, int)                                                                  \
  X(cuCtxSetCurrent, void*)                                                                                 \
  X(cuCtxGetCurrent, void**)                                                                                \
  X(cuCtxGetId, void*, unsigned long long*)                                                                 \
  X(cuCtxGetDevice, int*)                                                                                   \
  X(cuCtxSynchronize, void)                                                                                 \
  X(cuStreamGetCtx, void*, void**)                                                                          \
  X(cuThreadExchangeStreamCaptureMode, int*)                                                                \
  X(cuModuleLoadData, void**, const void*)                                                                  \
  X(cuModuleGetFunction, void**, void*, const char*)                                                        \
  X(cuFuncSetAttribute, void*, int, int)                                                                    \
  X(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,     \
    void**, void**)                                                                                         \
  X(cuLaunchKernelEx, const LaunchConfig*, void*, void**, void**)                                           \
  X(cuTensorMapEncodeTiled, void*, int, uint32_t, void*, const uint64_t*, const uint64_t*, const uint32_t*, \
    const uint32_t*, int, int, int, int)                                                                    \
  X(cuMemsetD8Async, void*, unsigned char, size_t, void*)                                                   \
  X(cuEventCreate, void**, unsigned)                                                                        \
  X(cuEventRecord, void*, void*)                                                                            \
  X(cuEventSynchronize, void*)                                                                              \
  X(cuEventElapsedTime, float*, void*, void*)                                                               \
  X(cuEventDestroy_v2, void*)                                                                               \
  X(cuMemAlloc_v2, void**, size_t)                                                                          \
  X(cuMemFree_v2, void*)                                                                                    \
  X(cuMemcpy, void*, const void*, size_t)

}  // namespace km::host::cuda
