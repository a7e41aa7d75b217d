// A libamdhip64 that prints what it is asked. The real header gives it its prototypes, layouts and constants.
#include <hip/hip_runtime_api.h>

#include "stand_in.h"

static thread_local int device;
static thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;

extern "C" {

hipError_t hipInit(unsigned) { return device_count() ? hipSuccess : hipErrorNoDevice; }
const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorNoDevice ? "hipErrorNoDevice" : "hipErrorOther";
}
hipError_t hipGetDeviceCount(int* count) { return *count = device_count(), hipSuccess; }
hipError_t hipGetDevice(int* ordinal) { return *ordinal = device, hipSuccess; }
hipError_t hipSetDevice(int ordinal) {
  return architecture(ordinal) ? (device = ordinal, hipSuccess) : hipErrorNoDevice;
}
hipError_t hipDeviceSynchronize() { return puts("synchronize"), hipSuccess; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int ordinal) {
  memset(properties, 0, sizeof *properties);
  strcpy(properties->name, "Stand-in");
  memcpy(properties->gcnArchName, architecture(ordinal), strcspn(architecture(ordinal), ","));
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* id, int size, int ordinal) {
  return snprintf(id, size, "0000:%02x:00.0", ordinal), hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int) {
  *value = attribute == hipDeviceAttributeMultiprocessorCount ? 304
           : attribute == hipDeviceAttributeL2CacheSize       ? 4096
                                                              : -1;
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  const hipStreamCaptureMode previous = capture_mode;
  capture_mode = *mode;
  return *mode = previous, hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  *module = (hipModule_t)copy_image(image);
  return capture_mode == hipStreamCaptureModeRelaxed ? hipSuccess : hipErrorStreamCaptureUnsupported;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  *function = (hipFunction_t)find_function(module, name, device);
  return *function ? hipSuccess : hipErrorNotFound;
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned x, unsigned y, unsigned z, unsigned threads_x,
                                 unsigned threads_y, unsigned threads_z, unsigned shared, hipStream_t stream,
                                 void** params, void** extra) {
  const Function& function = *(Function*)handle;
  if (function.device != device || capture_mode != hipStreamCaptureModeGlobal) return hipErrorInvalidHandle;
  if (params || extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER || extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE ||
      extra[4] != HIP_LAUNCH_PARAM_END) {
    return hipErrorInvalidValue;
  }
  record_launch(function, {x, y, z, threads_x, threads_y, threads_z, shared}, stream, extra[1],
                *(size_t*)extra[3]);
  return hipSuccess;
}

hipError_t hipMemsetAsync(void* memory, int byte, size_t bytes, hipStream_t stream) {
  return printf("fill %p %d %zu stream=%p\n", memory, byte, bytes, stream), hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t* event) { return *event = (hipEvent_t) new float, hipSuccess; }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t) { return record_event(event), hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t) { return puts("wait"), hipSuccess; }
hipError_t hipEventElapsedTime(float* time, hipEvent_t start, hipEvent_t stop) {
  return *time = elapsed(start, stop), hipSuccess;
}
hipError_t hipEventDestroy(hipEvent_t event) { return delete (float*)event, hipSuccess; }

// No call may use these.
hipError_t hipMalloc(void**, size_t) { abort(); }
hipError_t hipFree(void*) { abort(); }
hipError_t hipMemcpy(void*, const void*, size_t, hipMemcpyKind) { abort(); }
}
