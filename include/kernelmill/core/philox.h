// Philox4x32-7, the counter-based generator of Salmon et al. (SC 2011).
#pragma once

#include "kernelmill/core/basics.h"

namespace km {

struct Random {
  u32 words[4];
};

KM_DEVICE Random philox(Random counter, u32 key0, u32 key1) {
  KM_UNROLL
  for (int round = 0; round < 7; ++round) {
    const u64 first = u64(0xD2511F53) * counter.words[0], second = u64(0xCD9E8D57) * counter.words[2];
    counter = {{u32(second >> 32) ^ counter.words[1] ^ key0, u32(second),
                u32(first >> 32) ^ counter.words[3] ^ key1, u32(first)}};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

}  // namespace km
