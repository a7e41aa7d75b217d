#include "backward/params.h"
#include "fmha_bwd_host.h"
#include "problem.h"
#include "tensor_maps.h"

namespace km::host::fmha_bwd {
namespace {

using namespace attention;
using km::fmha_bwd::Params;

constexpr int64_t kMostSplits = 32;

// dQ's sums, once for each split, the ticket counter of persistent blocks, and then D.
struct Workspace {
  int64_t rows, pitch, key_tiles, splits;

  Workspace(const Args& args, const Device& device, const FmhaBwdDqDkDvInstance& instance)
      : rows(entries(args) * args.heads_q * args.seqlen_q),
        pitch(instance.hdim),
        key_tiles(ceil_div(longest_key(args), instance.tile.n)),
        splits(1) {
    if (!args.deterministic) return;
    const int64_t slots = device.compute_units * max(1, instance.blocks_per_cu);
    splits = max(1, min(min(kMostSplits, key_tiles), slots / (args.batch * args.heads_k)));
  }

  int64_t sums() const { return splits * rows * pitch; }
  int64_t zeroed() const { return sums() + 4; }
};

template <class RowInstance>
Status launch_rows(const Args& args, const RowInstance& instance, Params params, Launcher& launcher) {
  const int64_t rows = instance.block_size * 32 / instance.hdim;
  params.order = tile_order(ceil_div(longest_query(args), rows), args.batch * args.heads_q, false, 0);
  return launcher.launch(instance, {blocks(params.order)}, params);
}

Status launch_persistent(const Args& args, const Device& device, const FmhaBwdDqDkDvInstance& instance,
                         const Workspace& workspace, const Params& common, Launcher& launcher) {
  KM_TRY(check_range("the number of key tiles", blocks(common.order), 0, INT32_MAX));
  u32* tickets = static_cast<u32*>(launcher.workspace()) + workspace.sums();
  km::fmha_bwd::TmaParams params{common, tickets, {}, {}, {}, {}, {}};
  const auto by_query = [&](int64_t cols) { return query_shape(args, entries(args), cols); };
  const auto by_key = [&](int64_t cols) { return key_shape(args, entries(args), cols); };
  KM_TRY(encode_rows(launcher, params.q_maps, params.problem.q, by_query(args.hdim_q), instance.tile.m));
  KM_TRY(encode_rows(launcher, params.k_maps, params.problem.k, by_key(args.hdim_q), instance.tile.n));
  KM_TRY(encode_rows(launcher, params.v_maps, params.problem.v, by_key(args.hdim_v), instance.tile.n));
  KM_TRY(encode_rows(launcher, params.d_o_maps, params.d_o, by_query(args.hdim_v), instance.tile.m));
  const Shape sums = query_shape(args, workspace.splits * entries(args), args.hdim_q);
  KM_TRY(encode_rows(launcher, params.dq_sums_maps, params.dq_sums, sums, 16, sizeof(float)));
  return launcher.launch(instance, {min(blocks(params.order), device.compute_units)}, params);
}

Status launch_main(const Args& args, const Device& device, const FmhaBwdDqDkDvInstance& instance,
                   const Workspace& workspace, Params params, Launcher& launcher) {
  const int64_t query_bytes =
      longest_query(args) * (args.hdim_q * 6 + args.hdim_v * 2) * params.problem.group;
  params.order = tile_order(args.deterministic ? workspace.splits : workspace.key_tiles,
                            args.batch * args.heads_k, args.mask, query_bytes);
  if (instance.pipeline == Pipeline::wgmma)
    return launch_persistent(args, device, instance, workspace, params, launcher);
  return launcher.launch(instance, {blocks(params.order)}, params);
}

}  // namespace

[[gnu::flatten]] Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_sizes(args));
  if (args.batch == 0 || args.seqlen_q + args.seqlen_k == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_inputs(args, bytes));
  KM_TRY(check_pointer("lse", args.lse, bytes.lse, args.seqlen_q > 0));
  KM_TRY(check_pointer("d_o", args.d_o, bytes.d_o, args.seqlen_q > 0));
  KM_TRY(check_pointer("dq", args.dq, bytes.dq, args.seqlen_q > 0));
  KM_TRY(check_pointer("dk", args.dk, bytes.dk, args.seqlen_k > 0));
  KM_TRY(check_pointer("dv", args.dv, bytes.dv, args.seqlen_k > 0));
  KM_TRY(check_pointer("dbias", args.dbias, bytes.dbias, false));
  if (args.seqstart_q && !args.seqstart_k) return Status::invalid("seqstart_q needs seqstart_k");
  if (args.dbias && !args.bias) return Status::invalid("dbias needs an elementwise bias");

  describe_common(args, call);
  call.batch_heads = args.batch * args.heads_q;
  call.bias_grad = args.dbias != nullptr;
  call.deterministic = args.deterministic;
  Alignment alignment;
  alignment.add(KM_TENSOR(args, q), bytes.q, args.hdim_q);
  alignment.add(KM_TENSOR(args, k), bytes.k, args.hdim_q);
  alignment.add(KM_TENSOR(args, v), bytes.v, args.hdim_v);
  alignment.add(KM_TENSOR(args, o), bytes.o, args.hdim_v);
  alignment.add(KM_TENSOR(args, d_o), bytes.d_o, args.hdim_v);
  alignment.add(KM_TENSOR(args, dq), bytes.dq, args.hdim_q);
  alignment.add(KM_TENSOR(args, dk), bytes.dk, args.hdim_q);
  alignment.add(KM_TENSOR(args, dv), bytes.dv, args.hdim_v);
  call.alignment = alignment.fact();
  call.mappable = alignment.mappable();
  return Status::ok();
}

size_t workspace_size(const Args& args, const Device& device, const Plan& plan) {
  const Workspace workspace(args, device, *plan.fmha_bwd_dq_dk_dv);
  return (workspace.zeroed() + workspace.rows) * sizeof(float);
}

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  const Workspace workspace(args, device, *plan.fmha_bwd_dq_dk_dv);
  float* sums = static_cast<float*>(launcher.workspace());
  const int64_t head_rows = args.seqlen_q, entry_rows = args.heads_q * head_rows, pitch = workspace.pitch;
  const Params params{make_problem<MaskArgument>(args),
                      KM_TENSOR(args, d_o),
                      KM_TENSOR(args, dq),
                      KM_TENSOR(args, dk),
                      KM_TENSOR(args, dv),
                      KM_TENSOR(args, dbias),
                      {sums + workspace.zeroed(), {entry_rows, head_rows, 1}},
                      {sums, {entry_rows * pitch, head_rows * pitch, pitch, 1}},
                      workspace.rows * pitch,
                      int(workspace.splits),
                      args.deterministic != 0,
                      {}};
  if (workspace.rows > 0) KM_TRY(launcher.zero(sums, workspace.zeroed() * sizeof(float)));
  KM_TRY(launch_rows(args, *plan.fmha_bwd_dot_do_o, params, launcher));
  KM_TRY(launch_main(args, device, *plan.fmha_bwd_dq_dk_dv, workspace, params, launcher));
  return launch_rows(args, *plan.fmha_bwd_convert_dq, params, launcher);
}

}  // namespace km::host::fmha_bwd
