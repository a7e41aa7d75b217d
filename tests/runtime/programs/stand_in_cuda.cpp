// A libcuda that prints what it is asked. The real header gives it its prototypes, layouts and constants.
#include <cuda.h>
#include <stdint.h>

#include "cuda_driver.h"
#include "stand_in.h"

namespace ours = km::host::cuda;
static_assert(sizeof(ours::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(ours::LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(ours::LaunchConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(ours::LaunchConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(ours::LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(ours::LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(ours::LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(ours::kProgrammaticStreamSerialization ==
              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(ours::kTensorMapUint8 == CU_TENSOR_MAP_DATA_TYPE_UINT8);
static_assert(ours::kTensorMapUint16 == CU_TENSOR_MAP_DATA_TYPE_UINT16);
static_assert(ours::kTensorMapFloat32 == CU_TENSOR_MAP_DATA_TYPE_FLOAT32);
static_assert(ours::kInterleaveNone == CU_TENSOR_MAP_INTERLEAVE_NONE);
static_assert(ours::kSwizzleNone == CU_TENSOR_MAP_SWIZZLE_NONE &&
              ours::kSwizzle32 == CU_TENSOR_MAP_SWIZZLE_32B);
static_assert(ours::kSwizzle64 == CU_TENSOR_MAP_SWIZZLE_64B &&
              ours::kSwizzle128 == CU_TENSOR_MAP_SWIZZLE_128B);
static_assert(ours::kPromoteL2By128 == CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
static_assert(ours::kPromoteL2By256 == CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
static_assert(ours::kFillWithZeros == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);

#undef cuEventElapsedTime  // Drivers for CUDA 12.0 have only the first version.

constexpr size_t kToyParamsBytes = 48;
constexpr CUresult kOk = CUDA_SUCCESS;

// A context is its device's ordinal plus 1. Every stream belongs to the last device.
static thread_local intptr_t context;
static thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
static CUresult in_context() { return context ? kOk : CUDA_ERROR_INVALID_CONTEXT; }

extern "C" {

CUresult cuInit(unsigned) { return device_count() ? kOk : CUDA_ERROR_NO_DEVICE; }
CUresult cuGetErrorName(CUresult, const char** name) { return *name = "CUDA_ERROR", kOk; }
CUresult cuDeviceGetCount(int* count) { return *count = device_count(), kOk; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return *device = ordinal, architecture(ordinal) ? kOk : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) { return snprintf(name, size, "Stand-in"), kOk; }
CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  return snprintf(id, size, "0000:%02x:00.0", device), kOk;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* primary, CUdevice device) {
  return *primary = (CUcontext)(device + 1L), kOk;
}
CUresult cuStreamGetCtx(CUstream, CUcontext* owner) {
  return *owner = (CUcontext)(intptr_t)device_count(), kOk;
}
CUresult cuCtxSetCurrent(CUcontext current) { return context = (intptr_t)current, kOk; }
CUresult cuCtxGetCurrent(CUcontext* current) { return *current = (CUcontext)context, kOk; }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return *id = context, in_context(); }
CUresult cuCtxGetDevice(CUdevice* device) { return *device = context - 1, in_context(); }
CUresult cuCtxSynchronize() { return puts("synchronize"), kOk; }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const int capability = atoi(architecture(device) + strlen("sm_"));
  *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT       ? 304
           : attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE            ? 4096
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? capability / 10
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? capability % 10
                                                                       : -1;
  return kOk;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const CUstreamCaptureMode previous = capture_mode;
  capture_mode = *mode;
  return *mode = previous, kOk;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = (CUmodule)copy_image(image);
  return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED ? in_context()
                                                        : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = (CUfunction)find_function(module, name, context - 1);
  return *function ? kOk : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    ((Function*)function)->shared_limit = value;
  return kOk;
}

CUresult cuLaunchKernel(CUfunction handle, unsigned x, unsigned y, unsigned z, unsigned threads_x,
                        unsigned threads_y, unsigned threads_z, unsigned shared, CUstream stream,
                        void** params, void** extra) {
  const Function& function = *(Function*)handle;
  if (function.device != context - 1 || capture_mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (extra || (int)shared > function.shared_limit) return CUDA_ERROR_INVALID_VALUE;
  record_launch(function, {x, y, z, threads_x, threads_y, threads_z, shared}, stream, params[0],
                kToyParamsBytes);
  return kOk;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** params, void** extra) {
  const CUlaunchAttribute& attribute = config->attrs[config->numAttrs - 1];
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
      attribute.value.programmaticStreamSerializationAllowed) {
    puts("overlap");
  }
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream, params,
                        extra);
}

CUresult cuMemsetD8Async(CUdeviceptr memory, unsigned char byte, size_t bytes, CUstream stream) {
  return printf("fill %p %d %zu stream=%p\n", (void*)memory, byte, bytes, stream), kOk;
}

CUresult cuEventCreate(CUevent* event, unsigned) { return *event = (CUevent) new float, kOk; }
CUresult cuEventRecord(CUevent event, CUstream) { return record_event(event), kOk; }
CUresult cuEventSynchronize(CUevent) { return puts("wait"), kOk; }
CUresult cuEventElapsedTime(float* time, CUevent start, CUevent stop) {
  return *time = elapsed(start, stop), kOk;
}
CUresult cuEventDestroy(CUevent event) { return delete (float*)event, kOk; }

// No call of the toy operator may use these.
CUresult cuMemAlloc(CUdeviceptr*, size_t) { abort(); }
CUresult cuMemFree(CUdeviceptr) { abort(); }
CUresult cuMemcpy(CUdeviceptr, CUdeviceptr, size_t) { abort(); }
CUresult cuTensorMapEncodeTiled(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*, const cuuint64_t*,
                                const cuuint64_t*, const cuuint32_t*, const cuuint32_t*,
                                CUtensorMapInterleave, CUtensorMapSwizzle, CUtensorMapL2promotion,
                                CUtensorMapFloatOOBfill) {
  abort();
}
}
