// The host code that the forward and the backward share. Their arguments have the same names.
#pragma once

#include "arguments.h"
#include "common/params.h"

namespace km::host::attention {

using km::attention::kUnbounded;
using km::attention::Problem;
using km::attention::TileOrder;

// In group mode these two are the caller's word. They steer the choice of instances, and never a result.
template <class Args>
int64_t longest_query(const Args& args) {
  return args.seqstart_q && args.max_seqlen_q ? min(args.max_seqlen_q, args.seqlen_q) : args.seqlen_q;
}

template <class Args>
int64_t longest_key(const Args& args) {
  return args.seqstart_q && args.max_seqlen_k ? min(args.max_seqlen_k, args.seqlen_k) : args.seqlen_k;
}

// The tensors' extent along the batch dimension.
template <class Args>
int64_t entries(const Args& args) {
  return args.seqstart_q ? 1 : args.batch;
}

// The tiles of `rows` rows in one batch entry; in group mode, the slots of common/work.h.
template <class Args>
int64_t tiles_or_slots(const Args& args, int64_t total, int64_t rows) {
  return args.seqstart_q ? total / rows + args.batch + 2 : ceil_div(total, rows);
}

// How far a query sees to each side of its diagonal.
template <class Args>
int64_t left_of(const Args& args) {
  return !args.mask || args.window_left < 0 ? kUnbounded : min(args.window_left, kUnbounded);
}

template <class Args>
int64_t right_of(const Args& args) {
  return !args.mask || args.window_right < 0 ? kUnbounded : min(args.window_right, kUnbounded);
}

template <class Args>
bool is_masked(const Args& args) {
  return args.mask || args.chunk || args.cache_leftpad;
}

// Gathers the alignment fact. Kernels move eight elements at a time, which the fact counts as 16 bytes.
class Alignment {
 public:
  // `along` is the dimension that must be contiguous, and `extent` its length.
  void add(const Tensor<4>& tensor, int element_bytes, int64_t extent, int along = 3) {
    bits_ |= reinterpret_cast<uintptr_t>(tensor.data) >> __builtin_ctz(element_bytes);
    bits_ |= extent;
    gaps_ |= tensor.strides[along] ^ 1;
    strides_ |= tensor.strides[0] | tensor.strides[1] | tensor.strides[5 - along];
    near_rows_ &= tensor.strides[5 - along] >= extent && tensor.strides[5 - along] < 1 << 22;
  }

  int64_t fact() const { return 2 * common_power_of_two(bits_ | strides_ | (gaps_ != 0), 8); }
  // Whether tensor maps can hold the strides: none is negative or huge.
  bool mappable() const { return strides_ >> 36 == 0; }
  // Whether a tile's rows can be found by the 32-bit offsets of AMD's buffers, which also bound them.
  bool near_rows() const { return near_rows_; }

 private:
  uint64_t bits_ = 0, gaps_ = 0, strides_ = 0;
  bool near_rows_ = true;
};

template <class Args>
Status check_sizes(const Args& args) {
  KM_TRY(check_range("batch", args.batch, 0, INT32_MAX));
  KM_TRY(check_range("heads_q", args.heads_q, 1, INT32_MAX));
  KM_TRY(check_range("batch times heads_q", args.batch * args.heads_q, 0, INT32_MAX));
  KM_TRY(check_range("heads_k", args.heads_k, 1, args.heads_q));
  if (uint32_t(args.heads_q) % uint32_t(args.heads_k)) {
    return Status::invalid("heads_q is %d, which is no multiple of heads_k, %d", int(args.heads_q),
                           int(args.heads_k));
  }
  KM_TRY(check_range("seqlen_q", args.seqlen_q, 0, kUnbounded));
  KM_TRY(check_range("seqlen_k", args.seqlen_k, 0, kUnbounded));
  KM_TRY(check_range("max_seqlen_q", args.max_seqlen_q, 0, INT64_MAX));
  KM_TRY(check_range("max_seqlen_k", args.max_seqlen_k, 0, INT64_MAX));
  KM_TRY(check_range("hdim_q", args.hdim_q, 1, 256));
  KM_TRY(check_range("hdim_v", args.hdim_v, 1, 256));
  KM_TRY(check_range("chunk", args.chunk, 0, INT64_MAX));
  KM_TRY(check_range("window_left", args.window_left, -1, INT64_MAX));
  return check_range("window_right", args.window_right, -1, INT64_MAX);
}

template <class Args, class ElementBytes>
Status check_inputs(const Args& args, const ElementBytes& bytes) {
  if (!(args.dropout >= 0 && args.dropout < 1)) {
    return Status::invalid("dropout is %g; it must be from 0 to below 1", args.dropout);
  }
  if (!__builtin_isfinite(args.scale)) return Status::invalid("scale is %g; it must be finite", args.scale);
  if (args.softcap != 0 && !(args.softcap >= 0x1p-60f && args.softcap <= 0x1p60f))
    return Status::invalid("softcap is %g; it must be 0 for none, or from 2^-60 to 2^60", args.softcap);
  if (!!args.bias + !!args.alibi_slopes == 2) return Status::invalid("give bias or alibi_slopes, not both");
  if (args.seqstart_k && !args.seqstart_q) return Status::invalid("seqstart_k needs seqstart_q");
  const bool has_queries = entries(args) && args.seqlen_q, has_keys = entries(args) && args.seqlen_k;
  KM_TRY(check_pointer("q", args.q, bytes.q, has_queries));
  KM_TRY(check_pointer("k", args.k, bytes.k, has_keys));
  KM_TRY(check_pointer("v", args.v, bytes.v, has_keys));
  KM_TRY(check_pointer("o", args.o, bytes.o, has_queries));
  KM_TRY(check_pointer("bias", args.bias, args.bias_fp32 ? 4 : bytes.bias, false));
  KM_TRY(check_pointer("sinks", args.sinks, 4, false));
  KM_TRY(check_pointer("cache_leftpad", args.cache_leftpad, 4, false));
  KM_TRY(check_pointer("alibi_slopes", args.alibi_slopes, 4, false));
  KM_TRY(check_pointer("seqstart_q", args.seqstart_q, 4, false));
  KM_TRY(check_pointer("seqstart_k", args.seqstart_k, 4, false));
  KM_TRY(check_pointer("real_seqlen_k", args.real_seqlen_k, 4, false));
  KM_TRY(check_pointer("device_seed", args.device_seed, 8, false));
  return check_pointer("device_offset", args.device_offset, 8, false);
}

template <class Args, class Call>
void describe_common(const Args& args, Call& call) {
  using Mode = decltype(call.mode);
  using Bias = decltype(call.bias);
  using Dropout = decltype(call.dropout);
  call.mode = args.seqstart_q ? Mode::group : Mode::batch;
  call.mask = is_masked(args);
  call.softcap = args.softcap != 0;
  // Tables, because a mispredicted branch costs as much as the whole search for an instance.
  static constexpr Bias kBias[] = {Bias::none, Bias::elementwise, Bias::alibi};
  static constexpr Dropout kDropout[] = {Dropout::none, Dropout::on, Dropout::stored, Dropout::stored};
  call.bias = kBias[!!args.bias + 2 * !!args.alibi_slopes];
  call.dropout = kDropout[(args.dropout > 0) + 2 * !!args.randval];
  call.seqlen_q = longest_query(args);
  call.seqlen_k = longest_key(args);
  call.hdim_q = args.hdim_q;
  call.hdim_v = args.hdim_v;
  Alignment bias;
  bias.add(KM_TENSOR(args, bias), 2, 0);
  call.mappable_bias = !args.bias_fp32 && bias.fact() == 16 && bias.mappable();
  call.ragged_k = args.real_seqlen_k != nullptr;
}

// Queries before the first key have negative positions, down to -kUnbounded, so the origin lies whole chunks
// before that.
inline km::attention::Chunks chunks_of(int64_t length) {
  if (length == 0) return {{INT32_MAX, 0, 0}, 2 * kUnbounded};
  return {km::attention::Divisor::of(length), u32((kUnbounded / length + 1) * length)};
}

template <class MaskArgument, class Args, class Added>
Problem make_problem(const Args& args, const Added& added) {
  const auto mask = static_cast<MaskArgument>(args.mask);
  // The real rate is a multiple of 1/256, and the scale must be that rate's to keep the mean.
  const u32 largest_kept = 255 * (1 - args.dropout);
  Problem problem;  // every field is set below, and zeroing it first would take twice as long
  problem.q = KM_TENSOR(args, q);
  problem.k = KM_TENSOR(args, k);
  problem.v = KM_TENSOR(args, v);
  problem.o = KM_TENSOR(args, o);
  problem.bias = KM_TENSOR(args, bias);
  problem.randval = KM_TENSOR(args, randval);
  problem.lse = KM_TENSOR(args, lse);
  problem.alibi_slopes = KM_TENSOR(args, alibi_slopes);
  problem.sinks = KM_TENSOR(args, sinks);
  problem.leftpad_k = static_cast<const int*>(args.cache_leftpad);
  problem.seqstart_q = static_cast<const int*>(args.seqstart_q);
  problem.seqstart_k = static_cast<const int*>(args.seqstart_k);
  problem.real_seqlen_k = static_cast<const int*>(args.real_seqlen_k);
  problem.dropout = {args.seed,
                     args.offset,
                     static_cast<const u64*>(args.device_seed),
                     static_cast<const u64*>(args.device_offset),
                     largest_kept,
                     256.f / (largest_kept + 1)};
  problem.batch = args.batch;
  problem.heads_q = args.heads_q;
  problem.heads_k = args.heads_k;
  problem.group = problem.heads_q / problem.heads_k;
  problem.seqlen_q = args.seqlen_q;
  problem.seqlen_k = args.seqlen_k;
  problem.hdim_q = args.hdim_q;
  problem.hdim_v = args.hdim_v;
  problem.window_left = left_of(args);
  problem.window_right = right_of(args);
  problem.top_left = mask == MaskArgument::top_left;
  problem.chunks = chunks_of(min(args.chunk, kUnbounded));
  problem.bias_fp32 = args.bias && args.bias_fp32;
  problem.scale = args.scale;
  problem.softcap = args.softcap;
  static_assert(sizeof(added) <= sizeof(problem.added_arguments),
                "a variant's arguments take 128 bytes at most");
  __builtin_memcpy(problem.added_arguments, &added, sizeof(added));
  return problem;
}

// Under a mask tiles differ in length, so as many heads go together as keep `streamed_bytes` each in cache.
inline TileOrder tile_order(int64_t tiles, int64_t heads, bool masked, int64_t streamed_bytes,
                            int64_t least_together = 1) {
  constexpr int64_t kCacheBytes = 16 << 20;
  if (heads == 0) return {};
  const int64_t together = masked ? min(heads, max(least_together, kCacheBytes / max(1, streamed_bytes))) : 1;
  return {int(tiles), int(heads), int(ceil_div(heads, ceil_div(heads, together)))};
}

// Kernels count tiles in 32 bits.
template <class Args>
Status check_tiles(const Args& args, int64_t total, int64_t rows, int64_t heads) {
  return check_range("the number of tiles", tiles_or_slots(args, total, rows) * entries(args) * heads, 0,
                     INT32_MAX);
}

inline int64_t blocks(const TileOrder& order) { return int64_t(order.tiles) * order.heads; }

}  // namespace km::host::attention
