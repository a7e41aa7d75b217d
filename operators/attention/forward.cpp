#include "fmha_fwd_host.h"
#include "forward/params.h"
#include "overlaps.h"
#include "tensor_maps.h"

namespace km::host::fmha_fwd {
namespace {

using namespace attention;

constexpr int64_t kLongestShortQuery = 16;
constexpr int64_t kMostSplits = 128;
// Keys that give way first in the L2 cache spare it writing back what earlier kernels left there.
// A longer stream runs slower that way than it gains.
constexpr int64_t kMostEvictFirstBytes = 320 << 20;

Status check_paging(const Args& args) {
  if (!args.block_table) {
    return args.seqstart_q && !args.seqstart_k ? Status::invalid("seqstart_q needs seqstart_k")
                                               : Status::ok();
  }
  KM_TRY(check_pointer("block_table", args.block_table, 4));
  if (args.dropout > 0 || args.randval) return Status::invalid("a paged cache cannot be used with dropout");
  KM_TRY(check_range("pages", args.pages, 0, INT32_MAX));
  return check_range("page_size", args.page_size, 1, kUnbounded);
}

// How the split-KV kernel's work is cut up, and the workspace that its parts meet in.
struct Splitting {
  int64_t row_tiles, splits, pitch, partials;

  Splitting(const Args& args, const Device& device, const FmhaFwdSplitkvInstance& instance)
      : row_tiles(tiles_or_slots(args, args.seqlen_q * (args.heads_q / args.heads_k), instance.tile.m)),
        splits(args.num_splits ? args.num_splits : choose(args, device, instance)),
        pitch(round_up(args.hdim_v, 4)),
        partials(splits > 1 ? entries(args) * args.heads_q * args.seqlen_q * splits : 0) {}

  int64_t blocks_per_split(const Args& args) const { return row_tiles * args.heads_k * entries(args); }

  // The fewest splits that nearly fill their last wave of blocks, each split with several tiles.
  // With three stages, one block already draws a CU's share of the bandwidth.
  int64_t choose(const Args& args, const Device& device, const FmhaFwdSplitkvInstance& instance) const {
    const int64_t resident = min(4, max(1, device.lds_bytes_per_cu / max(instance.shared_bytes, 32 << 10)));
    const int64_t at_most = ceil_div(longest_query(args) * (args.heads_q / args.heads_k), instance.tile.m);
    const int64_t slots = device.compute_units * resident;
    const int64_t blocks = max(1, min(blocks_per_split(args), at_most * args.heads_k * args.batch));
    const int64_t most = min(kMostSplits, max(1, longest_key(args) / (4 * instance.tile.n)));
    const int64_t alone = min(most, device.compute_units / blocks);
    if (instance.stages >= 3 && 10 * alone * blocks >= 9 * device.compute_units) return alone;
    int64_t count = min(most, max(1, slots / blocks));
    while (count < most && 5 * count * blocks < 4 * round_up(count * blocks, slots)) ++count;
    return count;
  }
};

template <class Params>
Status encode_keys(const Args& args, Params& params, int tile_rows, int fetch_bytes, Launcher& launcher) {
  KM_TRY(encode_rows(launcher, params.k, params.problem.k,
                     key_shape(args, entries(args), args.hdim_q, fetch_bytes), tile_rows));
  return encode_rows(launcher, params.v, params.problem.v,
                     key_shape(args, entries(args), args.hdim_v, fetch_bytes), tile_rows);
}

Status launch_splits(const Args& args, const FmhaFwdSplitkvInstance& instance, int64_t blocks,
                     const km::fmha_fwd::SplitParams& common, Launcher& launcher) {
  if (instance.pipeline != Pipeline::tma) return launcher.launch(instance, {blocks}, common);
  const double bytes = 2.0 * entries(args) * args.heads_k * args.seqlen_k * (args.hdim_q + args.hdim_v);
  km::fmha_fwd::SplitTmaParams params{common, bytes <= kMostEvictFirstBytes, {}, {}};
  KM_TRY(encode_keys(args, params, instance.tile.n, 256, launcher));
  return launcher.launch(instance, {blocks}, params);
}

Status launch_decode(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  const Splitting splitting(args, device, *plan.fmha_fwd_splitkv);
  float* partial_o = static_cast<float*>(launcher.workspace());
  const km::fmha_fwd::SplitParams params{make_problem<MaskArgument>(args, added_arguments(args)),
                                         KM_TENSOR(args, block_table),
                                         partial_o,
                                         partial_o + splitting.partials * splitting.pitch,
                                         int(splitting.pitch),
                                         int(args.page_size),
                                         int(splitting.splits),
                                         int(splitting.row_tiles)};
  KM_TRY(launch_splits(args, *plan.fmha_fwd_splitkv, splitting.blocks_per_split(args) * splitting.splits,
                       params, launcher));
  if (splitting.splits == 1) return Status::ok();
  return launcher.launch(*plan.fmha_fwd_combine, {entries(args) * args.heads_q * args.seqlen_q}, params,
                         LaunchOrder::overlap_previous);
}

bool takes_tickets(const Args& args, const FmhaFwdInstance& instance) {
  return instance.pipeline == Pipeline::wgmma && (is_masked(args) || args.seqstart_q || args.real_seqlen_k);
}

Status launch_persistent(const Args& args, const Device& device, const FmhaFwdInstance& instance,
                         const km::fmha_fwd::Params& common, Launcher& launcher) {
  km::fmha_fwd::TmaParams params{common, nullptr, {}, {}, {}, {}};
  const Problem& problem = params.problem;
  KM_TRY(encode_rows(launcher, params.q, problem.q, query_shape(args, entries(args), args.hdim_q),
                     instance.tile.m));
  KM_TRY(encode_keys(args, params, instance.tile.n, 128, launcher));
  KM_TRY(encode_bias(launcher, params.bias, args, instance.tile.m));
  if (takes_tickets(args, instance) && blocks(params.order) > device.compute_units) {
    params.tickets = static_cast<u32*>(launcher.workspace());
    KM_TRY(launcher.zero(params.tickets, sizeof(u32)));
  }
  return launcher.launch(instance, {min(blocks(params.order), device.compute_units)}, params);
}

Status launch_prefill(const Args& args, const Device& device, const FmhaFwdInstance& instance,
                      Launcher& launcher) {
  const Problem problem = make_problem<MaskArgument>(args, added_arguments(args));
  const int64_t key_bytes = longest_key(args) * (args.hdim_q + args.hdim_v) * 2 / problem.group;
  KM_TRY(check_tiles(args, args.seqlen_q, instance.tile.m, args.heads_q));
  const TileOrder order = tile_order(tiles_or_slots(args, args.seqlen_q, instance.tile.m),
                                     entries(args) * args.heads_q, is_masked(args), key_bytes);
  const km::fmha_fwd::Params params{problem, order};
  if (instance.pipeline == Pipeline::wgmma)
    return launch_persistent(args, device, instance, params, launcher);
  return launcher.launch(instance, {blocks(order)}, params);
}

// O may replace Q: a row of Q is read before that row of O is written.
Status check_memory(const Args& args, const Region& workspace) {
  Call types{};
  types.dtype = static_cast<Dtype>(args.dtype);
  const ElementBytes bytes = element_bytes(types);
  const Regions<Args> regions{args};
  const Tensor<4> q = KM_TENSOR(args, q), o = KM_TENSOR(args, o);
  const Region outputs[] = {regions.by_query("o", o, bytes.o, args.hdim_v), regions.lse(bytes.lse),
                            regions.randval(), workspace};
  KM_TRY(regions.check(outputs, bytes.bias));
  const auto keys = [&](const char* name, const Tensor<4>& tensor, int element_bytes,
                        int64_t cols) -> Region {
    if (!args.block_table) return regions.by_key(name, tensor, element_bytes, cols);
    return {name,
            tensor.data,
            element_bytes,
            {max(1, args.pages), args.heads_k, args.page_size, cols},
            tensor.strides};
  };
  const Region queries = regions.by_query("q", q, bytes.q, args.hdim_q);
  const bool replaces_q = same_view(q, o) && bytes.q == bytes.o && !queries.may_overlap_itself();
  const int64_t table_width = args.block_table ? args.seqlen_k / args.page_size : 0;
  const Region inputs[] = {
      queries,
      keys("k", KM_TENSOR(args, k), bytes.k, args.hdim_q),
      keys("v", KM_TENSOR(args, v), bytes.v, args.hdim_v),
      {"block_table", args.block_table, 4, {args.batch, table_width}, args.block_table_strides}};
  for (const Region& output : outputs) {
    for (const Region& input : inputs) {
      if (!(replaces_q && &output == outputs && &input == inputs)) KM_TRY(check_apart(output, input));
    }
  }
  return Status::ok();
}

}  // namespace

[[gnu::flatten]] Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_sizes(args));
  KM_TRY(check_range("num_splits", args.num_splits, 0, kMostSplits));
  if (entries(args) == 0 || args.seqlen_q == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_inputs(args, bytes));
  KM_TRY(check_pointer("lse", args.lse, bytes.lse, false));
  KM_TRY(check_paging(args));

  describe_common(args, call);
  call.lse = args.lse != nullptr;
  call.paged = args.block_table != nullptr;
  call.split = call.paged | (args.num_splits > 1) | (call.seqlen_q <= kLongestShortQuery);
  call.batch_heads = max(1, args.batch) * (call.split ? args.heads_k : args.heads_q);
  call.positive_scale = args.scale >= 0x1p-60f && args.scale <= 0x1p60f;
  KM_TRY(check_range("seqlen_q times heads_q", call.split * args.seqlen_q * args.heads_q, 0, INT32_MAX));

  Alignment alignment;
  alignment.add(KM_TENSOR(args, q), bytes.q, args.hdim_q);
  alignment.add(KM_TENSOR(args, k), bytes.k, args.hdim_q);
  alignment.add(KM_TENSOR(args, o), bytes.o, args.hdim_v);
  if (args.v_strides[3] != 1 && args.v_strides[2] == 1) {
    call.v_layout = VLayout::col;
    const bool ends_anywhere = args.seqstart_q || args.real_seqlen_k || call.paged;
    alignment.add(KM_TENSOR(args, v), bytes.v, ends_anywhere ? 1 : args.seqlen_k, 2);
  } else {
    alignment.add(KM_TENSOR(args, v), bytes.v, args.hdim_v);
  }
  call.alignment = alignment.fact();
  call.mappable = alignment.mappable();
  call.near_rows = alignment.near_rows();
  return Status::ok();
}

size_t workspace_size(const Args& args, const Device& device, const Plan& plan) {
  if (plan.fmha_fwd) return takes_tickets(args, *plan.fmha_fwd) ? sizeof(u32) : 0;
  const Splitting splitting(args, device, *plan.fmha_fwd_splitkv);
  return splitting.partials * (splitting.pitch + 2) * sizeof(float);
}

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  KM_TRY(check_memory(args, {"the workspace", launcher.workspace(), workspace_size(args, device, plan)}));
  return plan.fmha_fwd ? launch_prefill(args, device, *plan.fmha_fwd, launcher)
                       : launch_decode(args, device, plan, launcher);
}

}  // namespace km::host::fmha_fwd
