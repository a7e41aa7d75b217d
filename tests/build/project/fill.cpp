#include "fill_host.h"

namespace km::host::fill {

Status describe(const Args&, const Device&, Call& call) {
  call.value = 1;
  call.twice = false;
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  KM_TRY(launcher.launch(*plan.clear, Grid{}, args.out));
  return launcher.launch(*plan.fill, Grid{}, args.out);
}

}  // namespace km::host::fill
