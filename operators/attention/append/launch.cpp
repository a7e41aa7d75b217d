#include "append/params.h"
#include "arguments.h"
#include "fmha_fwd_appendkv_host.h"
#include "overlap.h"

namespace km::host::fmha_fwd_appendkv {
namespace {

using km::attention::Divisor;
using km::fmha_fwd_appendkv::Params;
using km::fmha_fwd_appendkv::Vectors;

constexpr int64_t kVector = 8;
constexpr int64_t kLargest = 1 << 29;  // Sums of three such counts fit an int.

int64_t queries(const Args& args) { return args.q ? args.seqlen_q : 0; }
int64_t query_heads(const Args& args) { return args.q ? args.heads_q : 1; }

Status check_sizes(const Args& args) {
  KM_TRY(check_range("batch", args.batch, 0, INT32_MAX));
  KM_TRY(check_range("hdim_q", args.hdim_q, 1, 256));
  KM_TRY(check_range("hdim_v", args.hdim_v, 1, 256));
  KM_TRY(check_range("heads_k", args.heads_k, 1, kLargest / 256));
  KM_TRY(check_range("heads_q", query_heads(args), 1, kLargest / 256));
  KM_TRY(
      check_range("seqlen_new", args.seqlen_new, 0, kLargest / args.heads_k / max(args.hdim_q, args.hdim_v)));
  KM_TRY(check_range("seqlen_q", queries(args), 0, kLargest / query_heads(args) / args.hdim_q));
  KM_TRY(check_range("cache_entries", args.cache_entries, 0, INT32_MAX));
  KM_TRY(check_range("cache_rows", args.cache_rows, 0, kLargest));
  if (args.block_table)
    KM_TRY(check_range("table_width", args.table_width, 0, kLargest / max(1, args.cache_rows)));
  KM_TRY(check_range("rotary_dim", args.rotary_dim, 0, args.hdim_q));
  if (args.rotary_dim % 2) return Status::invalid("rotary_dim is %d; it must be even", int(args.rotary_dim));
  return check_range("rotary_rows", args.rotary_rows, args.rotary_dim > 0, INT32_MAX);
}

Status check_pointers(const Args& args, const ElementBytes& bytes) {
  const bool appends = args.seqlen_new > 0;
  KM_TRY(check_pointer("k", args.k, bytes.k, appends));
  KM_TRY(check_pointer("v", args.v, bytes.v, appends));
  KM_TRY(check_pointer("k_cache", args.k_cache, bytes.cache, appends));
  KM_TRY(check_pointer("v_cache", args.v_cache, bytes.cache, appends));
  KM_TRY(check_pointer("q", args.q, bytes.q, args.rotated_q));
  KM_TRY(check_pointer("rotated_q", args.rotated_q, bytes.q, args.q));
  KM_TRY(check_pointer("rotary_cos", args.rotary_cos, bytes.rotary, args.rotary_dim > 0));
  KM_TRY(check_pointer("rotary_sin", args.rotary_sin, bytes.rotary, args.rotary_dim > 0));
  KM_TRY(check_pointer("cache_seqlens", args.cache_seqlens, 4));
  KM_TRY(check_pointer("new_seqlens", args.new_seqlens, 4, false));
  KM_TRY(check_pointer("cache_batch_idx", args.cache_batch_idx, 4, false));
  KM_TRY(check_pointer("block_table", args.block_table, 4, false));
  KM_TRY(check_pointer("k_scale", args.k_scale, 4, false));
  KM_TRY(check_pointer("v_scale", args.v_scale, 4, false));
  if (args.block_table && args.cache_batch_idx)
    return Status::invalid("give block_table or cache_batch_idx, not both");
  if (args.block_table || args.cache_batch_idx) return Status::ok();
  return check_range("cache_entries", args.cache_entries, args.batch, INT32_MAX);
}

template <int Rank>
bool has_vectors(const Tensor<Rank>& tensor, int element_bytes, int64_t width) {
  int64_t bits = reinterpret_cast<uintptr_t>(tensor.data) / element_bytes | width;
  for (int i = 0; i < Rank - 1; ++i) bits |= tensor.strides[i];
  return !tensor.data || width == 0 || (tensor.strides[Rank - 1] == 1 && bits % kVector == 0);
}

// Threads read their neighbours' elements and lengths, so nothing can be done in place.
Status check_overlap(const Args& args, const ElementBytes& bytes) {
  const int64_t batch = args.batch, heads = args.heads_k, entries = args.cache_entries,
                rows = args.cache_rows;
  const int64_t of_q[] = {batch, query_heads(args), queries(args), args.hdim_q};
  const int64_t of_rotary[] = {args.rotary_rows, args.rotary_dim / 2};
  return check_no_overlap(
      {Region("k_cache", args.k_cache, bytes.cache, {entries, heads, rows, args.hdim_q},
              args.k_cache_strides),
       Region("v_cache", args.v_cache, bytes.cache, {entries, heads, rows, args.hdim_v},
              args.v_cache_strides),
       Region("rotated_q", args.rotated_q, bytes.q, of_q, args.rotated_q_strides),
       Region("new_seqlens", args.new_seqlens, 4 * batch)},
      {Region("k", args.k, bytes.k, {batch, heads, args.seqlen_new, args.hdim_q}, args.k_strides),
       Region("v", args.v, bytes.v, {batch, heads, args.seqlen_new, args.hdim_v}, args.v_strides),
       Region("q", args.q, bytes.q, of_q, args.q_strides),
       Region("rotary_cos", args.rotary_cos, bytes.rotary, of_rotary, args.rotary_cos_strides),
       Region("rotary_sin", args.rotary_sin, bytes.rotary, of_rotary, args.rotary_sin_strides),
       Region("k_scale", args.k_scale, 4, {heads}, args.k_scale_strides),
       Region("v_scale", args.v_scale, 4, {heads}, args.v_scale_strides),
       Region("block_table", args.block_table, 4, {batch, args.table_width}, args.block_table_strides),
       Region("cache_batch_idx", args.cache_batch_idx, 4 * batch),
       Region("cache_seqlens", args.cache_seqlens, 4 * batch)});
}

}  // namespace

Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_sizes(args));
  if (args.batch == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_pointers(args, bytes));
  const bool aligned = has_vectors(KM_TENSOR(args, q), bytes.q, args.hdim_q) &&
                       has_vectors(KM_TENSOR(args, rotated_q), bytes.q, args.hdim_q) &&
                       has_vectors(KM_TENSOR(args, k), bytes.k, args.hdim_q) &&
                       has_vectors(KM_TENSOR(args, v), bytes.v, args.hdim_v) &&
                       has_vectors(KM_TENSOR(args, k_cache), bytes.cache, args.hdim_q) &&
                       has_vectors(KM_TENSOR(args, v_cache), bytes.cache, args.hdim_v) &&
                       has_vectors(KM_TENSOR(args, rotary_cos), bytes.rotary, args.rotary_dim / 2) &&
                       has_vectors(KM_TENSOR(args, rotary_sin), bytes.rotary, args.rotary_dim / 2);
  call.alignment = aligned ? kVector : 1;
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  KM_TRY(check_overlap(args, element_bytes(Call{static_cast<Dtype>(args.dtype)})));
  const auto& instance = *plan.fmha_fwd_appendkv;
  const auto vectors = [&](int64_t heads, int64_t rows, int64_t width) {
    const int in_row = width / instance.vector;
    return Vectors{Divisor::of(in_row), Divisor::of(heads), int(heads * rows * in_row)};
  };
  Params params;
  params.q = KM_TENSOR(args, q);
  params.k = KM_TENSOR(args, k);
  params.v = KM_TENSOR(args, v);
  params.rotated_q = KM_TENSOR(args, rotated_q);
  params.k_cache = KM_TENSOR(args, k_cache);
  params.v_cache = KM_TENSOR(args, v_cache);
  params.block_table = KM_TENSOR(args, block_table);
  params.rotary_cos = KM_TENSOR(args, rotary_cos);
  params.rotary_sin = KM_TENSOR(args, rotary_sin);
  params.k_scale = KM_TENSOR(args, k_scale);
  params.v_scale = KM_TENSOR(args, v_scale);
  params.cache_seqlens = static_cast<const int*>(args.cache_seqlens);
  params.cache_batch_idx = static_cast<const int*>(args.cache_batch_idx);
  params.new_seqlens = static_cast<int*>(args.new_seqlens);
  params.of_q = vectors(query_heads(args), queries(args), args.hdim_q);
  params.of_k = vectors(args.heads_k, args.seqlen_new, args.hdim_q);
  params.of_v = vectors(args.heads_k, args.seqlen_new, args.hdim_v);
  // With nothing to move, a sequence's length is still written.
  const int64_t threads = max(1, params.of_q.total + params.of_k.total + params.of_v.total);
  const int64_t blocks_per_sequence = ceil_div(threads, instance.threads);
  params.blocks_per_sequence = Divisor::of(blocks_per_sequence);
  params.seqlen_new = args.seqlen_new;
  params.cache_entries = args.cache_entries;
  params.cache_rows = Divisor::of(args.cache_rows);
  params.capacity = (args.block_table ? args.table_width : 1) * args.cache_rows;
  params.rotary_rows = args.rotary_rows;
  params.rotary_dim = args.rotary_dim;
  params.rotary_interleaved = args.rotary_interleaved;
  params.causal = args.causal;
  return launcher.launch(instance, {args.batch * blocks_per_sequence}, params);
}

}  // namespace km::host::fmha_fwd_appendkv
