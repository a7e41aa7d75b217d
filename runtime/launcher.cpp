#include <inttypes.h>

#include "context.h"

namespace km::host {
namespace {

constexpr int64_t kMaxGridX = INT32_MAX;
constexpr int64_t kMaxGridYZ = UINT16_MAX;

// An emulator keeps its GPU's limits. AMD counts a grid in threads, with 32 bits.
bool fits_device(const Grid& grid, const Instance& instance, const table::Target& target) {
  if (grid.x < 0 || grid.y < 0 || grid.z < 0) return false;
  if (grid.x > kMaxGridX || grid.y > kMaxGridYZ || grid.z > kMaxGridYZ) return false;
  return target.vendor != table::Vendor::amd || grid.x * instance.threads <= UINT32_MAX;
}

}  // namespace

Status Launcher::launch_bytes(const Instance& instance, Grid grid, const void* params, size_t bytes,
                              LaunchOrder order) {
  const char* name = table::name_of(instance);
  if (is_host_function(instance)) return Status::invalid("%s is a host function: use launcher.call", name);
  if (bytes != instance.params_bytes) {
    return Status::invalid("%s takes %u bytes of parameters, but the host code passes %zu", name,
                           instance.params_bytes, bytes);
  }
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return Status::ok();
  if (!fits_device(grid, instance, context_.target())) {
    return Status::invalid("%s needs a grid of %" PRId64 " x %" PRId64 " x %" PRId64
                           " blocks, which is past the device's limits; split the call",
                           name, grid.x, grid.y, grid.z);
  }

  Launch launch{nullptr,
                {static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y), static_cast<unsigned>(grid.z)},
                static_cast<unsigned>(instance.threads),
                static_cast<unsigned>(context_.device().wave_size),
                instance.shared_bytes,
                params,
                bytes,
                stream_,
                order == LaunchOrder::overlap_previous && context_.overlaps_launches()};
  KM_TRY(context_.function(instance, launch.function));
  const Status status = context_.backend().launch(launch);
  return status.failed() ? Status::failure(status.code(), "%s: %s", name, Status::last_message()) : status;
}

Status Launcher::zero(void* memory, size_t bytes) {
  return bytes ? context_.backend().fill(memory, 0, bytes, stream_) : Status::ok();
}

Status Launcher::encode(void* map, const TensorMapShape& shape) {
  return context_.backend().encode(map, shape);
}

}  // namespace km::host
