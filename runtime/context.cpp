#include "context.h"

#include <stdio.h>

#include <new>

#include "targets.h"

namespace km::host {
namespace {

pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

}  // namespace

Published<Context*> Context::newest_;

Context::Context(const table::Target& target, Backend* backend, uint64_t identity, const km_device_info& info)
    : target_(target), backend_(backend), identity_(identity), pack_(target), info_(info) {
  if (target.emulated) snprintf(info_.architecture, sizeof info_.architecture, "%s", target.name.get());
  info_.struct_size = sizeof info_;
  info_.target = &target - table::targets().begin() + 1;
  runnable_ = backend && runs_on(target, info_.architecture);
  on_gpu_ = backend && !target.emulated;
  device_ = {runnable_ ? info.compute_units : target.compute_units, target.wave_size,
             target.lds_bytes_per_cu};
  overlaps_launches_ = target.overlaps_launches;
}

Status Context::find_runnable(int32_t target, void* stream, Context*& context) {
  KM_TRY(find(target, stream, context));
  return context->require_runnable();
}

Status Context::find_first_time(int32_t number, void* stream, Context*& context) {
  KM_TRY(check_target_number(number));
  const table::Target* target = number ? &table::targets()[number - 1] : first_target_with_backend();
  if (!target) return no_gpu();
  Backend* backend = backend_for(*target);
  uint64_t identity = 0;
  km_device_info info{};
  if (backend) KM_TRY(backend->current(stream, identity));
  if (backend) KM_TRY(backend->inspect(info));
  if (!number && !target->emulated) target = best_target_for(info.architecture);
  if (!target) return wrong_gpu(info);

  const Lock lock(changing);
  context = newest_.get();
  while (context && (&context->target_ != target || context->identity_ != identity)) context = context->next_;
  if (!context) KM_TRY(create(*target, backend, identity, info, context));
  if (!number) context->is_default_.set(true);
  return Status::ok();
}

Status Context::create(const table::Target& target, Backend* backend, uint64_t identity,
                       const km_device_info& info, Context*& context) {
  Buffer<char> memory;
  Buffer<Published<void*>> functions;
  KM_TRY(memory.allocate(sizeof(Context)));
  KM_TRY(functions.allocate(target.code.size));
  context = new (memory.release()) Context(target, backend, identity, info);
  context->functions_ = functions.release();
  context->next_ = newest_.get();
  newest_.set(context);
  return Status::ok();
}

Status Context::load(const Instance& instance, void*& function) {
  const Lock lock(changing);
  function = functions_[instance.id].get();
  if (function) return Status::ok();

  Buffer<char> image;
  Status status = pack_.read(instance, image);
  if (!status.failed()) {
    status = is_host_function(instance) ? load_host_function(image.data(), instance, function)
                                        : backend_->load(image, instance, function);
  }
  if (status.failed()) {
    return Status::failure(status.code(), "cannot load %s: %s", table::name_of(instance),
                           Status::last_message());
  }
  functions_[instance.id].set(function);
  return status;
}

Status Context::explain_not_runnable() const {
  const Status cause = backend_ ? wrong_gpu(info_) : no_gpu();
  return Status::failure(cause.code(), "%s cannot run here: %s", target_.name.get(), Status::last_message());
}

}  // namespace km::host
