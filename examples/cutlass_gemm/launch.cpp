#include "arguments.h"
#include "cutlass_gemm_host.h"

namespace km::host::cutlass_gemm {

Status describe(const Args& args, const Device&, Call& call) {
  if (args.m == 0 || args.n == 0) return Status::nothing_to_do();
  KM_TRY(check_pointer("a", args.a, 2));
  KM_TRY(check_pointer("b", args.b, 2));
  KM_TRY(check_pointer("c", args.c, 4));
  if (args.a_strides[1] != 1 || args.b_strides[1] != 1 || args.c_strides[1] != 1) {
    return Status::invalid("rows must be contiguous");
  }
  call.m = args.m;
  call.n = args.n;
  call.k = args.k;
  return Status::ok();
}

// The runtime adds what the chosen instance asks for.
size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args&, const Device&, const Plan& plan, Launcher& launcher) {
  return launcher.call(*plan.cutlass_gemm);
}

}  // namespace km::host::cutlass_gemm
