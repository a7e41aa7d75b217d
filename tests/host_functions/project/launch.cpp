#include "negate_host.h"

namespace km::host::negate {

Status describe(const Args& args, const Device&, Call& call) {
  call.n = args.n;
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 100; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  KM_TRY(launcher.launch(*plan.negate_clear, {args.n}, args.y));
  return launcher.call(*plan.negate);
}

}  // namespace km::host::negate
