#include "params.h"
#include "products_host.h"

namespace km::host::products {

Status describe(const Args&, const Device&, Call& call) {
  call.exact = true;
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device&, const Plan& plan, Launcher& launcher) {
  const Operands operands{static_cast<const float*>(args.a), static_cast<const float*>(args.b),
                          static_cast<float*>(args.c)};
  return launcher.launch(*plan.products, {args.count}, operands);
}

}  // namespace km::host::products
