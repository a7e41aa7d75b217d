/* Asks the library that SCons has built which instance each row width would run. Nothing is launched. */
#include <kernelmill.h>
#include <stdio.h>

int main(void) {
  void* const unread = (void*)256;
  for (int64_t n = 1023; n <= 1024; ++n) {
    const km_add_rmsnorm2d_rdquant_args args = {
        .struct_size = sizeof args,
        .dtype = KM_ADD_RMSNORM2D_RDQUANT_DTYPE_BF16,
        .quant = KM_ADD_RMSNORM2D_RDQUANT_QUANT_INT8,
        .m = 64,
        .n = n,
        .a = unread,
        .a_strides = {n, 1},
        .b = unread,
        .b_strides = {n, 1},
        .gamma = unread,
        .gamma_strides = {1},
        .qy = unread,
        .qy_strides = {n, 1},
        .yscale = unread,
        .yscale_strides = {1},
    };
    const km_stream_config first_target = {.struct_size = sizeof first_target, .target = 1};
    km_selection selection;
    if (km_add_rmsnorm2d_rdquant_select(&args, &first_target, &selection) != KM_SUCCESS) {
      fprintf(stderr, "%s\n", km_last_error());
      return 1;
    }
    printf("n=%d on %s: %s\n", (int)n, km_target_name(selection.target), selection.instances[0]);
  }
  return 0;
}
