// One call on its way from arguments to instances.
#pragma once

#include "context.h"
#include "signature.h"
#include "text.h"

namespace km::host {

struct Request {
  Request(const Signature& signature, const void* args) : signature(signature), args(args) {}

  const Signature& signature;
  const void* args;
  const km_stream_config* config;
  Context* context;
  const table::Operator* table;
  bool has_work;
  Demand demand;
  const table::Span<uint32_t>* route = nullptr;  // Null until instances have been chosen.
  const Instance* plan[kMaxEach];                // By kernel; only the route's kernels are filled in.

  uint32_t open_routes() const { return demand.fits ? table->open_routes[demand.key] : 0; }
};

// serving.cpp: the slow ways, which look at every instance.
Status dispatch_forced(Request& request);
size_t list_serving(const Request& request, const char** names, size_t capacity);
Status explain_miss(const Request& request);

// trace.cpp
extern bool tracing;
void trace(const Request& request);
void write_json(const Request& request, Text& line);

// timing.cpp
Status launch_timed(const Request& request, Launcher& launcher);

}  // namespace km::host
