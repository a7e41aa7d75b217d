#include "call.h"

#include <inttypes.h>
#include <string.h>

namespace km::host {
namespace {

constexpr uintptr_t kWorkspaceAlignment = 256;

// Operators see null for each kernel outside the route.
void clear_other_kernels(Request& request) {
  uint32_t in_route = 0;
  for (uint32_t kernel : *request.route) in_route |= 1u << kernel;
  for (uint32_t kernel = 0; kernel < request.signature.kernels.size; ++kernel) {
    if (!(in_route >> kernel & 1)) request.plan[kernel] = nullptr;
  }
}

size_t workspace_needed(Request& request) {
  if (!request.has_work) return 0;
  clear_other_kernels(request);
  const size_t own = request.signature.workspace_size(request.args, request.device(), request.plan);
  const size_t functions = request.signature.has_host_functions ? host_functions_workspace(request) : 0;
  if (functions == 0) return own;
  request.functions_offset = own + -own % kWorkspaceAlignment;
  return request.functions_offset + functions;
}

Status check_workspace(const km_stream_config& config, size_t needed) {
  if (needed == 0) return Status::ok();
  const size_t given = config.workspace ? config.workspace_size : 0;
  if (given < needed) {
    return Status::failure(KM_SHORT_WORKSPACE, "the call needs a workspace of %zu bytes, but has %zu", needed,
                           given);
  }
  if (reinterpret_cast<uintptr_t>(config.workspace) % kWorkspaceAlignment == 0) return Status::ok();
  return Status::invalid("the workspace must be aligned to %zu bytes", kWorkspaceAlignment);
}

Status run(Request& request, const km_stream_config* given_config) {
  KM_TRY(request.signature.prepare(request, given_config));
  const km_stream_config& config = *request.config;
  Context& context = *request.context;
  request.workspace_offered = config.workspace && config.workspace_size;
  if (tracing && request.has_work) trace(request);
  KM_TRY(context.require_runnable());
  KM_TRY(check_workspace(config, workspace_needed(request)));
  // All code is loaded first, so that a bad pack cannot leave a result half written.
  for (uint32_t i = 0; request.has_work && i < request.route->size; ++i) {
    void* function;
    KM_TRY(context.function(*request.plan[(*request.route)[i]], function));
  }
  Launcher launcher(request, context, config.stream, config.workspace);
  if (config.repeats) return launch_timed(request, launcher);
  if (!request.has_work) return Status::ok();
  return request.signature.launch(request.args, request.device(), request.plan, launcher);
}

}  // namespace

Status outside_domain(const char* name, int64_t value, const char* domain) {
  return Status::invalid("%s is %" PRId64 ", but must be %s", name, value, domain);
}

Status widen_args(const Signature& signature, const void* earlier, void* current) {
  KM_TRY(check_not_null("args", earlier));
  const size_t given = *static_cast<const size_t*>(earlier);
  for (size_t bytes : signature.earlier_args_bytes) {
    if (given != bytes) continue;
    memset(current, 0, signature.args_bytes);
    memcpy(current, earlier, bytes);
    *static_cast<size_t*>(current) = signature.args_bytes;
    return Status::ok();
  }
  return check_struct_size("args", given, signature.args_bytes);
}

km_status call_operator(const Signature& signature, const void* args, const km_stream_config* config) {
  return answer(signature, args, [&](Request& request) { return run(request, config); });
}

km_status call_workspace_size(const Signature& signature, const void* args, const km_stream_config* config,
                              size_t* bytes) {
  return answer(signature, args, [&](Request& request) {
    KM_TRY(check_not_null("bytes", bytes));
    KM_TRY(signature.prepare(request, config));
    *bytes = workspace_needed(request);
    return Status::ok();
  });
}

km_status call_candidates(const Signature& signature, const void* args, const km_stream_config* config,
                          const char** names, size_t capacity, size_t* count) {
  return answer(signature, args, [&](Request& request) {
    KM_TRY(check_not_null("count", count));
    if (capacity) KM_TRY(check_not_null("names", names));
    KM_TRY(describe(signature, request, config));
    *count = request.has_work ? list_serving(request, names, capacity) : 0;
    return Status::ok();
  });
}

km_status call_describe(const Signature& signature, const void* args, const km_stream_config* config,
                        const char** json) {
  static thread_local char kept[Text::kCapacity];
  return answer(signature, args, [&](Request& request) {
    KM_TRY(check_not_null("json", json));
    KM_TRY(describe(signature, request, config));
    const Status chosen = choose(request);
    if (chosen.code() != KM_NO_INSTANCE) KM_TRY(chosen);
    Text line;
    write_json(request, line);
    if (line.full())
      return Status::invalid("the call takes more than %zu characters to describe", line.size());
    *json = strcpy(kept, line.c_str());
    return Status::ok();
  });
}

}  // namespace km::host
