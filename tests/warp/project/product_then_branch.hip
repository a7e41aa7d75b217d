// A matrix instruction whose result only some lanes use.
#include "kernelmill/warp/instructions.h"

extern "C" __attribute__((global)) void product_then_branch(float* out, const km::u32* in, int lanes) {
  float c[8];
  km::u32 operands[16];
  for (int i = 0; i < 8; ++i) c[i] = out[km::thread_id() * 8 + i];
  for (int i = 0; i < 16; ++i) operands[i] = in[km::thread_id() * 16 + i];
  km::mma::wmma_16x16x16<km::fp16, km::fp16>::run(c, operands, operands + 8);
  if (km::thread_id() >= lanes) return;
  for (int i = 0; i < 8; ++i) out[km::thread_id() * 8 + i] = c[i];
}
