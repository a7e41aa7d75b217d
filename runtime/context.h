// A target on one device, with the code that has been loaded there.
#pragma once

#include "backend.h"
#include "pack.h"

namespace km::host {

inline bool is_host_function(const Instance& instance) { return instance.threads == 0; }
// `part` is the file beside the library that holds it.
Status load_host_function(const char* part, const Instance& instance, void*& function);

class Context {
 public:
  // The context for a C target number on the calling thread's current device. A target that was asked for by
  // number has one even where it cannot run, since choosing instances needs no GPU.
  static Status find(int32_t target, void* stream, Context*& context) {
    Backend* asked = nullptr;
    uint64_t identity = 0;
    for (Context* known = newest_.get(); known; known = known->next_) {
      if (target ? known->info_.target != target : !known->is_default_.get()) continue;
      if (known->on_gpu_ && !asked) KM_TRY((asked = known->backend_)->current(stream, identity));
      if (known->identity_ != identity) continue;
      context = known;
      return Status::ok();
    }
    return find_first_time(target, stream, context);
  }

  // The same, but it fails unless the target can run.
  static Status find_runnable(int32_t target, void* stream, Context*& context);

  Status function(const Instance& instance, void*& function) {
    function = functions_[instance.id].get();
    return function ? Status::ok() : load(instance, function);
  }

  Status require_runnable() const { return runnable_ ? Status::ok() : explain_not_runnable(); }
  Backend& backend() const { return *backend_; }
  const table::Target& target() const { return target_; }
  const Device& device() const { return device_; }
  const km_device_info& info() const { return info_; }
  bool overlaps_launches() const { return overlaps_launches_; }

 private:
  Context(const table::Target& target, Backend* backend, uint64_t identity, const km_device_info& info);

  [[gnu::cold]] static Status find_first_time(int32_t number, void* stream, Context*& context);
  static Status create(const table::Target& target, Backend* backend, uint64_t identity,
                       const km_device_info& info, Context*& context);
  Status load(const Instance& instance, void*& function);
  Status explain_not_runnable() const;

  // Contexts are only ever added, so finding one takes no lock.
  static Published<Context*> newest_;

  const table::Target& target_;
  Backend* backend_;  // Null when the machine has no GPU of the target's vendor.
  uint64_t identity_;
  Context* next_ = nullptr;
  bool runnable_;
  bool overlaps_launches_;
  bool on_gpu_;
  Published<bool> is_default_;  // Whether KM_CURRENT_TARGET has led here.
  Device device_;
  Published<void*>* functions_ = nullptr;
  Pack pack_;
  km_device_info info_;
};

}  // namespace km::host
