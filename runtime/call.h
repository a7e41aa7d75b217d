// The bodies of the C functions that every operator has.
//
// The way from arguments to instances is inline, and takes the signature as a parameter. An operator's
// generated code passes a constant, which turns the loops and indirect calls into straight code.
#pragma once

#include "checks.h"
#include "dispatch.h"

namespace km::host {

inline constexpr km_stream_config kDefaultConfig{sizeof(km_stream_config)};

// Checks the arguments, and works out the call's target, traits and facts.
inline Status describe(const Signature& signature, Request& request, const km_stream_config* config) {
  request.config = config = config ? config : &kDefaultConfig;
  KM_TRY(check_struct_size("config", config->struct_size, sizeof *config));
  KM_TRY(Context::find(config->target, config->stream, request.context));
  request.table = &signature.tables[request.context->info().target - 1];
  const Status status = signature.describe(request.args, request.context->device(), request.demand);
  request.has_work = status.has_work();
  return status;
}

inline Status choose(Request& request) {
  if (!request.has_work) return Status::ok();
  if (request.config->instance_count) return dispatch_forced(request);
  return dispatch(request) ? Status::ok() : explain_miss(request);
}

// A program may stop at a miss in whichever function it calls first, so all of them trace misses.
inline Status prepare(const Signature& signature, Request& request, const km_stream_config* config) {
  KM_TRY(describe(signature, request, config));
  const Status status = choose(request);
  if (status.code() == KM_NO_INSTANCE && tracing && !request.config->instance_count) trace(request);
  return status;
}

// Fills `current` from the struct of an earlier header. The members that it lacks are zero, which means off.
Status widen_args(const Signature& signature, const void* earlier, void* current);

// Apart from answer(), so that the usual call does not pay for a stack frame of variable size.
template <class Body>
[[gnu::noinline]] Status with_earlier_args(const Signature& signature, const void* args, Body body) {
  void* current = __builtin_alloca(signature.args_bytes);
  KM_TRY(widen_args(signature, args, current));
  Request request(signature, current);
  return body(request);
}

// Runs `body` on a fresh request, and puts the operator's name before any message.
template <class Body>
km_status answer(const Signature& signature, const void* args, Body body) {
  Request request(signature, args);
  const bool is_current = args && *static_cast<const size_t*>(args) == signature.args_bytes;
  const Status status = is_current ? body(request) : with_earlier_args(signature, args, body);
  if (!status.failed()) return KM_SUCCESS;
  return Status::failure(status.code(), "%s: %s", signature.name, Status::last_message()).code();
}

inline km_status call_select(const Signature& signature, const void* args, const km_stream_config* config,
                             km_selection* selection) {
  return answer(signature, args, [&](Request& request) {
    KM_TRY(check_not_null("selection", selection));
    selection->count = 0;
    KM_TRY(prepare(signature, request, config));
    selection->target = request.context->info().target;
    if (!request.has_work) return Status::ok();
    for (uint32_t kernel : *request.route)
      selection->instances[selection->count++] = table::name_of(*request.plan[kernel]);
    return Status::ok();
  });
}

km_status call_operator(const Signature&, const void* args, const km_stream_config*);
km_status call_workspace_size(const Signature&, const void* args, const km_stream_config*, size_t* bytes);
km_status call_candidates(const Signature&, const void* args, const km_stream_config*, const char** names,
                          size_t capacity, size_t* count);
km_status call_describe(const Signature&, const void* args, const km_stream_config*, const char** json);

}  // namespace km::host
