#include "arguments.h"
#include "axpy_host.h"

namespace km::host::axpy {

Status describe(const Args& args, const Device&, Call& call) {
  if (args.n == 0) return Status::nothing_to_do();
  KM_TRY(check_pointer("x", args.x, sizeof(float)));
  KM_TRY(check_pointer("b", args.b, sizeof(float)));
  call.n = args.n;
  return check_pointer("y", args.y, sizeof(float));
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args&, const Device&, const Plan& plan, Launcher& launcher) {
  return launcher.call(*plan.axpy);
}

}  // namespace km::host::axpy
