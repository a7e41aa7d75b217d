/* load_and_select LIBRARY FUNCTION CALLS: times loading a library, then FUNCTION on each argument struct in
   the file CALLS. Prints milliseconds to load, kilobytes that loading made resident, and nanoseconds for a
   call in the fastest round, which other programs disturbed least. Compile it with ROUNDS defined. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "api.h"

enum { kMaxBytes = 64 << 20 };

typedef km_status (*Select)(const void*, const km_stream_config*, km_selection*);

static double now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static long resident_kilobytes(void) {
  char line[256];
  long kilobytes = 0;
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmRSS: %ld", &kilobytes);
  fclose(status);
  return kilobytes;
}

int main(int count, char** words) {
  if (count != 4) return 2;
  const long before = resident_kilobytes();
  const double began = now_ns(CLOCK_MONOTONIC);
  void* library = dlopen(words[1], RTLD_NOW);
  const double load_ms = (now_ns(CLOCK_MONOTONIC) - began) / 1e6;
  const long resident = resident_kilobytes() - before;
  if (!library) return fputs(dlerror(), stderr), 1;
  const Select select = (Select)dlsym(library, words[2]);
  const char* (*last_error)(void) = (const char* (*)(void))dlsym(library, "km_last_error");

  char* calls = malloc(kMaxBytes);
  const size_t bytes = fread(calls, 1, kMaxBytes, fopen(words[3], "rb")), size = *(size_t*)calls;
  const km_stream_config config = {.struct_size = sizeof config, .target = 1};
  double least = INFINITY;
  for (int round = 0; round < ROUNDS; ++round) {
    km_selection selection;
    const double start = now_ns(CLOCK_THREAD_CPUTIME_ID);
    for (const char* call = calls; call < calls + bytes; call += size) {
      if (select(call, &config, &selection) != KM_SUCCESS) return fputs(last_error(), stderr), 1;
    }
    const double time = (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (bytes / size);
    if (time < least) least = time;
  }
  printf("%f %ld %f\n", load_ms, resident, least);
  return 0;
}
