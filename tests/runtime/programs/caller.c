/* Calls the toy operator as an application would. Each argument is one step, which prints its status. */
#define _POSIX_C_SOURCE 200809L
#include <kernelmill.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRows = 3, kThreads = 16 };

static km_scale_args arguments(int64_t n, void* x, void* y) {
  km_scale_args args = {sizeof args, KM_SCALE_DTYPE_FP32, kRows, n, x, {n, 1}, y, {n, 1}, 2, 5, 0};
  return args;
}

/* For stand-in drivers, which read no memory. */
static km_status call(int staged, int repeats) {
  km_scale_args args = arguments(200, (void*)0x1000, (void*)0x2000);
  km_stream_config config = {0};
  float milliseconds = 0;
  km_status status;
  args.staged = staged;
  config.struct_size = sizeof config;
  config.stream = (void*)0x50;
  config.workspace = (void*)0x3000;
  config.workspace_size = 1 << 20;
  config.warmup = 1;
  config.repeats = repeats;
  config.milliseconds = &milliseconds;
  config.flush_buffer = (void*)0x4000;
  config.flush_size = 64;
  status = km_scale(&args, &config);
  if (repeats) printf("milliseconds %g\n", milliseconds);
  return status;
}

static km_status miss(void) {
  km_scale_args args = arguments(200, (void*)0x1000, (void*)0x2000);
  args.dtype = KM_SCALE_DTYPE_INT32;
  args.m = 17;
  return km_scale(&args, NULL);
}

static km_status query(void) {
  km_device_info info = {0};
  km_status status;
  info.struct_size = sizeof info;
  status = km_device_query(KM_CURRENT_TARGET, &info);
  if (status == KM_SUCCESS) {
    printf("device %d '%s' %s units=%d cache=%d\n", info.ordinal, info.name, km_target_name(info.target),
           info.compute_units, (int)info.cache_bytes);
  }
  return status;
}

/* Returns null if a call on real memory gives the right result. */
static void* compute(int64_t n) {
  float x[kRows * 256], y[kRows * 256];
  const km_scale_args args = arguments(n, x, y);
  int i;
  for (i = 0; i < kRows * n; ++i) x[i] = i;
  if (km_scale(&args, NULL) != KM_SUCCESS) return "failed";
  for (i = 0; i < kRows * n; ++i) {
    if (y[i] != 2 * i + 5) return "wrong";
  }
  return NULL;
}

static pthread_barrier_t start;

static void* first_calls(void* number) {
  pthread_barrier_wait(&start);
  if (km_scale(NULL, NULL) != KM_INVALID_ARGUMENT || !strstr(km_last_error(), "null")) return "no message";
  return compute(63 + (intptr_t)number % 4 * 43);
}

static void* first_call_to_driver(void* unused) {
  pthread_barrier_wait(&start);
  return call(1, 0) == KM_SUCCESS ? NULL : (char*)unused + 1;
}

static km_status in_threads(void* (*body)(void*)) {
  pthread_t threads[kThreads];
  void* outcome;
  int failures = 0;
  intptr_t i;
  pthread_barrier_init(&start, NULL, kThreads);
  for (i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, body, (void*)i);
  for (i = 0; i < kThreads; ++i) {
    pthread_join(threads[i], &outcome);
    failures += outcome != NULL;
  }
  return failures ? KM_DEVICE_ERROR : KM_SUCCESS;
}

static km_status take(const char* step) {
  if (!strcmp(step, "call")) return call(0, 0);
  if (!strcmp(step, "staged")) return call(1, 0);
  if (!strcmp(step, "timed")) return call(0, 3);
  if (!strcmp(step, "miss")) return miss();
  if (!strcmp(step, "query")) return query();
  if (!strcmp(step, "preload")) return km_preload(KM_CURRENT_TARGET);
  if (!strcmp(step, "compute")) return compute(200) ? KM_DEVICE_ERROR : KM_SUCCESS;
  if (!strcmp(step, "threads")) return in_threads(first_calls);
  if (!strcmp(step, "driver_threads")) return in_threads(first_call_to_driver);
  return km_device_set(KM_CURRENT_TARGET, atoi(step));
}

int main(int count, char** steps) {
  int i;
  for (i = 1; i < count; ++i) {
    const km_status status = take(steps[i]);
    status == KM_SUCCESS ? printf("ok\n") : printf("status %d: %s\n", status, km_last_error());
  }
  return 0;
}
