/* The C interface of a library built by kernelmill. It is written from the blueprints; change those. */
#ifndef KM_LIBRARY_KERNELMILL_H
#define KM_LIBRARY_KERNELMILL_H

/* The part of the C interface that every library has, whatever its operators. */
#ifndef KM_API_H
#define KM_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KM_API __attribute__((visibility("default")))

typedef enum km_status {
  KM_SUCCESS = 0,
  KM_INVALID_ARGUMENT = 1,
  KM_NO_INSTANCE = 2,     /* The call is valid, but nothing in this library serves it. */
  KM_SHORT_WORKSPACE = 3, /* The workspace is missing or too small. */
  KM_NO_DEVICE = 4,       /* No GPU, or one that this library was not built for. */
  KM_BAD_PACK = 5,        /* The stored code is missing, damaged or from another build. */
  KM_DEVICE_ERROR = 6     /* The GPU runtime or the emulator reported a failure. */
} km_status;

/* Why this thread's latest failed call failed. Valid until the thread's next failure. */
KM_API const char* km_last_error(void);

/* Targets are numbered from 1. This value stands for the calling thread's current GPU or, where the machine
   has no GPU of a vendor that the library was built for, the library's first emulator. */
#define KM_CURRENT_TARGET 0

KM_API int32_t km_target_count(void);
KM_API const char* km_target_name(int32_t target); /* Null if there is no such target. */
KM_API km_status km_target_find(const char* name, int32_t* target);

/* How to run a call. Zero it, set struct_size, then set what you need; a null config means all defaults. */
typedef struct km_stream_config {
  size_t struct_size;
  void* stream;    /* A hipStream_t or CUstream. */
  void* workspace; /* Device memory, 256-byte aligned. */
  size_t workspace_size;
  int32_t target;
  /* Instances to run in place of dispatch's choice, at most one for each kernel. Each must serve the call. */
  int32_t instance_count;
  const char* const* instances;
  /* With repeats above 0 the call is timed: it runs warmup + repeats times and waits for them. */
  int32_t warmup;
  int32_t repeats;
  float* milliseconds;        /* Receives the median; may be null. */
  float* repeat_milliseconds; /* Receives each repeat's time; may be null. */
  void* flush_buffer; /* Device memory overwritten before each repeat to empty the cache; may be null. */
  size_t flush_size;
} km_stream_config;

#define KM_MAX_LAUNCHED_KERNELS 8

/* The instances that a call would launch, in its route's order. The names live as long as the library. */
typedef struct km_selection {
  int32_t target;
  int32_t count;
  const char* instances[KM_MAX_LAUNCHED_KERNELS];
} km_selection;

/* Loads every instance on the current device, so that no later call loads anything. */
KM_API km_status km_preload(int32_t target);

typedef struct km_device_info {
  size_t struct_size;
  int32_t target; /* The target that runs on this device. */
  int32_t ordinal;
  int32_t emulated;
  int32_t compute_units;
  int64_t cache_bytes; /* The L2 cache. */
  char name[256];
  char architecture[256]; /* As the device reports it, such as gfx942:sramecc+:xnack-. */
} km_device_info;

/* Enough device handling for a program that has no GPU runtime of its own. Operators need none of it.
   Copies and fills wait until they are done. On an emulator, device memory is host memory. */
KM_API km_status km_device_count(int32_t target, int32_t* count);
KM_API km_status km_device_set(int32_t target, int32_t ordinal); /* For the calling thread. */
KM_API km_status km_device_query(int32_t target, km_device_info* info);
KM_API km_status km_device_alloc(int32_t target, size_t bytes, void** pointer);
KM_API km_status km_device_free(int32_t target, void* pointer);
KM_API km_status km_device_copy(int32_t target, void* destination, const void* source, size_t bytes);
KM_API km_status km_device_memset(int32_t target, void* destination, int32_t byte, size_t bytes);
KM_API km_status km_device_synchronize(int32_t target);

#ifdef __cplusplus
}
#endif

#endif

#ifdef __cplusplus
extern "C" {
#endif

/* fmha_fwd: Flash attention forward, with a split-KV route for decoding. */
enum {
  KM_FMHA_FWD_DTYPE_FP16 = 0,
  KM_FMHA_FWD_DTYPE_BF16 = 1
};
enum {
  KM_FMHA_FWD_MASK_NONE = 0,
  KM_FMHA_FWD_MASK_TOP_LEFT = 1,
  KM_FMHA_FWD_MASK_BOTTOM_RIGHT = 2
};

typedef struct km_fmha_fwd_args {
  size_t struct_size;
  int32_t dtype; /* The element types. */
  int64_t batch; /* Sequences; in group mode they lie end to end in one batch entry. */
  int64_t heads_q; /* Query heads; a multiple of heads_k. */
  int64_t heads_k; /* Key and value heads. */
  int64_t seqlen_q; /* Query length; in group mode the total. */
  int64_t seqlen_k; /* Key length; in group mode the total. */
  int64_t hdim_q; /* Head dim of q and k, 1 to 256. */
  int64_t hdim_v; /* Head dim of v and o, 1 to 256. */
  float scale; /* Multiplies q·kᵀ; usually 1/√hdim_q. */
  int32_t mask; /* The corner that the diagonal starts from. */
  int64_t window_left; /* With a mask, keys seen before the diagonal; -1 for all. */
  int64_t window_right; /* With a mask, keys seen after the diagonal; -1 for all. */
  const void* q; /* [batch, heads_q, seqlen_q, hdim_q]. */
  int64_t q_strides[4]; /* In elements. */
  const void* k; /* [batch, heads_k, seqlen_k, hdim_q]. */
  int64_t k_strides[4]; /* In elements. */
  const void* v; /* [batch, heads_k, seqlen_k, hdim_v]. */
  int64_t v_strides[4]; /* In elements. */
  const void* bias; /* [batch, heads_q, seqlen_q, seqlen_k], with stride 0 to broadcast; may be null. */
  int64_t bias_strides[4]; /* In elements. */
  const void* alibi_slopes; /* float32 [sequence, heads_q], with stride 0 to broadcast; may be null. */
  int64_t alibi_slopes_strides[2]; /* In elements. */
  const void* seqstart_q; /* int32 [batch + 1] prefix sums, which select group mode; may be null. */
  const void* seqstart_k; /* int32 [batch + 1] prefix sums, given with seqstart_q. */
  const void* real_seqlen_k; /* int32 [batch], each sequence's key length where its slot is longer; may be null. */
  int64_t max_seqlen_q; /* Group mode: at least the longest query; 0 for the total. */
  int64_t max_seqlen_k; /* Group mode: at least the longest key slot; 0 for the total. */
  float dropout; /* The probability of dropping, from 0 to below 1. */
  uint64_t seed; /* The dropout seed. */
  uint64_t offset; /* The dropout offset. */
  const void* device_seed; /* uint64 in device memory, read in place of seed; may be null. */
  const void* device_offset; /* uint64 in device memory, read in place of offset; may be null. */
  void* randval; /* uint8 [batch, heads_q, seqlen_q, seqlen_k], receives the random values; may be null. */
  int64_t randval_strides[4]; /* In elements. */
  void* o; /* [batch, heads_q, seqlen_q, hdim_v]. */
  int64_t o_strides[4]; /* In elements. */
  void* lse; /* [batch, heads_q, seqlen_q], natural log; may be null. */
  int64_t lse_strides[3]; /* In elements. */
  const void* block_table; /* int32 [batch, seqlen_k / page_size]; k and v are then [page, heads_k, page_size, hdim]. May be null. */
  int64_t block_table_strides[2]; /* In elements. */
  int64_t page_size; /* Keys in a page, with block_table; seqlen_k is then the table's width in keys. */
  int64_t num_splits; /* Parts to cut the keys into, up to 128; 0 lets the library choose. */
} km_fmha_fwd_args;

KM_API km_status km_fmha_fwd(const km_fmha_fwd_args* args, const km_stream_config* config);
/* How many bytes of workspace the call needs. */
KM_API km_status km_fmha_fwd_workspace_size(
    const km_fmha_fwd_args* args, const km_stream_config* config, size_t* bytes);
/* Which instances the call would launch. With a target in the config, this needs no device. */
KM_API km_status km_fmha_fwd_select(
    const km_fmha_fwd_args* args, const km_stream_config* config, km_selection* selection);
/* Every instance that can be forced on the call. Stores up to capacity names; count may be larger. */
KM_API km_status km_fmha_fwd_candidates(
    const km_fmha_fwd_args* args, const km_stream_config* config, const char** names, size_t capacity, size_t* count);
/* The call's traits, facts and arguments as a trace line, valid until this thread asks for another. */
KM_API km_status km_fmha_fwd_describe(
    const km_fmha_fwd_args* args, const km_stream_config* config, const char** json);

/* fmha_bwd: Flash attention backward. */
enum {
  KM_FMHA_BWD_DTYPE_FP16 = 0,
  KM_FMHA_BWD_DTYPE_BF16 = 1
};
enum {
  KM_FMHA_BWD_MASK_NONE = 0,
  KM_FMHA_BWD_MASK_TOP_LEFT = 1,
  KM_FMHA_BWD_MASK_BOTTOM_RIGHT = 2
};

typedef struct km_fmha_bwd_args {
  size_t struct_size;
  int32_t dtype; /* The element types. */
  int64_t batch; /* Sequences; in group mode they lie end to end in one batch entry. */
  int64_t heads_q; /* Query heads; a multiple of heads_k. */
  int64_t heads_k; /* Key and value heads. */
  int64_t seqlen_q; /* Query length; in group mode the total. */
  int64_t seqlen_k; /* Key length; in group mode the total. */
  int64_t hdim_q; /* Head dim of q and k, 1 to 256. */
  int64_t hdim_v; /* Head dim of v and o, 1 to 256. */
  float scale; /* Multiplies q·kᵀ; usually 1/√hdim_q. */
  int32_t mask; /* The corner that the diagonal starts from. */
  int64_t window_left; /* With a mask, keys seen before the diagonal; -1 for all. */
  int64_t window_right; /* With a mask, keys seen after the diagonal; -1 for all. */
  const void* q; /* [batch, heads_q, seqlen_q, hdim_q]. */
  int64_t q_strides[4]; /* In elements. */
  const void* k; /* [batch, heads_k, seqlen_k, hdim_q]. */
  int64_t k_strides[4]; /* In elements. */
  const void* v; /* [batch, heads_k, seqlen_k, hdim_v]. */
  int64_t v_strides[4]; /* In elements. */
  const void* bias; /* [batch, heads_q, seqlen_q, seqlen_k], with stride 0 to broadcast; may be null. */
  int64_t bias_strides[4]; /* In elements. */
  const void* alibi_slopes; /* float32 [sequence, heads_q], with stride 0 to broadcast; may be null. */
  int64_t alibi_slopes_strides[2]; /* In elements. */
  const void* seqstart_q; /* int32 [batch + 1] prefix sums, which select group mode; may be null. */
  const void* seqstart_k; /* int32 [batch + 1] prefix sums, given with seqstart_q. */
  const void* real_seqlen_k; /* int32 [batch], each sequence's key length where its slot is longer; may be null. */
  int64_t max_seqlen_q; /* Group mode: at least the longest query; 0 for the total. */
  int64_t max_seqlen_k; /* Group mode: at least the longest key slot; 0 for the total. */
  float dropout; /* The probability of dropping, from 0 to below 1. */
  uint64_t seed; /* The dropout seed. */
  uint64_t offset; /* The dropout offset. */
  const void* device_seed; /* uint64 in device memory, read in place of seed; may be null. */
  const void* device_offset; /* uint64 in device memory, read in place of offset; may be null. */
  void* randval; /* uint8 [batch, heads_q, seqlen_q, seqlen_k], receives the random values; may be null. */
  int64_t randval_strides[4]; /* In elements. */
  const void* o; /* The forward's output. */
  int64_t o_strides[4]; /* In elements. */
  const void* lse; /* The forward's lse. */
  int64_t lse_strides[3]; /* In elements. */
  const void* d_o; /* The gradient of o. */
  int64_t d_o_strides[4]; /* In elements. */
  void* dq; /* Shaped as q. */
  int64_t dq_strides[4]; /* In elements. */
  void* dk; /* Shaped as k. */
  int64_t dk_strides[4]; /* In elements. */
  void* dv; /* Shaped as v. */
  int64_t dv_strides[4]; /* In elements. */
  void* dbias; /* [batch, heads_q, seqlen_q, seqlen_k]; in group mode only each sequence's own block is written. May be null. */
  int64_t dbias_strides[4]; /* In elements. */
  int32_t deterministic; /* Whether dq must be bit-identical from run to run. */
} km_fmha_bwd_args;

KM_API km_status km_fmha_bwd(const km_fmha_bwd_args* args, const km_stream_config* config);
/* How many bytes of workspace the call needs. */
KM_API km_status km_fmha_bwd_workspace_size(
    const km_fmha_bwd_args* args, const km_stream_config* config, size_t* bytes);
/* Which instances the call would launch. With a target in the config, this needs no device. */
KM_API km_status km_fmha_bwd_select(
    const km_fmha_bwd_args* args, const km_stream_config* config, km_selection* selection);
/* Every instance that can be forced on the call. Stores up to capacity names; count may be larger. */
KM_API km_status km_fmha_bwd_candidates(
    const km_fmha_bwd_args* args, const km_stream_config* config, const char** names, size_t capacity, size_t* count);
/* The call's traits, facts and arguments as a trace line, valid until this thread asks for another. */
KM_API km_status km_fmha_bwd_describe(
    const km_fmha_bwd_args* args, const km_stream_config* config, const char** json);

/* add_rmsnorm2d_rdquant: Residual add, RMS norm and row-wise dynamic quantisation in one kernel. */
enum {
  KM_ADD_RMSNORM2D_RDQUANT_DTYPE_FP16 = 0,
  KM_ADD_RMSNORM2D_RDQUANT_DTYPE_BF16 = 1
};
enum {
  KM_ADD_RMSNORM2D_RDQUANT_QUANT_INT8 = 0,
  KM_ADD_RMSNORM2D_RDQUANT_QUANT_FP8 = 1
};

typedef struct km_add_rmsnorm2d_rdquant_args {
  size_t struct_size;
  int32_t dtype; /* The element types. */
  int32_t quant; /* The type of qy. */
  int64_t m; /* Rows. */
  int64_t n; /* Row width. */
  const void* a; /* [m, n]. */
  int64_t a_strides[2]; /* In elements. */
  const void* b; /* [m, n]. */
  int64_t b_strides[2]; /* In elements. */
  const void* gamma; /* [n]. */
  int64_t gamma_strides[1]; /* In elements. */
  void* qy; /* [m, n], the quantised result. */
  int64_t qy_strides[2]; /* In elements. */
  void* yscale; /* [m], each row's scale. */
  int64_t yscale_strides[1]; /* In elements. */
  void* x; /* [m, n], receives a + b; may be null. */
  int64_t x_strides[2]; /* In elements. */
  float eps; /* Added to the mean square. */
} km_add_rmsnorm2d_rdquant_args;

KM_API km_status km_add_rmsnorm2d_rdquant(const km_add_rmsnorm2d_rdquant_args* args, const km_stream_config* config);
/* How many bytes of workspace the call needs. */
KM_API km_status km_add_rmsnorm2d_rdquant_workspace_size(
    const km_add_rmsnorm2d_rdquant_args* args, const km_stream_config* config, size_t* bytes);
/* Which instances the call would launch. With a target in the config, this needs no device. */
KM_API km_status km_add_rmsnorm2d_rdquant_select(
    const km_add_rmsnorm2d_rdquant_args* args, const km_stream_config* config, km_selection* selection);
/* Every instance that can be forced on the call. Stores up to capacity names; count may be larger. */
KM_API km_status km_add_rmsnorm2d_rdquant_candidates(
    const km_add_rmsnorm2d_rdquant_args* args, const km_stream_config* config, const char** names, size_t capacity, size_t* count);
/* The call's traits, facts and arguments as a trace line, valid until this thread asks for another. */
KM_API km_status km_add_rmsnorm2d_rdquant_describe(
    const km_add_rmsnorm2d_rdquant_args* args, const km_stream_config* config, const char** json);

/* gemm: Batched, strided matrix product with float32 accumulation. */
enum {
  KM_GEMM_DTYPE_FP16 = 0,
  KM_GEMM_DTYPE_BF16 = 1,
  KM_GEMM_DTYPE_FP8 = 2,
  KM_GEMM_DTYPE_FP8_BF8 = 3,
  KM_GEMM_DTYPE_BF8_FP8 = 4,
  KM_GEMM_DTYPE_BF8 = 5
};

typedef struct km_gemm_args {
  size_t struct_size;
  int32_t dtype; /* The element types. */
  int64_t m; /* Rows of a and c. */
  int64_t n; /* Columns of b and c. */
  int64_t k; /* Columns of a and rows of b. */
  const void* a; /* [m, k]. */
  int64_t a_strides[2]; /* In elements. */
  const void* b; /* [k, n]. */
  int64_t b_strides[2]; /* In elements. */
  void* c; /* [m, n]. */
  int64_t c_strides[2]; /* In elements. */
  int32_t batch_rank; /* Batch dimensions, 0 to 8. */
  int64_t batch[8]; /* Their lengths, outermost first. */
  int64_t a_batch_strides[8]; /* Their strides in a, with 0 to broadcast. */
  int64_t b_batch_strides[8]; /* Their strides in b, with 0 to broadcast. */
  int64_t c_batch_strides[8]; /* Their strides in c. */
} km_gemm_args;

KM_API km_status km_gemm(const km_gemm_args* args, const km_stream_config* config);
/* How many bytes of workspace the call needs. */
KM_API km_status km_gemm_workspace_size(
    const km_gemm_args* args, const km_stream_config* config, size_t* bytes);
/* Which instances the call would launch. With a target in the config, this needs no device. */
KM_API km_status km_gemm_select(
    const km_gemm_args* args, const km_stream_config* config, km_selection* selection);
/* Every instance that can be forced on the call. Stores up to capacity names; count may be larger. */
KM_API km_status km_gemm_candidates(
    const km_gemm_args* args, const km_stream_config* config, const char** names, size_t capacity, size_t* count);
/* The call's traits, facts and arguments as a trace line, valid until this thread asks for another. */
KM_API km_status km_gemm_describe(
    const km_gemm_args* args, const km_stream_config* config, const char** json);

/* contraction: Two chained contractions in one kernel, whose intermediate never reaches memory. */
enum {
  KM_CONTRACTION_DTYPE_FP16 = 0,
  KM_CONTRACTION_DTYPE_BF16 = 1
};

typedef struct km_contraction_args {
  size_t struct_size;
  int32_t dtype; /* The element types. */
  int32_t dims[5]; /* How many dimensions G, M, N, K and O have, each 1 to 4. */
  int64_t g[4]; /* The lengths of G, the batch, outermost first. */
  int64_t m[4]; /* The lengths of M. */
  int64_t n[4]; /* The lengths of N, which the second product sums over. */
  int64_t k[4]; /* The lengths of K, which the first product sums over. */
  int64_t o[4]; /* The lengths of O. */
  const void* a; /* [G…, M…, K…]; strides past its rank are not read. */
  int64_t a_strides[12]; /* In elements. */
  const void* b0; /* [G…, N…, K…]. */
  int64_t b0_strides[12]; /* In elements. */
  const void* b1; /* [G…, O…, N…]. */
  int64_t b1_strides[12]; /* In elements. */
  void* c; /* [G…, M…, O…]. */
  int64_t c_strides[12]; /* In elements. */
} km_contraction_args;

KM_API km_status km_contraction(const km_contraction_args* args, const km_stream_config* config);
/* How many bytes of workspace the call needs. */
KM_API km_status km_contraction_workspace_size(
    const km_contraction_args* args, const km_stream_config* config, size_t* bytes);
/* Which instances the call would launch. With a target in the config, this needs no device. */
KM_API km_status km_contraction_select(
    const km_contraction_args* args, const km_stream_config* config, km_selection* selection);
/* Every instance that can be forced on the call. Stores up to capacity names; count may be larger. */
KM_API km_status km_contraction_candidates(
    const km_contraction_args* args, const km_stream_config* config, const char** names, size_t capacity, size_t* count);
/* The call's traits, facts and arguments as a trace line, valid until this thread asks for another. */
KM_API km_status km_contraction_describe(
    const km_contraction_args* args, const km_stream_config* config, const char** json);

#ifdef __cplusplus
}
#endif

#endif
