#include "backward/workspace.h"
#include "fmha_bwd_host.h"
#include "host/tensor_maps.h"

namespace km::host::fmha_bwd {
namespace {

using namespace attention;
using km::fmha_bwd::Params;

constexpr int64_t kWavesTogether = 3;

template <class RowInstance>
Status launch_rows(const Args& args, const RowInstance& instance, Params params, Launcher& launcher) {
  const int64_t tiles = row_tiles(args, instance), heads = entries(args) * args.heads_q;
  KM_TRY(check_range("the number of tiles", tiles * heads, 0, INT32_MAX));
  params.order = tile_order(tiles, heads, false, 0);
  return launcher.launch(instance, {blocks(params.order)}, params);
}

Status launch_persistent(const Args& args, const Device& device, const FmhaBwdDqDkDvInstance& instance,
                         const Workspace& workspace, const Params& common, Launcher& launcher) {
  u32* base = static_cast<u32*>(launcher.workspace());
  km::fmha_bwd::TmaParams params{common,
                                 base + workspace.tickets,
                                 args.deterministic ? base + workspace.progress : nullptr,
                                 {},
                                 {},
                                 {},
                                 {},
                                 {}};
  const auto by_query = [&](int64_t cols) { return query_shape(args, entries(args), cols); };
  const auto by_key = [&](int64_t cols) { return key_shape(args, entries(args), cols); };
  KM_TRY(encode_rows(launcher, params.q_maps, params.problem.q, by_query(args.hdim_q), instance.tile.m));
  KM_TRY(encode_rows(launcher, params.k_maps, params.problem.k, by_key(args.hdim_q), instance.tile.n));
  KM_TRY(encode_rows(launcher, params.v_maps, params.problem.v, by_key(args.hdim_v), instance.tile.n));
  KM_TRY(encode_rows(launcher, params.d_o_maps, params.d_o, by_query(args.hdim_v), instance.tile.m));
  KM_TRY(encode_bias(launcher, params.bias_maps, args, instance.tile.m));
  return launcher.launch(instance, {min(blocks(params.order), device.compute_units)}, params);
}

Status launch_main(const Args& args, const Device& device, const FmhaBwdDqDkDvInstance& instance,
                   const Workspace& workspace, Params params, Launcher& launcher) {
  const int64_t query_bytes =
      longest_query(args) * (args.hdim_q * 6 + args.hdim_v * 2) * params.problem.group / params.parts;
  const int64_t heads = args.heads_k * params.parts;
  KM_TRY(check_tiles(args, args.seqlen_k, instance.tile.n, heads));
  const int64_t tiles =
      workspace.has_rounds ? workspace.splits : tiles_or_slots(args, args.seqlen_k, instance.tile.n);
  // Splits belong to a sequence, so in group mode the two of common/sequence.h count too.
  const int64_t copies = workspace.has_rounds && args.seqstart_q ? args.batch + 2 : entries(args);
  // The last heads' longest tiles must start early enough for their short ones to fill the GPU meanwhile.
  const int64_t together = ceil_div(kWavesTogether * device.compute_units, max(1, tiles));
  params.order = tile_order(tiles, copies * heads, is_masked(args), query_bytes, together);
  if (instance.pipeline == Pipeline::wgmma)
    return launch_persistent(args, device, instance, workspace, params, launcher);
  return launcher.launch(instance, {blocks(params.order)}, params);
}

Params make_params(const Args& args, const Workspace& workspace, float* base) {
  const auto sums = [&](int64_t at, int64_t heads, int64_t rows) -> Tensor<4> {
    return {base + at, {heads * rows * workspace.pitch, rows * workspace.pitch, workspace.pitch, 1}};
  };
  const auto by_row = [&](int64_t at) -> Tensor<3> {
    return {base + at, {args.heads_q * args.seqlen_q, args.seqlen_q, 1}};
  };
  Params params{};
  params.problem = make_problem<MaskArgument>(args, added_arguments(args));
  params.d_o = KM_TENSOR(args, d_o);
  params.dq = KM_TENSOR(args, dq);
  params.dk = KM_TENSOR(args, dk);
  params.dv = KM_TENSOR(args, dv);
  params.dbias = KM_TENSOR(args, dbias);
  params.dsinks = KM_TENSOR(args, dsinks);
  params.d = by_row(workspace.d);
  params.masses = by_row(workspace.masses);
  params.summaries = reinterpret_cast<km::fmha_bwd::HeadSummary*>(base + workspace.summaries);
  params.sink_terms = base + workspace.sink_terms;
  params.sink_terms_per_head = workspace.sink_terms_per_head;
  params.dq_sums = sums(0, args.heads_q, workspace.dq_rows);
  params.dq_in_fragments = workspace.in_fragments;
  params.split_stride = workspace.dk_sums / workspace.splits;
  params.splits = workspace.splits;
  params.parts = workspace.parts;
  if (workspace.key_rows) {
    params.dk_sums = sums(workspace.dk_sums, args.heads_k, args.seqlen_k);
    params.dv_sums = sums(workspace.dv_sums, args.heads_k, args.seqlen_k);
    params.part_stride = args.deterministic ? workspace.key_rows * workspace.pitch : 0;
  }
  params.has_rounds = workspace.has_rounds;
  return params;
}

Status check_memory(const Args& args, const Region& workspace) {
  Call types{};
  types.dtype = static_cast<Dtype>(args.dtype);
  const ElementBytes bytes = element_bytes(types);
  const Regions<Args> regions{args};
  const Tensor<4> gradients[] = {KM_TENSOR(args, dq), KM_TENSOR(args, dk), KM_TENSOR(args, dv)};
  const Region outputs[] = {
      regions.by_query("dq", gradients[0], bytes.dq, args.hdim_q),
      regions.by_key("dk", gradients[1], bytes.dk, args.hdim_q),
      regions.by_key("dv", gradients[2], bytes.dv, args.hdim_v),
      regions.by_query("dbias", KM_TENSOR(args, dbias), args.bias_fp32 ? 4 : bytes.dbias, args.seqlen_k),
      {"dsinks", args.dsinks, 4, {args.heads_q}, args.dsinks_strides},
      regions.randval(),
      workspace};
  KM_TRY(regions.check(outputs, bytes.bias));
  const Tensor<4> matrices[] = {KM_TENSOR(args, q), KM_TENSOR(args, o), KM_TENSOR(args, d_o),
                                KM_TENSOR(args, k), KM_TENSOR(args, v)};
  const Region inputs[] = {regions.by_query("q", matrices[0], bytes.q, args.hdim_q),
                           regions.by_query("o", matrices[1], bytes.o, args.hdim_v),
                           regions.by_query("d_o", matrices[2], bytes.d_o, args.hdim_v),
                           regions.by_key("k", matrices[3], bytes.k, args.hdim_q),
                           regions.by_key("v", matrices[4], bytes.v, args.hdim_v),
                           regions.lse(bytes.lse)};
  for (size_t i = 0; i < sizeof(outputs) / sizeof(Region); ++i) {
    for (size_t j = 0; j < sizeof(inputs) / sizeof(Region); ++j) {
      const bool replaces = i < 3 && j < 5 && same_view(gradients[i], matrices[j]);
      if (!replaces) KM_TRY(check_apart(outputs[i], inputs[j]));
    }
  }
  return Status::ok();
}

}  // namespace

[[gnu::flatten]] Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_sizes(args));
  const bool has_queries = entries(args) && args.seqlen_q, has_keys = entries(args) && args.seqlen_k;
  if (!has_queries && !has_keys && !args.dsinks) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_inputs(args, bytes));
  KM_TRY(check_pointer("lse", args.lse, bytes.lse, has_queries));
  KM_TRY(check_pointer("d_o", args.d_o, bytes.d_o, has_queries));
  KM_TRY(check_pointer("dq", args.dq, bytes.dq, has_queries));
  KM_TRY(check_pointer("dk", args.dk, bytes.dk, has_keys));
  KM_TRY(check_pointer("dv", args.dv, bytes.dv, has_keys));
  KM_TRY(check_pointer("dbias", args.dbias, args.bias_fp32 ? 4 : bytes.dbias, false));
  KM_TRY(check_pointer("dsinks", args.dsinks, 4, false));
  if (args.dsinks && !args.sinks) return Status::invalid("dsinks needs sinks");
  if (args.seqstart_q && !args.seqstart_k) return Status::invalid("seqstart_q needs seqstart_k");
  if (args.dbias && !args.bias) return Status::invalid("dbias needs an elementwise bias");

  describe_common(args, call);
  call.batch_heads = max(1, args.batch) * args.heads_q;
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
  call.near_rows = alignment.near_rows();
  return Status::ok();
}

size_t workspace_size(const Args& args, const Device& device, const Plan& plan) {
  return Workspace(args, device, plan).end * sizeof(float);
}

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  const Workspace workspace(args, device, plan);
  KM_TRY(check_memory(args, {"the workspace", launcher.workspace(), workspace.end * sizeof(float)}));
  if (entries(args) == 0) {
    for (int64_t head = 0; head < args.heads_q; ++head)
      KM_TRY(launcher.zero(static_cast<float*>(args.dsinks) + head * args.dsinks_strides[0], sizeof(float)));
    return Status::ok();
  }
  Params params = make_params(args, workspace, static_cast<float*>(launcher.workspace()));
  KM_TRY(launcher.zero(launcher.workspace(), workspace.d * sizeof(float)));
  KM_TRY(launch_rows(args, *plan.fmha_bwd_dot_do_o, params, launcher));
  KM_TRY(launch_main(args, device, *plan.fmha_bwd_dq_dk_dv, workspace, params, launcher));
  params.adds_huge_rows = true;
  if (in_place(args)) {
    KM_TRY(launch_rows(args, *plan.fmha_bwd_convert_dq, params, launcher));
    params.adds_huge_rows = false;
  }
  params.converts = true;
  return launch_rows(args, *plan.fmha_bwd_convert_dq, params, launcher);
}

}  // namespace km::host::fmha_bwd
