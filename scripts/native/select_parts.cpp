// Less and more than an operator's _select function, in its shape, to show what each part costs.
// Compile it with the operator's generated entry file included, and OPERATOR defined as its name.
#define KM_JOIN(a, b) a##b
#define KM_NAME(prefix, name) KM_JOIN(prefix, name)

namespace km::host {

extern "C" KM_API km_status KM_NAME(describe_only_, OPERATOR)(const op::Args* args, const km_stream_config*,
                                                              km_selection*) {
  static op::Call call;
  return op::describe(*args, {128, 64, 65536}, call).code();
}

// What a call does before it launches, when KERNELMILL_TRACE is set.
extern "C" KM_API km_status KM_NAME(traced_, OPERATOR)(const op::Args* args, const km_stream_config* config,
                                                       km_selection*) {
  return answer(kSignature, args, [&](Request& request) {
    KM_TRY(prepare_call(request, config));
    trace(request);
    return Status::ok();
  });
}

}  // namespace km::host
