// The C functions that belong to no operator.
#include <string.h>

#include "checks.h"
#include "context.h"
#include "symbol_prefix.h"
#include "targets.h"

namespace km::host {
namespace {

Status preload(int32_t target) {
  Context* context;
  KM_TRY(Context::find_runnable(target, nullptr, context));
  for (const table::Code& code : context->target().code) {
    void* function;
    KM_TRY(context->function(*code.instance, function));
  }
  return Status::ok();
}

Status query(int32_t target, km_device_info* info) {
  KM_TRY(check_not_null("info", info));
  const size_t size = info->struct_size;
  if (size != offsetof(km_device_info, bus_id)) KM_TRY(check_struct_size("info", size, sizeof *info));
  Context* context;
  KM_TRY(Context::find_runnable(target, nullptr, context));
  memcpy(info, &context->info(), size);
  info->struct_size = size;
  return Status::ok();
}

template <class Action>
km_status with_backend(int32_t target, Action action) {
  Backend* backend;
  const Status status = find_backend(target, backend);
  return (status.failed() ? status : action(*backend)).code();
}

template <class Action>
km_status on_current_device(int32_t target, Action action) {
  return with_backend(target, [&](Backend& backend) {
    uint64_t identity;
    KM_TRY(backend.current(nullptr, identity));
    return action(backend);
  });
}

}  // namespace
}  // namespace km::host

using namespace km::host;

extern "C" {

KM_API const char* KM_PREFIXED(last_error)() { return Status::last_message(); }

KM_API int32_t KM_PREFIXED(target_count)() { return table::targets().size; }

KM_API const char* KM_PREFIXED(target_name)(int32_t target) {
  const uint32_t index = target - 1u;
  return index < table::targets().size ? table::targets()[index].name.get() : nullptr;
}

KM_API km_status KM_PREFIXED(target_find)(const char* name, int32_t* target) {
  if (!name || !target) return Status::invalid("%s is null", name ? "target" : "name").code();
  return find_target_number(name, *target).code();
}

KM_API km_status KM_PREFIXED(preload)(int32_t target) { return preload(target).code(); }

KM_API km_status KM_PREFIXED(device_query)(int32_t target, km_device_info* info) {
  return query(target, info).code();
}

KM_API km_status KM_PREFIXED(device_count)(int32_t target, int32_t* count) {
  return with_backend(target, [&](Backend& backend) {
    KM_TRY(check_not_null("count", count));
    return backend.count(*count);
  });
}

KM_API km_status KM_PREFIXED(device_set)(int32_t target, int32_t ordinal) {
  return with_backend(target, [&](Backend& backend) { return backend.make_current(ordinal); });
}

KM_API km_status KM_PREFIXED(device_alloc)(int32_t target, size_t bytes, void** pointer) {
  return on_current_device(target, [&](Backend& backend) {
    KM_TRY(check_not_null("pointer", pointer));
    return backend.allocate(bytes ? bytes : 1, *pointer);
  });
}

KM_API km_status KM_PREFIXED(device_free)(int32_t target, void* pointer) {
  if (!pointer) return KM_SUCCESS;
  return on_current_device(target, [&](Backend& backend) { return backend.deallocate(pointer); });
}

KM_API km_status KM_PREFIXED(device_copy)(int32_t target, void* destination, const void* source,
                                          size_t bytes) {
  if (bytes == 0) return KM_SUCCESS;
  return on_current_device(target, [&](Backend& backend) {
    KM_TRY(check_not_null("destination", destination));
    KM_TRY(check_not_null("source", source));
    KM_TRY(backend.copy(destination, source, bytes));
    return backend.synchronize();
  });
}

KM_API km_status KM_PREFIXED(device_memset)(int32_t target, void* destination, int32_t byte, size_t bytes) {
  if (bytes == 0) return KM_SUCCESS;
  return on_current_device(target, [&](Backend& backend) {
    KM_TRY(check_not_null("destination", destination));
    KM_TRY(backend.fill(destination, byte, bytes, nullptr));
    return backend.synchronize();
  });
}

KM_API km_status KM_PREFIXED(device_synchronize)(int32_t target) {
  return on_current_device(target, [](Backend& backend) { return backend.synchronize(); });
}

}  // extern "C"
