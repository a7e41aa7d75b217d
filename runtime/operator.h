// What an operator's host code is written against.
#pragma once

#include "status.h"

namespace km::host {

struct Device {
  int compute_units;
  int wave_size;
  int lds_bytes_per_cu;
  // False in a call that came without a workspace. An operator that can do without one then asks for none.
  bool workspace_offered = true;
};

struct Grid {
  int64_t x = 1, y = 1, z = 1;
};

// An instance's record in the dispatch table. A kernel's generated subclass adds the axes.
struct Instance {
  uint32_t id;           // Counts the instances of one target.
  uint32_t name_offset;  // From the start of the table.
  int32_t threads;       // 0 for a host function.
  uint32_t shared_bytes;
  uint32_t params_bytes;
  int32_t resident_blocks;  // How many of its blocks one CU holds; at least 1.
};

enum class LaunchOrder {
  after_previous,
  // The kernel may start while the previous one drains, and itself waits before it reads that one's results.
  // Only sm_90 and later do so; elsewhere this is after_previous.
  overlap_previous,
};

// A tensor as the Tensor Memory Accelerator sees it. Dimensions are listed innermost first.
struct TensorMapShape {
  const void* data;
  int element_bytes;  // 1, 2, or 4 for float32.
  int rank;
  uint64_t extents[5];
  uint64_t stride_bytes[5];  // The first is unused.
  uint32_t box[5];
  int swizzle_bytes;      // 0, 32, 64 or 128.
  int fetch_bytes = 128;  // 128 or 256: what a miss in the L2 cache fetches.

  bool operator==(const TensorMapShape& other) const {
    bool same = data == other.data && element_bytes == other.element_bytes && rank == other.rank &&
                swizzle_bytes == other.swizzle_bytes && fetch_bytes == other.fetch_bytes;
    for (int i = 0; same && i < rank; ++i)
      same = extents[i] == other.extents[i] && stride_bytes[i] == other.stride_bytes[i] &&
             box[i] == other.box[i];
    return same;
  }
};

class Context;
struct Request;

// Puts work on the caller's stream.
class Launcher {
 public:
  Launcher(const Request& request, Context& context, void* stream, void* workspace)
      : request_(request), context_(context), stream_(stream), workspace_(workspace) {}

  // Skips an empty grid, and declines one past the device's limits.
  template <class Params>
  Status launch(const Instance& instance, Grid grid, const Params& params,
                LaunchOrder order = LaunchOrder::after_previous) {
    return launch_bytes(instance, grid, &params, sizeof(Params), order);
  }

  // Runs an instance that is a host function, on the call's arguments. All of a call's host functions get the
  // same workspace.
  Status call(const Instance& instance);

  // At least workspace_size() bytes, 256-byte aligned.
  void* workspace() const { return workspace_; }
  void* stream() const { return stream_; }
  Status zero(void* memory, size_t bytes);
  // Fills a 128-byte, 64-byte aligned tensor map. Reads past the extents give zeros.
  Status encode(void* map, const TensorMapShape& shape);

 private:
  Status launch_bytes(const Instance& instance, Grid grid, const void* params, size_t bytes,
                      LaunchOrder order);

  const Request& request_;
  Context& context_;
  void* stream_;
  void* workspace_;
};

}  // namespace km::host
