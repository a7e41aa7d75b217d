// The back end for emulator targets. A code object is a small shared library, and a launch runs at once.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "compute_unit.h"

// Present only in a process that has AddressSanitizer.
extern "C" [[gnu::weak]] void __asan_init();

namespace km::host {
namespace {

// Few, so that small problems already reach the code that splits work or walks over several tiles.
constexpr int kComputeUnits = 8;
constexpr size_t kAllocationAlignment = 256;

Status write_temporary_file(const Buffer<char>& image, char* path) {
  const int file = mkstemp(path);
  if (file < 0) return Status::failure(KM_DEVICE_ERROR, "cannot create %s: %m; set TMPDIR", path);
  const bool written = write(file, image.data(), image.size()) == static_cast<ssize_t>(image.size());
  close(file);
  if (written) return Status::ok();
  unlink(path);
  return Status::failure(KM_DEVICE_ERROR, "no room to write %s; set TMPDIR", path);
}

// The sanitizer reads line numbers only when it reports, so the file stays open and is loaded by that name.
void* open_for_sanitizer(const char* path) {
  rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  char name[64];
  snprintf(name, sizeof name, "/proc/%d/fd/%d", getpid(), open(path, O_RDONLY | O_CLOEXEC));
  return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

Status load_failure() {
  const char* cause = dlerror();
  if (cause && strstr(cause, "__asan_")) {
    cause = "a debug build needs AddressSanitizer: set LD_PRELOAD to its share/kernelmill/preload.txt's text";
  }
  return Status::failure(KM_DEVICE_ERROR, "%s", cause);
}

Status check_cpu([[maybe_unused]] void* object) {
#if defined(__x86_64__)
  if (dlsym(object, "km_needs_fma") && !__builtin_cpu_supports("fma")) {
    return Status::failure(
        KM_DEVICE_ERROR, "it was built for a CPU with FMA instructions; run `kernelmill build` on this one");
  }
#endif
  return Status::ok();
}

class Emulator final : public Backend {
  Status current(void*, uint64_t& identity) override {
    identity = 0;
    return Status::ok();
  }

  Status count(int32_t& devices) override {
    devices = 1;
    return Status::ok();
  }

  Status make_current(int32_t ordinal) override {
    return ordinal == 0 ? Status::ok() : Status::invalid("an emulator has only device 0, not %d", ordinal);
  }

  Status inspect(km_device_info& info) override {
    info.emulated = 1;
    info.compute_units = kComputeUnits;
    snprintf(info.name, sizeof info.name, "emulator");
    return Status::ok();
  }

  Status load(Buffer<char>& image, const Instance& instance, void*& function) override {
    const char* folder = getenv("TMPDIR");
    const char* name = table::name_of(instance);
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.XXXXXX", folder && *folder ? folder : "/tmp", name);
    KM_TRY(write_temporary_file(image, path));
    void* object = __asan_init ? open_for_sanitizer(path) : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    unlink(path);
    function = object ? dlsym(object, name) : nullptr;
    return function ? check_cpu(object) : load_failure();
  }

  Status launch(const Launch& launch) override { return ComputeUnit::run(launch); }

  Status fill(void* memory, int byte, size_t bytes, void*) override {
    memset(memory, byte, bytes);
    return Status::ok();
  }

  Status create_event(void*& event) override { return allocate(sizeof(timespec), event); }
  void destroy_event(void* event) override { free(event); }

  Status record(void* event, void*) override {
    clock_gettime(CLOCK_MONOTONIC, static_cast<timespec*>(event));
    return Status::ok();
  }

  Status wait_and_measure(void* start, void* stop, float& milliseconds) override {
    const timespec &from = *static_cast<timespec*>(start), &to = *static_cast<timespec*>(stop);
    milliseconds = (to.tv_sec - from.tv_sec) * 1e3 + (to.tv_nsec - from.tv_nsec) * 1e-6;
    return Status::ok();
  }

  Status allocate(size_t bytes, void*& memory) override {
    if (posix_memalign(&memory, kAllocationAlignment, bytes) == 0) return Status::ok();
    return Status::failure(KM_DEVICE_ERROR, "cannot allocate %zu bytes", bytes);
  }

  Status deallocate(void* memory) override {
    free(memory);
    return Status::ok();
  }

  Status copy(void* destination, const void* source, size_t bytes) override {
    memmove(destination, source, bytes);
    return Status::ok();
  }

  Status synchronize() override { return Status::ok(); }
};

Emulator emulator;

}  // namespace

Backend& emulator_backend() { return emulator; }

}  // namespace km::host
