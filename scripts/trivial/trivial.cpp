#include "trivial_host.h"

namespace km::host::trivial {

Status describe(const Args& args, const Device&, Call& call) {
  call.a = args.a;
  call.b = args.b;
  call.c = args.c;
  call.d = args.d;
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args&, const Device&, const Plan& plan, Launcher& launcher) {
  return launcher.launch(*plan.trivial, Grid{}, 0);
}

}  // namespace km::host::trivial
