// The back end for AMD GPUs, over the module interface of HIP 5.6, 6 and 7.
#include <stdio.h>

#include "backend.h"
#include "hip_library.h"

namespace km::host {
namespace {

// Handles are pointers and enums are ints, as in hip_runtime_api.h.
#define KM_HIP_FUNCTIONS(X)                                                                             \
  X(hipInit, unsigned)                                                                                  \
  X(hipGetDeviceCount, int*)                                                                            \
  X(hipGetDevice, int*)                                                                                 \
  X(hipSetDevice, int)                                                                                  \
  X(hipDeviceGetAttribute, int*, int, int)                                                              \
  X(hipDeviceGetPCIBusId, char*, int, int)                                                              \
  X(hipDeviceSynchronize, void)                                                                         \
  X(hipThreadExchangeStreamCaptureMode, int*)                                                           \
  X(hipModuleLoadData, void**, const void*)                                                             \
  X(hipModuleGetFunction, void**, void*, const char*)                                                   \
  X(hipModuleLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    void*, void**, void**)                                                                              \
  X(hipMemsetAsync, void*, int, size_t, void*)                                                          \
  X(hipEventCreate, void**)                                                                             \
  X(hipEventRecord, void*, void*)                                                                       \
  X(hipEventSynchronize, void*)                                                                         \
  X(hipEventElapsedTime, float*, void*, void*)                                                          \
  X(hipEventDestroy, void*)                                                                             \
  X(hipMalloc, void**, size_t)                                                                          \
  X(hipFree, void*)                                                                                     \
  X(hipMemcpy, void*, const void*, size_t, int)

#define KM_DECLARE(name, ...) int (*name)(__VA_ARGS__);
KM_HIP_FUNCTIONS(KM_DECLARE)
const char* (*hipGetErrorName)(int);
int (*hipGetDeviceProperties)(void*, int);

constexpr int kAttributeL2CacheSize = 19;
constexpr int kAttributeMultiprocessorCount = 63;
constexpr int kCaptureModeRelaxed = 2;
constexpr int kMemcpyDefault = 4;

// hipDeviceProp_t changed in HIP 6. Both layouts start with the name, and gcnArchName is at these offsets.
constexpr size_t kArchitectureInHip5 = 396;
constexpr size_t kArchitectureSinceHip6 = 1160;
size_t architecture_offset;

Status check(int error, const char* function) {
  if (error == 0) return Status::ok();
  return Status::failure(KM_DEVICE_ERROR, "%s failed with %s", function, hipGetErrorName(error));
}

#define KM_HIP(function, ...) check(function(__VA_ARGS__), #function)

Status load_module(const char* image, const char* name, void*& function) {
  void* module;
  KM_TRY(KM_HIP(hipModuleLoadData, &module, image));
  return KM_HIP(hipModuleGetFunction, &function, module, name);
}

// From gfx10 on, HIP's multiprocessor is a workgroup processor of two CUs, unless the user turns that off.
bool counts_pairs_of_units(const char* architecture) {
  const char* pairs = getenv("GPU_ENABLE_WGP_MODE");
  const bool from_gfx10 = strcspn(architecture, ":") >= strlen("gfx1000");
  return from_gfx10 && (!pairs || strcmp(pairs, "true") == 0 || atoi(pairs) != 0);
}

class Hip final : public Backend {
  Status current(void*, uint64_t& identity) override {
    int ordinal;
    KM_TRY(KM_HIP(hipGetDevice, &ordinal));
    identity = ordinal;
    return Status::ok();
  }

  Status count(int32_t& devices) override { return KM_HIP(hipGetDeviceCount, &devices); }
  Status make_current(int32_t ordinal) override { return KM_HIP(hipSetDevice, ordinal); }

  Status inspect(km_device_info& info) override {
    alignas(16) char properties[4096] = {};
    int cache_bytes = 0;
    KM_TRY(KM_HIP(hipGetDevice, &info.ordinal));
    KM_TRY(KM_HIP(hipGetDeviceProperties, properties, info.ordinal));
    KM_TRY(KM_HIP(hipDeviceGetAttribute, &info.compute_units, kAttributeMultiprocessorCount, info.ordinal));
    KM_TRY(KM_HIP(hipDeviceGetAttribute, &cache_bytes, kAttributeL2CacheSize, info.ordinal));
    info.cache_bytes = cache_bytes;
    snprintf(info.name, sizeof info.name, "%.255s", properties);
    snprintf(info.architecture, sizeof info.architecture, "%.255s", properties + architecture_offset);
    if (counts_pairs_of_units(info.architecture)) info.compute_units *= 2;
    return KM_HIP(hipDeviceGetPCIBusId, info.bus_id, sizeof info.bus_id, info.ordinal);
  }

  Status load(Buffer<char>& image, const Instance& instance, void*& function) override {
    // A first use may come while a graph is being captured, and loading is no part of that graph.
    int mode = kCaptureModeRelaxed;
    KM_TRY(KM_HIP(hipThreadExchangeStreamCaptureMode, &mode));
    const Status status = load_module(image.data(), table::name_of(instance), function);
    hipThreadExchangeStreamCaptureMode(&mode);
    if (!status.failed()) image.release();  // HIP does not promise to have copied it.
    return status;
  }

  Status launch(const Launch& launch) override {
    const auto tag = [](uintptr_t value) { return reinterpret_cast<void*>(value); };
    size_t bytes = launch.params_bytes;
    // HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE and HIP_LAUNCH_PARAM_END.
    void* extra[] = {tag(1), const_cast<void*>(launch.params), tag(2), &bytes, tag(3)};
    return KM_HIP(hipModuleLaunchKernel, launch.function, launch.grid[0], launch.grid[1], launch.grid[2],
                  launch.threads, 1, 1, launch.shared_bytes, launch.stream, nullptr, extra);
  }

  Status fill(void* memory, int byte, size_t bytes, void* stream) override {
    return KM_HIP(hipMemsetAsync, memory, byte, bytes, stream);
  }

  Status create_event(void*& event) override { return KM_HIP(hipEventCreate, &event); }
  Status record(void* event, void* stream) override { return KM_HIP(hipEventRecord, event, stream); }
  void destroy_event(void* event) override { hipEventDestroy(event); }

  Status wait_and_measure(void* start, void* stop, float& milliseconds) override {
    KM_TRY(KM_HIP(hipEventSynchronize, stop));
    return KM_HIP(hipEventElapsedTime, &milliseconds, start, stop);
  }

  Status allocate(size_t bytes, void*& memory) override { return KM_HIP(hipMalloc, &memory, bytes); }
  Status deallocate(void* memory) override { return KM_HIP(hipFree, memory); }
  Status synchronize() override { return check(hipDeviceSynchronize(), "hipDeviceSynchronize"); }

  Status copy(void* destination, const void* source, size_t bytes) override {
    return KM_HIP(hipMemcpy, destination, source, bytes, kMemcpyDefault);
  }
};

Hip hip;

}  // namespace

Status open_hip(Backend*& backend) {
  SharedObject library = hip_library::open();
  if (!library) return Status::failure(KM_NO_DEVICE, "libamdhip64 was not found; set ROCM_PATH");
#define KM_REQUIRE(name, ...) library.require(#name, name);
  KM_HIP_FUNCTIONS(KM_REQUIRE)
  library.require("hipGetErrorName", hipGetErrorName);
  const bool since_hip6 = library.find("hipGetDevicePropertiesR0600", hipGetDeviceProperties);
  if (!since_hip6) library.require("hipGetDeviceProperties", hipGetDeviceProperties);
  architecture_offset = since_hip6 ? kArchitectureSinceHip6 : kArchitectureInHip5;
  if (library.missing()) return Status::failure(KM_NO_DEVICE, "libamdhip64 lacks %s", library.missing());

  int devices = 0;
  KM_TRY(KM_HIP(hipInit, 0));
  KM_TRY(KM_HIP(hipGetDeviceCount, &devices));
  if (devices == 0) return Status::failure(KM_NO_DEVICE, "HIP counts no devices");
  backend = &hip;
  return Status::ok();
}

}  // namespace km::host
