// Launches more blocks than one grid holds. AMD counts a grid's threads in 32 bits.
#pragma once

#include "arguments.h"
#include "operator.h"

namespace km::host {

// The kernel adds `params.first_block` to its block's number.
template <class Params, class AnyLauncher>
Status launch_blocks(AnyLauncher& launcher, const Instance& instance, int64_t blocks, Params params) {
  const int64_t most = UINT32_MAX / instance.threads / 1024 * 1024;
  for (int64_t first = 0; first < blocks; first += most) {
    params.first_block = first;
    KM_TRY(launcher.launch(instance, {min(most, blocks - first)}, params));
  }
  return Status::ok();
}

}  // namespace km::host
