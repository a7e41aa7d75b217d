#include "fill_host.h"
#include "params.h"

namespace km::host::fill {

Status describe(const Args&, const Device&, Call&) { return Status::ok(); }

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const km_fill_args& args, const Device&, const Plan& plan, Launcher& launcher) {
  const FillRowInstance& instance = *plan.fill_row;
  const hooked::Params<AddedArguments> params{static_cast<float*>(args.out), args.order == KM_FILL_ORDER_DOWN,
                                              added_arguments(args)};
  return launcher.launch(instance, Grid{}, params);
}

}  // namespace km::host::fill
