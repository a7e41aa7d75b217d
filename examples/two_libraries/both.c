/* Two libraries of one operator in one process. Each runs its own instances and keeps its own errors. */
#include <brain_norm.h>
#include <half_norm.h>
#include <stdio.h>

/* One row of zeros, in `memory`. The libraries' structs have the same members. */
#define ROW(type, memory)      \
  {.struct_size = sizeof args, \
   .dtype = type,              \
   .m = 1,                     \
   .n = 8,                     \
   .eps = 1e-5f,               \
   .a = memory,                \
   .a_strides = {8, 1},        \
   .b = memory,                \
   .b_strides = {8, 1},        \
   .gamma = memory,            \
   .gamma_strides = {1},       \
   .qy = memory + 64,          \
   .qy_strides = {8, 1},       \
   .yscale = memory + 128,     \
   .yscale_strides = {1}}

static int half_runs(int32_t dtype, char* memory) {
  const half_add_rmsnorm2d_rdquant_args args = ROW(dtype, memory);
  return half_add_rmsnorm2d_rdquant(&args, NULL) == HALF_SUCCESS;
}

static int brain_runs(int32_t dtype, char* memory) {
  const brain_add_rmsnorm2d_rdquant_args args = ROW(dtype, memory);
  return brain_add_rmsnorm2d_rdquant(&args, NULL) == BRAIN_SUCCESS;
}

int main(void) {
  enum { FP16 = HALF_ADD_RMSNORM2D_RDQUANT_DTYPE_FP16, BF16 = BRAIN_ADD_RMSNORM2D_RDQUANT_DTYPE_BF16 };
  void* memory;
  if (half_device_alloc(HALF_CURRENT_TARGET, 256, &memory) ||
      half_device_memset(HALF_CURRENT_TARGET, memory, 0, 256)) {
    fprintf(stderr, "%s\n", half_last_error());
    return 1;
  }
  const int run_their_own = half_runs(FP16, memory) && brain_runs(BF16, memory);
  const int decline_the_other = !half_runs(BF16, memory) && !brain_runs(FP16, memory);
  printf("half_norm: %s\nbrain_norm: %s\n", half_last_error(), brain_last_error());
  return run_their_own && decline_the_other && !half_device_synchronize(HALF_CURRENT_TARGET) ? 0 : 1;
}
