// Instances that are host functions: opening their part, asking them about a call, and calling them.
#include "host_function.h"

#include <dlfcn.h>
#include <stdio.h>

#include "request.h"

namespace km::host {
namespace {

Status find(Context& context, const Instance& instance, const HostFunction*& function) {
  void* loaded;
  KM_TRY(context.function(instance, loaded));
  function = static_cast<const HostFunction*>(loaded);
  return Status::ok();
}

// Null for device code. Null too where the part cannot be opened: dispatch must not pass over such an
// instance in silence, so it is chosen, and the call then fails with the cause.
const HostFunction* to_ask(const Request& request, const Instance& instance) {
  const HostFunction* function = nullptr;
  return is_host_function(instance) && !find(*request.context, instance, function).failed() ? function
                                                                                            : nullptr;
}

}  // namespace

Status load_host_function(const char* part, const Instance& instance, void*& function) {
  char path[8192], symbol[256];
  snprintf(path, sizeof path, "%s/%s", library_folder(), part);
  snprintf(symbol, sizeof symbol, "km_function_%s", table::name_of(instance));
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const auto entry = reinterpret_cast<void* (*)()>(handle ? dlsym(handle, symbol) : nullptr);
  if (!entry) return Status::failure(KM_BAD_PACK, "%s; %s must lie beside the library", dlerror(), part);
  function = entry();
  return Status::ok();
}

const char* refusal(const Request& request, const Instance& instance) {
  const HostFunction* function = to_ask(request, instance);
  return function ? function->refusal(request.args) : nullptr;
}

size_t host_functions_workspace(const Request& request) {
  size_t most = 0;
  for (uint32_t kernel : *request.route) {
    const HostFunction* function = to_ask(request, *request.plan[kernel]);
    const size_t bytes = function ? function->workspace_size(request.args, request.plan) : 0;
    if (bytes > most) most = bytes;
  }
  return most;
}

Status Launcher::call(const Instance& instance) {
  const char* name = table::name_of(instance);
  if (!is_host_function(instance)) return Status::invalid("%s is device code: launch it with a grid", name);
  const HostFunction* function;
  KM_TRY(find(context_, instance, function));
  void* workspace = workspace_ ? static_cast<char*>(workspace_) + request_.functions_offset : nullptr;
  const char* failure = function->launch(request_.args, request_.plan, workspace, stream_);
  return failure ? Status::failure(KM_DEVICE_ERROR, "%s: %s", name, failure) : Status::ok();
}

}  // namespace km::host
