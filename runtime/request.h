// One call on its way from arguments to instances.
#pragma once

#include "context.h"
#include "signature.h"
#include "text.h"

namespace km::host {

using Route = List<uint32_t>;

struct Request {
  Request(const Signature& signature, const void* args) : signature(signature), args(args) {}

  const Signature& signature;
  const void* args;
  const km_stream_config* config;
  Context* context;
  const table::Operator* table;
  bool has_work;
  Demand demand;
  const Route* route = nullptr;    // Null until instances have been chosen.
  const Instance* plan[kMaxEach];  // By kernel; only the route's kernels are filled in.
  size_t functions_offset = 0;     // Where the host functions' share of the workspace starts.
  bool workspace_offered = true;

  Device device() const {
    Device device = context->device();
    device.workspace_offered = workspace_offered;
    return device;
  }

  uint32_t open_routes() const { return demand.unfit ? 0 : table->open_routes[demand.key]; }
  bool fits(uint32_t trait) const { return !(demand.unfit >> trait & 1); }

  // The position of the value that the call demands of a trait.
  uint32_t digit(uint32_t trait) const {
    uint32_t key = demand.key;
    for (uint32_t later = trait + 1; later < signature.traits.size; ++later)
      key /= signature.traits[later].values.size;
    return key % signature.traits[trait].values.size;
  }
};

// serving.cpp: the slow ways, which look at every instance.
Status dispatch_forced(Request& request);
size_t list_serving(const Request& request, const char** names, size_t capacity);
Status explain_miss(const Request& request);

// host_function.cpp
const char* refusal(const Request& request, const Instance& instance);  // Null if it takes the call.
size_t host_functions_workspace(const Request& request);

// trace.cpp
extern bool tracing;
void trace(const Request& request);
void write_json(const Request& request, Text& line);

// timing.cpp
Status launch_timed(const Request& request, Launcher& launcher);

}  // namespace km::host
