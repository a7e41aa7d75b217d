#include "decoding/host.h"
#include "fmha_fwd_host.h"
#include "forward/params.h"
#include "host/overlaps.h"
#include "host/tensor_maps.h"

namespace km::host::fmha_fwd {
namespace {

using namespace attention;

constexpr int64_t kLongestShortQuery = 16;
constexpr int kLeastBoxRows = 16;

bool has_fp8_cache(const Args& args) {
  const auto dtype = static_cast<Dtype>(args.dtype);
  return dtype == Dtype::fp16_fp8 || dtype == Dtype::bf16_fp8;
}

Status check_scales(const Args& args) {
  if (!has_fp8_cache(args))
    return args.k_scale || args.v_scale ? Status::invalid("k_scale and v_scale are for k and v in fp8")
                                        : Status::ok();
  if (args.dropout > 0 || args.randval) return Status::invalid("an fp8 cache cannot be used with dropout");
  KM_TRY(check_pointer("k_scale", args.k_scale, 4, false));
  return check_pointer("v_scale", args.v_scale, 4, false);
}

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

// A C program from before `pages` leaves it 0.
int64_t pages_of(const Args& args) { return args.pages ? args.pages : INT32_MAX; }

Problem problem_of(const Args& args) { return make_problem<MaskArgument>(args, added_arguments(args)); }

km::fmha_fwd::Paging paging_of(const Args& args) {
  return {KM_TENSOR(args, block_table), Divisor::of(args.page_size), u32(pages_of(args) - 1)};
}

// The most rows of a tile that always lie in one page.
int box_rows(const Args& args, int tile_rows) {
  if (!args.block_table || args.seqlen_k <= args.page_size) return tile_rows;
  int rows = tile_rows;
  while (tile_rows % rows || args.page_size % rows) rows -= kLeastBoxRows;
  return rows;
}

Shape cache_shape(const Args& args, int64_t cols) {
  return args.block_table ? Shape{pages_of(args), args.heads_k, args.page_size, cols, true}
                          : key_shape(args, entries(args), cols);
}

Status encode_keys(const Args& args, const Problem& problem, km::fmha_fwd::KeyMaps& maps, int tile_rows,
                   int fetch_bytes, Launcher& launcher) {
  maps.box_rows = box_rows(args, tile_rows);
  const auto encode = [&](km::attention::RowMaps& rows, const Tensor<4>& tensor, int64_t cols) {
    Shape shape = cache_shape(args, cols);
    shape.fetch_bytes = fetch_bytes;
    return encode_rows(launcher, rows, tensor, shape, maps.box_rows);
  };
  KM_TRY(encode(maps.k, problem.k, args.hdim_q));
  return encode(maps.v, problem.v, args.hdim_v);
}

Status launch_tall(const Args& args, const SplitKernel& kernel, const km::fmha_fwd::SplitParams& params,
                   int64_t blocks, Launcher& launcher) {
  km::fmha_fwd::TallTmaParams mapped{params, {}};
  KM_TRY(encode_keys(args, params.problem, mapped.keys, kernel.keys_per_tma_load, fetch_bytes(args, kernel),
                     launcher));
  return launcher.launch(kernel.instance, {blocks}, mapped);
}

Status launch_decoding(const Args& args, const SplitKernel& kernel, const km::fmha_fwd::SplitParams& params,
                       int64_t blocks, Launcher& launcher) {
  km::fmha_fwd::DecodingTmaParams mapped{params, {}, {}};
  const auto encode = [&](TensorMap& map, const Tensor<4>& tensor, int64_t cols) {
    Shape shape = cache_shape(args, cols);
    shape.element_bytes = kernel.key_bytes;
    shape.slab_bytes = kernel.slab_bytes;
    shape.fetch_bytes = fetch_bytes(args, kernel);
    return encode_map(launcher, map, tensor, shape, shape.rows, kernel.keys_per_tma_load);
  };
  KM_TRY(encode(mapped.k, params.problem.k, args.hdim_q));
  KM_TRY(encode(mapped.v, params.problem.v, args.hdim_v));
  return launcher.launch(kernel.instance, {blocks}, mapped);
}

SplitKernel split_kernel(const Args& args, const Plan& plan) {
  const int bytes = has_fp8_cache(args) ? 1 : 2;
  if (const auto* tall = plan.fmha_fwd_tall) {
    const int keys_per_load = tall->pipeline == Pipeline::wgmma ? tall->tile.n : 0;
    return {*tall, tall->tile.m, tall->tile.n, tall->stages, keys_per_load, bytes, 128};
  }
  const auto& own = *plan.fmha_fwd_splitkv;
  const int keys_per_load = own.pipeline == Pipeline::tma ? own.tile.n / own.warps : 0;
  const int slab_bytes = min(128, own.hdim * bytes);
  return {own, own.tile.m, own.tile.n, own.stages, keys_per_load, bytes, slab_bytes};
}

Status launch_splits(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  const SplitKernel kernel = split_kernel(args, plan);
  const Splitting splitting(args, device, kernel);
  const km::fmha_fwd::SplitParams params{problem_of(args),         paging_of(args),
                                         KM_TENSOR(args, k_scale), KM_TENSOR(args, v_scale),
                                         splitting.sharing(args),  splitting.partials(launcher.workspace())};
  if (kernel.keys_per_tma_load) {
    KM_TRY((plan.fmha_fwd_tall ? launch_tall : launch_decoding)(args, kernel, params, splitting.blocks(),
                                                                launcher));
  } else {
    KM_TRY(launcher.launch(kernel.instance, {splitting.blocks()}, params));
  }
  return splitting.cuts() ? splitting.combine(*plan.fmha_fwd_combine, device, params, launcher)
                          : Status::ok();
}

// Which kernel suits a call with more rows than decoding's tile holds.
void describe_preference(const Args& args, const Device& device, Call& call) {
  // Against the prefill kernel. The first is measured; the second is a cautious guess from instruction
  // counts.
  constexpr double kWgmmaTallCost = 1.15, kPortableTallCost = 3;
  call.prefers = Prefers::none;
  call.slow_splits_pay = true;
  const bool has_cache = call.split || args.real_seqlen_k || args.seqlen_k > args.seqlen_q;
  if (!has_cache || call.seqlen_q * group_of(args) <= kMostShortRows) return;
  if (call.dropout != Dropout::none || args.seqlen_q * args.heads_q > INT32_MAX) return;
  if (call.seqlen_q <= kLongestShortQuery || args.num_splits > 1 || has_fp8_cache(args)) {
    call.prefers = Prefers::tall;
  } else if (!args.num_splits && splitting_pays(args, device, kWgmmaTallCost)) {
    call.prefers = Prefers::tall;
    call.slow_splits_pay = splitting_pays(args, device, kPortableTallCost);
  } else if (call.paged) {
    call.prefers = Prefers::prefill;
  }
}

bool takes_tickets(const Args& args, const FmhaFwdInstance& instance) {
  return instance.pipeline == Pipeline::wgmma && (is_masked(args) || args.seqstart_q || args.real_seqlen_k);
}

// Tiles that come longest first are as even when dealt back and forth, which spares the zeroing of a ticket.
// Over more rounds that is no gain, and tickets also make up for slow CUs.
bool deals_evenly(const Args& args, const Device& device, const TileOrder& order) {
  constexpr int64_t kMostRounds = 8;
  const bool longest_first = order.heads_together == order.heads &&
                             !(args.seqstart_q || args.real_seqlen_k || args.cache_leftpad || args.chunk);
  return blocks(order) <= device.compute_units * (longest_first && right_of(args) == 0 ? kMostRounds : 1);
}

Status launch_persistent(const Args& args, const Device& device, const FmhaFwdInstance& instance,
                         const TileOrder& order, Launcher& launcher) {
  km::fmha_fwd::TmaParams params;  // not zeroed: it is mostly maps, and the kernel reads only those encoded
  const Problem& problem = params.problem = problem_of(args);
  params.order = order;
  params.paging = paging_of(args);
  params.tickets = nullptr;
  KM_TRY(encode_rows(launcher, params.q, problem.q, query_shape(args, entries(args), args.hdim_q),
                     instance.tile.m));
  KM_TRY(encode_keys(args, problem, params.keys, instance.tile.n, 128, launcher));
  KM_TRY(encode_bias(launcher, params.bias, args, args.bias_strides[2] ? instance.tile.m : 1));
  if (takes_tickets(args, instance) && !deals_evenly(args, device, params.order)) {
    params.tickets = static_cast<u32*>(launcher.workspace());
    KM_TRY(launcher.zero(params.tickets, sizeof(u32)));
  }
  return launcher.launch(instance, {min(blocks(params.order), device.compute_units)}, params);
}

Status launch_prefill(const Args& args, const Device& device, const FmhaFwdInstance& instance,
                      Launcher& launcher) {
  const int64_t key_bytes = longest_key(args) * (args.hdim_q + args.hdim_v) * 2 / group_of(args);
  KM_TRY(check_tiles(args, args.seqlen_q, instance.tile.m, args.heads_q));
  const TileOrder order = tile_order(tiles_or_slots(args, args.seqlen_q, instance.tile.m),
                                     entries(args) * args.heads_q, is_masked(args), key_bytes);
  if (instance.pipeline == Pipeline::wgmma) return launch_persistent(args, device, instance, order, launcher);
  return launcher.launch(instance, {blocks(order)},
                         km::fmha_fwd::Params{problem_of(args), order, paging_of(args)});
}

// Of an fp8 cache, whose alignment fact promises only 8.
bool rows_start_on_16_bytes(const Args& args) {
  uint64_t bits = reinterpret_cast<uintptr_t>(args.k) | reinterpret_cast<uintptr_t>(args.v);
  for (int i = 0; i < 3; ++i) bits |= args.k_strides[i] | args.v_strides[i];
  return bits % 16 == 0;
}

// O may replace Q: a row of Q is read before that row of O is written.
[[gnu::flatten]] Status check_memory(const Args& args, void* workspace, size_t workspace_bytes) {
  Call types{};
  types.dtype = static_cast<Dtype>(args.dtype);
  const ElementBytes bytes = element_bytes(types);
  const Regions<Args> regions{args};
  const Tensor<4> q = KM_TENSOR(args, q), o = KM_TENSOR(args, o);
  const Region outputs[] = {regions.by_query("o", o, bytes.o, args.hdim_v),
                            regions.lse(bytes.lse),
                            regions.randval(),
                            {"the workspace", workspace, workspace_bytes}};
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
  KM_TRY(check_input(outputs, queries, replaces_q));
  KM_TRY(check_input(outputs, keys("k", KM_TENSOR(args, k), bytes.k, args.hdim_q)));
  KM_TRY(check_input(outputs, keys("v", KM_TENSOR(args, v), bytes.v, args.hdim_v)));
  KM_TRY(check_input(outputs, {"k_scale", args.k_scale, 4, {args.heads_k}, args.k_scale_strides}));
  KM_TRY(check_input(outputs, {"v_scale", args.v_scale, 4, {args.heads_k}, args.v_scale_strides}));
  const int64_t table_width = args.block_table ? args.seqlen_k / args.page_size : 0;
  return check_input(
      outputs, {"block_table", args.block_table, 4, {args.batch, table_width}, args.block_table_strides});
}

}  // namespace

[[gnu::flatten]] Status describe(const Args& args, const Device& device, Call& call) {
  KM_TRY(check_sizes(args));
  KM_TRY(check_range("num_splits", args.num_splits, 0, kMostSplits));
  if (entries(args) == 0 || args.seqlen_q == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_inputs(args, bytes));
  KM_TRY(check_pointer("lse", args.lse, bytes.lse, false));
  KM_TRY(check_paging(args));
  KM_TRY(check_scales(args));

  describe_common(args, call);
  call.lse = args.lse != nullptr;
  call.paged = args.block_table != nullptr;
  call.split =
      call.paged | has_fp8_cache(args) | (args.num_splits > 1) | (call.seqlen_q <= kLongestShortQuery);
  describe_preference(args, device, call);
  call.boxed_pages = !call.paged || args.page_size % kLeastBoxRows == 0 || args.seqlen_k <= args.page_size;
  const bool packs_heads = call.split && call.prefers != Prefers::prefill;
  call.batch_heads = max(1, args.batch) * (packs_heads ? args.heads_k : args.heads_q);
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
  call.mappable = alignment.mappable() && (!has_fp8_cache(args) || rows_start_on_16_bytes(args));
  call.near_rows = alignment.near_rows();
  return Status::ok();
}

size_t workspace_size(const Args& args, const Device& device, const Plan& plan) {
  if (plan.fmha_fwd) return takes_tickets(args, *plan.fmha_fwd) ? sizeof(u32) : 0;
  return Splitting(args, device, split_kernel(args, plan)).workspace_size();
}

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  KM_TRY(check_memory(args, launcher.workspace(), workspace_size(args, device, plan)));
  return plan.fmha_fwd ? launch_prefill(args, device, *plan.fmha_fwd, launcher)
                       : launch_splits(args, device, plan, launcher);
}

}  // namespace km::host::fmha_fwd
