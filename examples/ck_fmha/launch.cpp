#include "arguments.h"
#include "ck_fmha_bwd_host.h"

namespace km::host::ck_fmha_bwd {

Status describe(const Args& args, const Device&, Call& call) {
  call.seqlen_q = args.seqlen_q;
  call.seqlen_k = args.seqlen_k;
  call.hdim_q = args.hdim_q;
  call.hdim_v = args.hdim_v;
  for (call.hdim = 32; call.hdim < max(args.hdim_q, args.hdim_v);) call.hdim *= 2;
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args&, const Device&, const Plan& plan, Launcher& launcher) {
  KM_TRY(launcher.call(*plan.ck_fmha_bwd_dot_do_o));
  KM_TRY(launcher.call(*plan.ck_fmha_bwd_dq_dk_dv));
  return launcher.call(*plan.ck_fmha_bwd_convert_dq);
}

}  // namespace km::host::ck_fmha_bwd
