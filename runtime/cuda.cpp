// The back end for NVIDIA GPUs, over the CUDA driver.
#include <stdio.h>

#include "backend.h"
#include "cuda_driver.h"
#include "shared_object.h"

namespace km::host {
namespace {

using namespace cuda;

#define KM_DECLARE(name, ...) int (*name)(__VA_ARGS__);
KM_CUDA_FUNCTIONS(KM_DECLARE)

Status check(int error, const char* function) {
  if (error == 0) return Status::ok();
  const char* name = nullptr;
  cuGetErrorName(error, &name);
  return Status::failure(KM_DEVICE_ERROR, "%s failed with %s (%d)", function, name ? name : "an error",
                         error);
}

#define KM_CUDA(function, ...) check(function(__VA_ARGS__), #function)

Status load_module(const char* image, const Instance& instance, void*& function) {
  void* module;
  KM_TRY(KM_CUDA(cuModuleLoadData, &module, image));
  KM_TRY(KM_CUDA(cuModuleGetFunction, &function, module, table::name_of(instance)));
  if (instance.shared_bytes == 0) return Status::ok();
  return KM_CUDA(cuFuncSetAttribute, function, kFunctionMaxDynamicSharedBytes, instance.shared_bytes);
}

int swizzle_mode(int bytes) {
  return bytes == 128 ? kSwizzle128 : bytes == 64 ? kSwizzle64 : bytes == 32 ? kSwizzle32 : kSwizzleNone;
}

int tensor_map_type(int element_bytes) {
  return element_bytes == 1 ? kTensorMapUint8 : element_bytes == 2 ? kTensorMapUint16 : kTensorMapFloat32;
}

class Cuda final : public Backend {
  // A context's address can be used again after a reset, which unloads its code. Its id cannot.
  Status current(void* stream, uint64_t& identity) override {
    // Asking for the id of no context would be an error that compute-sanitizer reports.
    void* context = nullptr;
    KM_TRY(KM_CUDA(cuCtxGetCurrent, &context));
    if (!context) {
      KM_TRY(adopt_context(stream));
      KM_TRY(KM_CUDA(cuCtxGetCurrent, &context));
    }
    unsigned long long id;
    KM_TRY(KM_CUDA(cuCtxGetId, context, &id));
    identity = id;
    return Status::ok();
  }

  // A thread that has no context takes its stream's, or else the one that the CUDA runtime would give it.
  Status adopt_context(void* stream) {
    if (reinterpret_cast<uintptr_t>(stream) <= kLastBuiltInStream) return make_current(0);
    void* context;
    KM_TRY(KM_CUDA(cuStreamGetCtx, stream, &context));
    return KM_CUDA(cuCtxSetCurrent, context);
  }

  Status count(int32_t& devices) override { return KM_CUDA(cuDeviceGetCount, &devices); }

  Status make_current(int32_t ordinal) override {
    int device;
    void* context;
    KM_TRY(KM_CUDA(cuDeviceGet, &device, ordinal));
    KM_TRY(KM_CUDA(cuDevicePrimaryCtxRetain, &context, device));
    return KM_CUDA(cuCtxSetCurrent, context);
  }

  Status inspect(km_device_info& info) override {
    int major, minor, cache_bytes;
    KM_TRY(KM_CUDA(cuCtxGetDevice, &info.ordinal));
    KM_TRY(KM_CUDA(cuDeviceGetName, info.name, sizeof info.name, info.ordinal));
    KM_TRY(KM_CUDA(cuDeviceGetPCIBusId, info.bus_id, sizeof info.bus_id, info.ordinal));
    KM_TRY(KM_CUDA(cuDeviceGetAttribute, &info.compute_units, kAttributeMultiprocessorCount, info.ordinal));
    KM_TRY(KM_CUDA(cuDeviceGetAttribute, &cache_bytes, kAttributeL2CacheSize, info.ordinal));
    KM_TRY(KM_CUDA(cuDeviceGetAttribute, &major, kAttributeCapabilityMajor, info.ordinal));
    KM_TRY(KM_CUDA(cuDeviceGetAttribute, &minor, kAttributeCapabilityMinor, info.ordinal));
    info.cache_bytes = cache_bytes;
    snprintf(info.architecture, sizeof info.architecture, "sm_%d%d", major, minor);
    return Status::ok();
  }

  Status load(Buffer<char>& image, const Instance& instance, void*& function) override {
    // A first use may come while a graph is being captured, and loading is no part of that graph.
    int mode = kCaptureModeRelaxed;
    KM_TRY(KM_CUDA(cuThreadExchangeStreamCaptureMode, &mode));
    const Status status = load_module(image.data(), instance, function);
    cuThreadExchangeStreamCaptureMode(&mode);
    return status;
  }

  Status launch(const Launch& launch) override {
    void* params[] = {const_cast<void*>(launch.params)};
    const auto [x, y, z] = launch.grid;
    if (!launch.overlaps_previous) {
      return KM_CUDA(cuLaunchKernel, launch.function, x, y, z, launch.threads, 1, 1, launch.shared_bytes,
                     launch.stream, params, nullptr);
    }
    LaunchAttribute overlap{kProgrammaticStreamSerialization, {1}};
    const LaunchConfig config{{x, y, z}, {launch.threads, 1, 1}, launch.shared_bytes, launch.stream, &overlap,
                              1};
    return KM_CUDA(cuLaunchKernelEx, &config, launch.function, params, nullptr);
  }

  Status fill(void* memory, int byte, size_t bytes, void* stream) override {
    return KM_CUDA(cuMemsetD8Async, memory, byte, bytes, stream);
  }

  Status encode(void* map, const TensorMapShape& shape) override {
    static constexpr uint32_t kEveryElement[] = {1, 1, 1, 1, 1};
    return KM_CUDA(cuTensorMapEncodeTiled, map, tensor_map_type(shape.element_bytes), shape.rank,
                   const_cast<void*>(shape.data), shape.extents, shape.stride_bytes + 1, shape.box,
                   kEveryElement, kInterleaveNone, swizzle_mode(shape.swizzle_bytes),
                   shape.fetch_bytes == 256 ? kPromoteL2By256 : kPromoteL2By128, kFillWithZeros);
  }

  Status create_event(void*& event) override { return KM_CUDA(cuEventCreate, &event, 0); }
  Status record(void* event, void* stream) override { return KM_CUDA(cuEventRecord, event, stream); }
  void destroy_event(void* event) override { cuEventDestroy_v2(event); }

  Status wait_and_measure(void* start, void* stop, float& milliseconds) override {
    KM_TRY(KM_CUDA(cuEventSynchronize, stop));
    return KM_CUDA(cuEventElapsedTime, &milliseconds, start, stop);
  }

  Status allocate(size_t bytes, void*& memory) override { return KM_CUDA(cuMemAlloc_v2, &memory, bytes); }
  Status deallocate(void* memory) override { return KM_CUDA(cuMemFree_v2, memory); }
  Status synchronize() override { return check(cuCtxSynchronize(), "cuCtxSynchronize"); }

  Status copy(void* destination, const void* source, size_t bytes) override {
    return KM_CUDA(cuMemcpy, destination, source, bytes);
  }
};

Cuda driver;

}  // namespace

Status open_cuda(Backend*& backend) {
  SharedObject library({"libcuda.so.1"});
  if (!library) return Status::failure(KM_NO_DEVICE, "libcuda.so.1 was not found");
#define KM_REQUIRE(name, ...) library.require(#name, name);
  KM_CUDA_FUNCTIONS(KM_REQUIRE)
  if (library.missing()) {
    return Status::failure(KM_NO_DEVICE, "libcuda lacks %s; install a driver for CUDA 12 or later",
                           library.missing());
  }

  int devices = 0;
  KM_TRY(KM_CUDA(cuInit, 0));
  KM_TRY(KM_CUDA(cuDeviceGetCount, &devices));
  if (devices == 0) return Status::failure(KM_NO_DEVICE, "CUDA counts no devices");
  backend = &driver;
  return Status::ok();
}

}  // namespace km::host
