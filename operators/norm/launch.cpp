#include "add_rmsnorm2d_rdquant_host.h"
#include "arguments.h"
#include "long_grids.h"
#include "overlap.h"
#include "params.h"

namespace km::host::add_rmsnorm2d_rdquant {
namespace {

// Has a low bit set for each power of two, in elements, that the tensor's rows are not aligned to.
// It multiplies where branches would be mispredicted.
template <int Rank>
uint64_t misalignment(const Tensor<Rank>& tensor, int element_bytes, int64_t rows) {
  const uint64_t first = reinterpret_cast<uintptr_t>(tensor.data) >> __builtin_ctz(element_bytes);
  return !!tensor.data * (first | (tensor.strides[Rank - 1] != 1) | (rows > 1) * tensor.strides[0]);
}

// X may replace A or B: a thread writes only elements that it has read for the last time.
Status check_memory(const Args& args) {
  Call types{};
  types.dtype = Dtype(args.dtype);
  types.quant = Quant(args.quant);
  const ElementBytes bytes = element_bytes(types);
  const auto matrix = [&](const char* name, const void* data, int element_bytes, const int64_t* strides) {
    return Region(name, data, element_bytes, {args.m, args.n}, strides);
  };
  const Region x = matrix("x", args.x, bytes.x, args.x_strides);
  return check_no_overlap({x, matrix("qy", args.qy, bytes.qy, args.qy_strides),
                           Region("yscale", args.yscale, bytes.scale, {args.m}, args.yscale_strides)},
                          {matrix("a", args.a, bytes.a, args.a_strides).unless_it_is(x),
                           matrix("b", args.b, bytes.b, args.b_strides).unless_it_is(x),
                           Region("gamma", args.gamma, bytes.gamma, {args.n}, args.gamma_strides)});
}

}  // namespace

Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_range("m", args.m, 0, INT64_MAX));
  KM_TRY(check_range("n", args.n, 1, 1 << 30));
  if (!(args.eps >= 0)) return Status::invalid("eps is %g; it must not be negative", args.eps);
  if (args.m == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_pointer("a", args.a, bytes.a));
  KM_TRY(check_pointer("b", args.b, bytes.b));
  KM_TRY(check_pointer("gamma", args.gamma, bytes.gamma));
  KM_TRY(check_pointer("qy", args.qy, bytes.qy));
  KM_TRY(check_pointer("yscale", args.yscale, bytes.scale));
  KM_TRY(check_pointer("x", args.x, bytes.x, false));

  call.save_x = args.x != nullptr;
  call.m = args.m;
  call.n = args.n;
  call.alignment = common_power_of_two(args.n | misalignment(KM_TENSOR(args, a), bytes.a, args.m) |
                                           misalignment(KM_TENSOR(args, b), bytes.b, args.m) |
                                           misalignment(KM_TENSOR(args, gamma), bytes.gamma, 1) |
                                           misalignment(KM_TENSOR(args, qy), bytes.qy, args.m) |
                                           misalignment(KM_TENSOR(args, x), bytes.x, args.m),
                                       8);
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  KM_TRY(check_memory(args));
  const km::add_rmsnorm2d_rdquant::Params params{KM_TENSOR(args, a),
                                                 KM_TENSOR(args, b),
                                                 KM_TENSOR(args, qy),
                                                 KM_TENSOR(args, x),
                                                 KM_TENSOR(args, gamma),
                                                 KM_TENSOR(args, yscale),
                                                 args.m,
                                                 int(args.n),
                                                 args.eps,
                                                 0};
  const auto& instance = *plan.add_rmsnorm2d_rdquant;
  return launch_blocks(launcher, instance, (args.m - 1) / instance.rows_per_block + 1, params);
}

}  // namespace km::host::add_rmsnorm2d_rdquant
