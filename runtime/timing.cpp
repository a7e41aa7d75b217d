// A timed call. All repeats are queued before the first wait, so the device is not left idle between them.
#include "request.h"

namespace km::host {
namespace {

constexpr int kMaxRepeats = 100000;

class Events {
 public:
  explicit Events(Backend& backend) : backend_(backend) {}
  ~Events() {
    for (size_t i = 0; i < created_; ++i) backend_.destroy_event(events_[i]);
  }

  Status create(size_t count) {
    KM_TRY(events_.allocate(count));
    for (; created_ < count; ++created_) KM_TRY(backend_.create_event(events_[created_]));
    return Status::ok();
  }

  void* operator[](size_t index) const { return events_[index]; }

 private:
  Backend& backend_;
  Buffer<void*> events_;
  size_t created_ = 0;
};

float sort_for_median(Buffer<float>& times) {
  qsort(times.data(), times.size(), sizeof(float), [](const void* left, const void* right) {
    const float a = *static_cast<const float*>(left), b = *static_cast<const float*>(right);
    return (a > b) - (a < b);
  });
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

}  // namespace

Status launch_timed(const Request& request, Launcher& launcher) {
  const km_stream_config& config = *request.config;
  if (config.warmup < 0 || config.repeats < 0 || config.repeats > kMaxRepeats) {
    return Status::invalid(
        "warmup is %d and repeats is %d; neither may be negative, and repeats is at most %d", config.warmup,
        config.repeats, kMaxRepeats);
  }
  Backend& backend = request.context->backend();
  const auto launch = [&] {
    if (!request.has_work) return Status::ok();
    return request.signature.launch(request.args, request.device(), request.plan, launcher);
  };

  Events starts(backend), stops(backend);
  Buffer<float> times;
  KM_TRY(starts.create(config.repeats));
  KM_TRY(stops.create(config.repeats));
  KM_TRY(times.allocate(config.repeats));
  for (int i = 0; i < config.warmup; ++i) KM_TRY(launch());
  for (int i = 0; i < config.repeats; ++i) {
    if (config.flush_buffer) KM_TRY(launcher.zero(config.flush_buffer, config.flush_size));
    KM_TRY(backend.record(starts[i], config.stream));
    KM_TRY(launch());
    KM_TRY(backend.record(stops[i], config.stream));
  }
  for (int i = 0; i < config.repeats; ++i) {
    KM_TRY(backend.wait_and_measure(starts[i], stops[i], times[i]));
    if (config.repeat_milliseconds) config.repeat_milliseconds[i] = times[i];
  }
  if (config.milliseconds) *config.milliseconds = sort_for_median(times);
  return Status::ok();
}

}  // namespace km::host
