#include "targets.h"

#include <stdio.h>
#include <string.h>

#include "architectures.h"
#include "text.h"

namespace km::host {
namespace {

struct Runtime {
  const char* vendor;
  Status (*open)(Backend*&);
  Published<bool> tried = {};
  Backend* backend = nullptr;
  char why_not[256] = {};
};

Runtime runtimes[] = {{"AMD", open_hip}, {"NVIDIA", open_cuda}};  // In the order of table::Vendor.
pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

[[gnu::noinline]] void open_once(Runtime& runtime) {
  const Lock lock(opening);
  if (runtime.tried.get()) return;
  if (runtime.open(runtime.backend).failed()) {
    snprintf(runtime.why_not, sizeof runtime.why_not, "%s", Status::last_message());
  }
  runtime.tried.set(true);
}

Status failure_with_holdings(km_status code, Text& cause) {
  const char* separator = "; the library holds ";
  for (const table::Target& target : table::targets()) {
    cause.append("%s%s", separator, target.name.get());
    separator = ", ";
  }
  return Status::failure(code, "%s", cause.c_str());
}

int fit(const table::Target& target, const char* device) {
  const bool is_cubin = target.vendor == table::Vendor::nvidia && !target.emulated;
  return (is_cubin ? nvidia_fit : amd_fit)(target.architecture.get(), device);
}

}  // namespace

Status check_target_number(int32_t number) {
  if (static_cast<uint32_t>(number) <= table::targets().size) return Status::ok();
  return Status::invalid("target is %d, but the library has targets 1 to %u", number, table::targets().size);
}

Status find_target_number(const char* name, int32_t& number) {
  for (uint32_t index = 0; index < table::targets().size; ++index) {
    if (strcmp(table::targets()[index].name.get(), name) != 0) continue;
    number = index + 1;
    return Status::ok();
  }
  Text cause;
  cause.append("no target is named %.100s", name);
  return failure_with_holdings(KM_INVALID_ARGUMENT, cause);
}

Backend* backend_for(const table::Target& target) {
  if (target.emulated) return &emulator_backend();
  Runtime& runtime = runtimes[static_cast<int>(target.vendor)];
  if (!runtime.tried.get()) open_once(runtime);
  return runtime.backend;
}

Status find_backend(int32_t number, Backend*& backend) {
  KM_TRY(check_target_number(number));
  const table::Target* target = number ? &table::targets()[number - 1] : first_target_with_backend();
  backend = target ? backend_for(*target) : nullptr;
  return backend ? Status::ok() : no_gpu();
}

const table::Target* first_target_with_backend() {
  const table::Target* emulator = nullptr;
  for (const table::Target& target : table::targets()) {
    if (!target.emulated && backend_for(target)) return &target;
    if (target.emulated && !emulator) emulator = &target;
  }
  return emulator;
}

bool runs_on(const table::Target& target, const char* architecture) { return fit(target, architecture) > 0; }

const table::Target* best_target_for(const char* architecture) {
  const table::Target* best = nullptr;
  for (const table::Target& target : table::targets()) {
    if (fit(target, architecture) > (best ? fit(*best, architecture) : 0)) best = &target;
  }
  return best;
}

Status no_gpu() {
  Text cause;
  for (const Runtime& runtime : runtimes) {
    if (!runtime.tried.get() || runtime.backend) continue;
    cause.append("%sno %s GPU (%s)", cause.size() ? " and " : "", runtime.vendor, runtime.why_not);
  }
  return failure_with_holdings(KM_NO_DEVICE, cause);
}

Status wrong_gpu(const km_device_info& device) {
  Text cause;
  cause.append("device %d is %s (%s)", device.ordinal, device.architecture, device.name);
  return failure_with_holdings(KM_NO_DEVICE, cause);
}

}  // namespace km::host
