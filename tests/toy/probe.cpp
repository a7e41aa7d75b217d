#include "probe_host.h"

namespace km::host::probe {

Status describe(const Args&, const Device&, Call&) { return Status::ok(); }

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  return launcher.launch(*plan.probe, Grid{2}, args.out);
}

}  // namespace km::host::probe
