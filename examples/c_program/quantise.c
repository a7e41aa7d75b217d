/* Normalises and quantises a few rows, times the call, and checks the result. */
#include <kernelmill.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { M = 4, N = 1000 };

static void check(km_status status) {
  if (status == KM_SUCCESS) return;
  fprintf(stderr, "%s\n", km_last_error());
  exit(1);
}

static void* on_device(const void* data, size_t bytes) {
  void* pointer;
  check(km_device_alloc(KM_CURRENT_TARGET, bytes, &pointer));
  if (data) check(km_device_copy(KM_CURRENT_TARGET, pointer, data, bytes));
  return pointer;
}

/* Exact for small whole numbers. */
static uint16_t to_bf16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)(bits >> 16);
}

static int a_at(int row, int column) { return (row + column) % 7 - 3; }
static int b_at(int row, int column) { return row * column % 5; }

/* In steps of the quantised value, so rounding alone gives 0.5. */
static double largest_error(int row, const int8_t* qy, float yscale) {
  double squares = 0, largest = 0;
  for (int j = 0; j < N; ++j) squares += pow(a_at(row, j) + b_at(row, j), 2);
  for (int j = 0; j < N; ++j) {
    const double y = (a_at(row, j) + b_at(row, j)) / sqrt(squares / N + 1e-5);
    const double error = fabs(y / yscale - qy[j]);
    largest = isnan(error) ? INFINITY : fmax(largest, error);
  }
  return largest;
}

int main(void) {
  static uint16_t a[M][N], b[M][N], gamma[N];
  static int8_t qy[M][N];
  float yscale[M], milliseconds;
  for (int j = 0; j < N; ++j) {
    gamma[j] = to_bf16(1);
    for (int i = 0; i < M; ++i) {
      a[i][j] = to_bf16(a_at(i, j));
      b[i][j] = to_bf16(b_at(i, j));
    }
  }

  const km_add_rmsnorm2d_rdquant_args args = {
      .struct_size = sizeof args,
      .dtype = KM_ADD_RMSNORM2D_RDQUANT_DTYPE_BF16,
      .quant = KM_ADD_RMSNORM2D_RDQUANT_QUANT_INT8,
      .m = M,
      .n = N,
      .eps = 1e-5f,
      .a = on_device(a, sizeof a),
      .a_strides = {N, 1},
      .b = on_device(b, sizeof b),
      .b_strides = {N, 1},
      .gamma = on_device(gamma, sizeof gamma),
      .gamma_strides = {1},
      .qy = on_device(NULL, sizeof qy),
      .qy_strides = {N, 1},
      .yscale = on_device(NULL, sizeof yscale),
      .yscale_strides = {1},
  };
  const km_stream_config timed = {
      .struct_size = sizeof timed, .warmup = 1, .repeats = 3, .milliseconds = &milliseconds};
  km_selection selection;
  check(km_add_rmsnorm2d_rdquant_select(&args, NULL, &selection));
  check(km_add_rmsnorm2d_rdquant(&args, &timed));
  check(km_device_copy(KM_CURRENT_TARGET, qy, args.qy, sizeof qy));
  check(km_device_copy(KM_CURRENT_TARGET, yscale, args.yscale, sizeof yscale));

  double error = 0;
  for (int i = 0; i < M; ++i) error = fmax(error, largest_error(i, qy[i], yscale[i]));
  printf("%s on %s: %.3f ms, largest error %.2f steps\n", selection.instances[0],
         km_target_name(selection.target), milliseconds, error);
  return error < 0.51 ? 0 : 1;
}
