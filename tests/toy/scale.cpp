#include "scale_host.h"
#include "toy_params.h"

namespace km::host::scale {
namespace {

Grid grid_for(const Args& args, const Instance& instance) {
  return {(args.n - 1) / instance.threads + 1, args.m};
}

}  // namespace

Status describe(const Args& args, const Device&, Call& call) {
  if (args.m == 0 || args.n == 0) return Status::nothing_to_do();
  if (!args.x || !args.y) return Status::invalid("%s is null", args.x ? "y" : "x");
  if (args.x_strides[1] != 1 || args.y_strides[1] != 1) return Status::invalid("rows must be contiguous");
  call.shifted = args.shift != 0;
  call.staged = args.staged;
  call.m = args.m;
  call.n = args.n;
  return Status::ok();
}

size_t workspace_size(const Args& args, const Device&, const Plan& plan) {
  return plan.scale_stage ? args.m * args.n * sizeof(float) : 0;
}

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  toy::ScaleParams params{args.x,      args.y,    args.n, args.x_strides[0], args.y_strides[0],
                          args.factor, args.shift};
  if (plan.scale_stage) {
    const toy::ScaleParams stage{args.x, launcher.workspace(), args.n, args.x_strides[0], args.n, 1, 0};
    KM_TRY(launcher.launch(*plan.scale_stage, grid_for(args, *plan.scale_stage), stage));
    params.x = stage.y;
    params.x_stride = stage.y_stride;
  }
  const LaunchOrder order = plan.scale_stage ? LaunchOrder::overlap_previous : LaunchOrder::after_previous;
  return launcher.launch(*plan.scale, grid_for(args, *plan.scale), params, order);
}

}  // namespace km::host::scale
