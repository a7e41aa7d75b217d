/* The part of the C interface that every library has, whatever its operators. */
#ifndef KM_API_H
#define KM_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KM_API __attribute__((visibility("default")))

typedef enum km_status {
  KM_SUCCESS = 0,
  KM_INVALID_ARGUMENT = 1,
  KM_NO_INSTANCE = 2,     /* The call is valid, but nothing in this library serves it. */
  KM_SHORT_WORKSPACE = 3, /* The workspace is missing or too small. */
  KM_NO_DEVICE = 4,       /* No GPU, or one that this library was not built for. */
  KM_BAD_PACK = 5,        /* The stored code is missing, damaged or from another build. */
  KM_DEVICE_ERROR = 6     /* The GPU runtime or the emulator reported a failure. */
} km_status;

/* Why this thread's latest failed call failed. Valid until the thread's next failure. */
KM_API const char* km_last_error(void);

/* Targets are numbered from 1. This value stands for the calling thread's current GPU or, where the machine
   has no GPU of a vendor that the library was built for, the library's first emulator. */
#define KM_CURRENT_TARGET 0

KM_API int32_t km_target_count(void);
KM_API const char* km_target_name(int32_t target); /* Null if there is no such target. */
KM_API km_status km_target_find(const char* name, int32_t* target);

/* How to run a call. Zero it, set struct_size, then set what you need; a null config means all defaults. */
typedef struct km_stream_config {
  size_t struct_size;
  void* stream;    /* A hipStream_t or CUstream. */
  void* workspace; /* Device memory, 256-byte aligned. */
  size_t workspace_size;
  int32_t target;
  /* Instances to run in place of dispatch's choice, at most one for each kernel. Each must serve the call. */
  int32_t instance_count;
  const char* const* instances;
  /* With repeats above 0 the call is timed: it runs warmup + repeats times and waits for them. */
  int32_t warmup;
  int32_t repeats;
  float* milliseconds;        /* Receives the median; may be null. */
  float* repeat_milliseconds; /* Receives each repeat's time; may be null. */
  void* flush_buffer; /* Device memory overwritten before each repeat to empty the cache; may be null. */
  size_t flush_size;
} km_stream_config;

#define KM_MAX_LAUNCHED_KERNELS 8

/* The instances that a call would launch, in its route's order. The names live as long as the library. */
typedef struct km_selection {
  int32_t target;
  int32_t count;
  const char* instances[KM_MAX_LAUNCHED_KERNELS];
} km_selection;

/* Loads every instance on the current device, so that no later call loads anything. */
KM_API km_status km_preload(int32_t target);

typedef struct km_device_info {
  size_t struct_size;
  int32_t target; /* The target that runs on this device. */
  int32_t ordinal;
  int32_t emulated;
  int32_t compute_units;
  int64_t cache_bytes; /* The L2 cache. */
  char name[256];
  char architecture[256]; /* As the device reports it, such as gfx942:sramecc+:xnack-. */
  char bus_id[32];        /* The PCI address, which no *_VISIBLE_DEVICES changes; empty on an emulator. */
} km_device_info;

/* Enough device handling for a program that has no GPU runtime of its own. Operators need none of it.
   Copies and fills wait until they are done. On an emulator, device memory is host memory. */
KM_API km_status km_device_count(int32_t target, int32_t* count);
KM_API km_status km_device_set(int32_t target, int32_t ordinal); /* For the calling thread. */
KM_API km_status km_device_query(int32_t target, km_device_info* info);
KM_API km_status km_device_alloc(int32_t target, size_t bytes, void** pointer);
KM_API km_status km_device_free(int32_t target, void* pointer);
KM_API km_status km_device_copy(int32_t target, void* destination, const void* source, size_t bytes);
KM_API km_status km_device_memset(int32_t target, void* destination, int32_t byte, size_t bytes);
KM_API km_status km_device_synchronize(int32_t target);

#ifdef __cplusplus
}
#endif

#endif
