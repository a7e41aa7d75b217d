#include "twice_host.h"
#include "twice_params.h"

namespace km::host::twice {

Status describe(const Args& args, const Device&, Call& call) {
  call.n = args.n;
  return args.m == 0 ? Status::nothing_to_do() : Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  const ::twice::Params params{static_cast<float*>(const_cast<void*>(args.x)), static_cast<float*>(args.y),
                               args.n, args.x_strides[0], args.y_strides[0]};
  return launcher.launch(*plan.twice, {args.m}, params);
}

}  // namespace km::host::twice
