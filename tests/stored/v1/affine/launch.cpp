// The host code: it checks a call, describes it to dispatch, and launches the instance that dispatch chose.
#include "arguments.h"
#include "affine/params.h"
#include "affine_host.h"  // written from the blueprint

namespace km::host::affine {
namespace {

constexpr int kVector = 8;

bool has_vectors(const void* data, int64_t row_stride, int64_t column_stride, int bytes) {
  const bool starts_on_one = reinterpret_cast<uintptr_t>(data) % (kVector * bytes) == 0;
  return starts_on_one && row_stride % kVector == 0 && column_stride == 1;
}

}  // namespace

Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_range("m", args.m, 0, INT32_MAX));
  KM_TRY(check_range("n", args.n, 0, 1 << 30));
  if (args.m == 0 || args.n == 0) return Status::nothing_to_do();
  const int bytes = element_bytes(call).element;
  KM_TRY(check_pointer("x", args.x, bytes));
  KM_TRY(check_pointer("bias", args.bias, bytes));
  KM_TRY(check_pointer("y", args.y, bytes));

  call.m = args.m;
  call.n = args.n;
  call.aligned = args.n % kVector == 0 && has_vectors(args.bias, 0, args.bias_strides[0], bytes) &&
                 has_vectors(args.x, args.x_strides[0], args.x_strides[1], bytes) &&
                 has_vectors(args.y, args.y_strides[0], args.y_strides[1], bytes);
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  const auto& instance = *plan.affine;
  ::affine_op::Params params{KM_TENSOR(args, x), KM_TENSOR(args, y), KM_TENSOR(args, bias)};
  params.n = args.n;
  params.blocks_per_row = ceil_div(args.n, instance.threads * instance.vector);
  params.alpha = args.alpha;
  return launcher.launch(instance, {args.m * params.blocks_per_row}, params);
}

}  // namespace km::host::affine
