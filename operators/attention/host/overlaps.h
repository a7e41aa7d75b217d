// The memory that an attention call covers, for the check that its outputs overlap nothing.
#pragma once

#include "host/problem.h"
#include "overlap.h"

namespace km::host::attention {

// Whether two tensors have every element that both index at the same address.
inline bool same_view(const Tensor<4>& a, const Tensor<4>& b) {
  bool same = a.data && a.data == b.data;
  for (int i = 0; i < 4; ++i) same &= a.strides[i] == b.strides[i];
  return same;
}

template <class Args>
struct Regions {
  const Args& args;

  Region by_query(const char* name, const Tensor<4>& tensor, int bytes, int64_t cols) const {
    return {name, tensor.data, bytes, {entries(args), args.heads_q, args.seqlen_q, cols}, tensor.strides};
  }

  Region by_key(const char* name, const Tensor<4>& tensor, int bytes, int64_t cols) const {
    return {name, tensor.data, bytes, {entries(args), args.heads_k, args.seqlen_k, cols}, tensor.strides};
  }

  Region lse(int bytes) const {
    return {"lse", args.lse, bytes, {entries(args), args.heads_q, args.seqlen_q}, args.lse_strides};
  }

  Region randval() const { return by_query("randval", KM_TENSOR(args, randval), 1, args.seqlen_k); }

  // Checks the outputs against each other and against the inputs that the forward and the backward share,
  // other than Q, K and V.
  template <int Count>
  Status check(const Region (&outputs)[Count], int bias_bytes) const {
    const uint64_t ints = 4 * args.batch;
    return check_no_overlap(
        outputs,
        {by_query("bias", KM_TENSOR(args, bias), args.bias_fp32 ? 4 : bias_bytes, args.seqlen_k),
         {"alibi_slopes", args.alibi_slopes, 4, {args.batch, args.heads_q}, args.alibi_slopes_strides},
         {"sinks", args.sinks, 4, {args.heads_q}, args.sinks_strides},
         {"seqstart_q", args.seqstart_q, ints + 4},
         {"seqstart_k", args.seqstart_k, ints + 4},
         {"real_seqlen_k", args.real_seqlen_k, ints},
         {"cache_leftpad", args.cache_leftpad, ints},
         {"device_seed", args.device_seed, 8},
         {"device_offset", args.device_offset, 8}});
  }
};

}  // namespace km::host::attention
