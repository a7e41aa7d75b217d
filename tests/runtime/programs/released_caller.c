/* Calls each shipped operator through the first release's header. Each struct's padding is full of 0xFF, and
   the struct ends where its page does, so a library that reads past it crashes. */
#define _DEFAULT_SOURCE
#include <kernelmill.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kRows = 20, kWidth = 32, kCount = kRows * kWidth, kOne = 0x3F80 /* in bfloat16 */ };

static uint16_t zeros[kCount] __attribute__((aligned(16))), ones[kCount] __attribute__((aligned(16)));
static uint16_t results[4][kCount] __attribute__((aligned(16)));
static float lse[kRows];
static char workspace[1 << 16] __attribute__((aligned(256)));
static const km_stream_config config = {sizeof config, NULL, workspace, sizeof workspace};

static void* before_a_hole(const void* args, size_t used, size_t size) {
  const size_t page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE)) abort();
  memset(pages, 0xFF, page);
  return memcpy(pages + page - size, args, used);
}

static void report(const char* name, km_status status, const uint16_t* result) {
  const uint32_t bits = (uint32_t)*result << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  status == KM_SUCCESS ? printf("%s %g\n", name, value) : printf("%s\n", km_last_error());
}

/* `last` is the struct's last member. */
#define CALL(name, args, last, result)                                                    \
  do {                                                                                    \
    const size_t used = offsetof(km_##name##_args, last) + sizeof args.last;              \
    report(#name, km_##name(before_a_hole(&args, used, sizeof args), &config), (result)); \
  } while (0)

#define HEADS(name, data) .name = data, .name##_strides = {kCount, kCount, kWidth, 1}
#define ROWS(name, data) .name = data, .name##_strides = {kWidth, 1}
#define MATRIX(name, data) .name = data, .name##_strides = {kCount, kWidth, 1}
#define ATTENTION                                                                                     \
  .batch = 1, .heads_q = 1, .heads_k = 1, .seqlen_q = kRows, .seqlen_k = kRows, .hdim_q = kWidth,     \
  .hdim_v = kWidth, .scale = 1, HEADS(q, zeros), HEADS(k, zeros), HEADS(v, ones), HEADS(bias, zeros), \
  HEADS(o, results[0]), .lse = lse, .lse_strides = {kRows, kRows, 1}

int main(void) {
  km_fmha_fwd_args forward = {sizeof forward, KM_FMHA_FWD_DTYPE_BF16, ATTENTION};
  km_fmha_bwd_args backward = {sizeof backward,       KM_FMHA_BWD_DTYPE_BF16, ATTENTION,
                               HEADS(d_o, ones),      HEADS(dq, results[1]),  HEADS(dk, results[2]),
                               HEADS(dv, results[3]), .deterministic = 1};
  km_gemm_args gemm = {sizeof gemm,   KM_GEMM_DTYPE_BF16, 8, 8, 16, ROWS(a, ones),
                       ROWS(b, ones), ROWS(c, results[0])};
  km_contraction_args chain = {sizeof chain,
                               KM_CONTRACTION_DTYPE_BF16,
                               {1, 1, 1, 1, 1},
                               {1},
                               {8},
                               {8},
                               {8},
                               {8},
                               MATRIX(a, ones),
                               MATRIX(b0, ones),
                               MATRIX(b1, ones),
                               MATRIX(c, results[0])};
  km_add_rmsnorm2d_rdquant_args norm = {sizeof norm,
                                        KM_ADD_RMSNORM2D_RDQUANT_DTYPE_BF16,
                                        .m = kRows,
                                        .n = kWidth,
                                        ROWS(a, ones),
                                        ROWS(b, ones),
                                        .gamma = ones,
                                        .gamma_strides = {1},
                                        ROWS(qy, results[1]),
                                        .yscale = lse,
                                        .yscale_strides = {1},
                                        ROWS(x, results[0])};
  km_device_info* device = before_a_hole(&(size_t){sizeof *device}, sizeof(size_t), sizeof *device);
  puts(km_device_query(KM_CURRENT_TARGET, device) == KM_SUCCESS ? device->architecture : km_last_error());
  for (int i = 0; i < kCount; ++i) ones[i] = kOne;
  CALL(fmha_fwd, forward, num_splits, results[0]);
  CALL(fmha_bwd, backward, deterministic, results[3]);
  CALL(gemm, gemm, c_batch_strides, results[0]);
  CALL(contraction, chain, c_strides, results[0]);
  CALL(add_rmsnorm2d_rdquant, norm, eps, results[0]);
  return 0;
}
