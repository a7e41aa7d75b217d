#include <inttypes.h>
#include <string.h>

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

// The driver takes longer to encode a tensor map than all else in a call, and programs use their buffers
// again and again. A map follows from its shape alone, so it never goes stale.
struct KeptMap {
  const Context* context;
  TensorMapShape shape;
  char map[128];
};

static_assert(sizeof(TensorMapShape) == 128, "a new field must join the comparison of shapes");

constexpr int kKeptMapBits = 6;

KeptMap& place_of(const TensorMapShape& shape) {
  static thread_local KeptMap kept_maps[1 << kKeptMapBits]{};
  const uint64_t key = reinterpret_cast<uintptr_t>(shape.data) + shape.box[1];
  return kept_maps[key * 0x9e3779b97f4a7c15 >> (64 - kKeptMapBits)];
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
  KeptMap& kept = place_of(shape);
  if (kept.context == &context_ && kept.shape == shape) {
    memcpy(map, kept.map, sizeof kept.map);
    return Status::ok();
  }
  KM_TRY(context_.backend().encode(map, shape));
  kept.context = &context_;
  kept.shape = shape;
  memcpy(kept.map, map, sizeof kept.map);
  return Status::ok();
}

}  // namespace km::host
