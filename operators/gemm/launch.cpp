#include "gemm_host.h"
#include "long_grids.h"
#include "matrix_maps.h"
#include "overlap.h"
#include "params.h"
#include "schedule.h"

namespace km::host::gemm {
namespace {

using namespace km::gemm;

// The rows of C that blocks running together share.
constexpr int64_t kBandRows = 2048;

// The most tiles that may read one of B for it to be streamed past the L2 cache.
constexpr int64_t kMostReaders = 6;

// Past this many bytes of B, its readers drift too far apart to stream a line that two steps read.
constexpr int64_t kLongestSharedStream = 80 << 20;

constexpr int64_t kLongestInt8Sum = INT32_MAX / (128 * 128);

BatchedMatrix batched(const Args& args, const Tensor<2>& matrix, const int64_t* batch_strides) {
  return {matrix, merge<kMostBatchRank>(args.batch, batch_strides, args.batch_rank)};
}

Tensor<2> transposed(const Tensor<2>& matrix) {
  return {matrix.data, {matrix.strides[1], matrix.strides[0]}};
}

ElementBytes bytes_of(const Args& args) {
  Call types{};
  types.dtype = Dtype(args.dtype);
  return element_bytes(types);
}

int64_t count_matrices(const Args& args) {
  int64_t batch = 1;
  for (int i = 0; i < args.batch_rank; ++i) batch *= args.batch[i];
  return batch;
}

Problem make_problem(const Args& args) {
  return {batched(args, KM_TENSOR(args, a), args.a_batch_strides),
          batched(args, transposed(KM_TENSOR(args, b)), args.b_batch_strides),
          batched(args, KM_TENSOR(args, c), args.c_batch_strides),
          int(args.m),
          int(args.n),
          int(args.k),
          int(count_matrices(args)),
          KM_TENSOR(args, scale_a),
          KM_TENSOR(args, scale_b),
          KM_TENSOR(args, bias),
          args.scale_a || args.scale_b || args.bias,
          ResultType(args.out_dtype)};
}

bool is_column_major(const int64_t (&strides)[2], int64_t cols) {
  return (strides[0] == 1) & ((strides[1] != 1) | (cols == 1));
}

// Works out the facts that depend on strides. A small MostRank keeps everything in registers.
template <int MostRank>
void describe_strides(const Args& args, const ElementBytes& bytes, Call& call) {
  uint64_t misalignment = 0;  // A low bit for each power of two, in bytes, that some run is not aligned to.
  call.mappable = call.near_rows = true;
  const auto add = [&](const Tensor<2>& matrix, const int64_t* batch_strides, int element_bytes, int64_t rows,
                       int64_t cols, bool strided) {
    const int64_t extents[] = {rows, cols};
    const MappedMatrix<MostRank> runs{matrix.data,
                                      merge<MostRank>(args.batch, batch_strides, args.batch_rank),
                                      extents[strided], extents[!strided], matrix.strides[strided]};
    const uint64_t elements =
        runs.cols | (matrix.strides[!strided] != 1) | stride_bits(runs.batch) | runs.used_row_stride();
    misalignment |= reinterpret_cast<uintptr_t>(matrix.data) | elements * element_bytes;
    call.mappable &= runs.mappable();
    call.near_rows &= runs.cols <= runs.row_stride && runs.row_stride < 1 << 22;
  };
  add(KM_TENSOR(args, a), args.a_batch_strides, bytes.a, args.m, args.k, call.a_layout == ALayout::col);
  add(KM_TENSOR(args, b), args.b_batch_strides, bytes.b, args.k, args.n, call.b_layout == BLayout::col);
  add(KM_TENSOR(args, c), args.c_batch_strides, bytes.c, args.m, args.n, false);
  call.alignment = common_power_of_two(misalignment, 16);
}

// A strided matrix is mapped as its transpose.
MappedMatrix<kMostBatchRank> mapped(const BatchedMatrix& batched, int rows, int cols, bool strided,
                                    int element_bytes) {
  const Tensor<2>& matrix = batched.matrix;
  return {matrix.data,           batched.batch,           strided ? cols : rows,
          strided ? rows : cols, matrix.strides[strided], element_bytes};
}

TileGrid tile_grid(const Problem& problem, const GemmInstance& instance, int down = 1, int across = 1) {
  const int64_t height = instance.tile.m * down, rows = ceil_div(problem.m, height);
  return {int(rows), int(ceil_div(problem.n, instance.tile.n * across)), int(min(rows, kBandRows / height))};
}

int64_t count_tiles(const Problem& problem, const TileGrid& grid) {
  return int64_t(grid.rows) * grid.cols * problem.batch;
}

int64_t arrival_bytes(int64_t tiles) { return round_up(tiles * sizeof(u32), 256); }

int splits_of(const Device& device, const GemmInstance& instance) {
  return device.workspace_offered ? max(1, instance.split_k) : 1;
}

// For the pipelines with a block for each tile.
Status launch_tiles(const Problem& problem, const GemmInstance& instance, int splits, Launcher& launcher) {
  Params params{problem, tile_grid(problem, instance), {}, 0, 0};
  const int64_t tiles = count_tiles(problem, params.grid);
  const int64_t blocks = tiles * splits;
  KM_TRY(check_range("the number of blocks", blocks, 0, INT32_MAX));
  params.blocks = blocks;
  if (splits > 1) {
    char* const workspace = static_cast<char*>(launcher.workspace());
    params.partials = {reinterpret_cast<u32*>(workspace),
                       reinterpret_cast<u32*>(workspace + arrival_bytes(tiles))};
    KM_TRY(launcher.zero(workspace, arrival_bytes(tiles)));
  }
  return launch_blocks(launcher, instance, blocks, params);
}

Shape shape_of(const Args& args) {
  const int element_bytes = bytes_of(args).a;
  return {count_matrices(args),
          args.m,
          args.n,
          args.k,
          element_bytes,
          element_bytes == 1 && Dtype(args.dtype) != Dtype::int8};
}

Schedule schedule_of(const Args& args, const Device& device, const GemmInstance& instance) {
  const Tiling tiling{instance.tile.m, instance.tile.n, instance.cluster};
  return Scheduler(shape_of(args), tiling, device).best(device.workspace_offered);
}

// Whether all blocks that need a cache line of B read it at about the same time. If not, a line that is
// streamed past the L2 cache is gone before the last one comes.
bool is_read_together(const Problem& problem, const TileGrid& grid, bool in_one_round, bool strided,
                      int element_bytes) {
  const bool repeats = problem.batch > 1 && stride_bits(problem.b.batch) == 0;
  const int64_t readers = int64_t(grid.rows) * (repeats ? problem.batch : 1);
  const Tensor<2>& b = problem.b.matrix;
  const bool boxes_share_lines =
      (reinterpret_cast<uintptr_t>(b.data) | b.strides[strided] * element_bytes) % 128;
  const bool drifts = readers > 2 && int64_t(problem.n) * problem.k > kLongestSharedStream / element_bytes;
  return !(boxes_share_lines && drifts) && (in_one_round || readers <= kMostReaders);
}

Status launch_wgmma(const Args& args, const Device& device, const GemmInstance& instance,
                    Launcher& launcher) {
  const auto& tile = instance.tile;
  const Problem problem = make_problem(args);
  const ElementBytes bytes = bytes_of(args);
  KM_TRY(check_range("the number of C's tiles", count_tiles(problem, tile_grid(problem, instance)), 0,
                     INT32_MAX));
  const Schedule schedule = schedule_of(args, device, instance);
  const int across = schedule.abreast ? instance.cluster : 1, down = instance.cluster / across;
  const TileGrid grid = tile_grid(problem, instance, down, across);
  const bool a_strided = instance.a_layout == ALayout::col, b_strided = instance.b_layout == BLayout::row;
  const int a_rows = a_strided || across > 1 ? tile.m : min(tile.m, problem.m);
  const int64_t clusters = resident_clusters(device, instance.cluster);
  const bool streams_b = is_read_together(problem, grid, schedule.jobs <= clusters, b_strided, bytes.b);
  TmaParams params{
      {},        {},   {}, problem, grid, schedule, launcher.workspace(), u32(bytes.a * a_rows * tile.k),
      streams_b, false};
  KM_TRY(mapped(problem.a, problem.m, problem.k, a_strided, bytes.a)
             .encode(launcher, params.a, (a_strided ? tile.k : a_rows) / across));
  KM_TRY(mapped(problem.b, problem.n, problem.k, b_strided, bytes.b)
             .encode(launcher, params.b, (b_strided ? tile.k : tile.n / parts_of_tile(tile.n)) / down));
  KM_TRY(mapped(problem.c, problem.m, problem.n, false, bytes.c).encode(launcher, params.c, 16));
  KM_TRY(launcher.launch(instance, {min(params.schedule.jobs, clusters) * instance.cluster}, params));
  if (params.schedule.splits == 1) return Status::ok();
  params.joins = true;
  return launcher.launch(instance, {clusters * instance.cluster}, params, LaunchOrder::overlap_previous);
}

Status check_memory(const Args& args, const Region& workspace) {
  const ElementBytes bytes = bytes_of(args);
  const auto batch = [&](Region matrix, const int64_t* strides) {
    return matrix.along(args.batch, strides, args.batch_rank);
  };
  return check_no_overlap(
      {batch({"c", args.c, bytes.c, {args.m, args.n}, args.c_strides}, args.c_batch_strides), workspace},
      {batch({"a", args.a, bytes.a, {args.m, args.k}, args.a_strides}, args.a_batch_strides),
       batch({"b", args.b, bytes.b, {args.k, args.n}, args.b_strides}, args.b_batch_strides),
       Region("scale_a", args.scale_a, sizeof(float), {args.m}, args.scale_a_strides),
       Region("scale_b", args.scale_b, sizeof(float), {args.n}, args.scale_b_strides),
       Region("bias", args.bias, sizeof(float), {args.n}, args.bias_strides)});
}

}  // namespace

[[gnu::flatten]] Status describe(const Args& args, const Device&, Call& call) {
  KM_TRY(check_range("m", args.m, 0, kLongest));
  KM_TRY(check_range("n", args.n, 0, kLongest));
  KM_TRY(check_range("k", args.k, 0, kLongest));
  KM_TRY(check_range("batch_rank", args.batch_rank, 0, kMostBatchRank));
  KM_TRY(count_elements("batch", args.batch, args.batch_rank, call.batch));
  if (call.batch == 0 || args.m == 0 || args.n == 0) return Status::nothing_to_do();
  if (__builtin_mul_overflow(args.m * args.n, call.batch, &call.outputs) || call.outputs >> 40) {
    return Status::invalid("c has 2^40 elements or more");
  }
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_pointer("a", args.a, bytes.a, args.k > 0));
  KM_TRY(check_pointer("b", args.b, bytes.b, args.k > 0));
  KM_TRY(check_pointer("c", args.c, bytes.c));
  KM_TRY(check_pointer("scale_a", args.scale_a, sizeof(float), false));
  KM_TRY(check_pointer("scale_b", args.scale_b, sizeof(float), false));
  KM_TRY(check_pointer("bias", args.bias, sizeof(float), false));
  if (args.out_dtype != 0 && (bytes.a != 1 || bytes.c != 2)) {
    return Status::invalid("out_dtype is for one-byte inputs with a 16-bit result; leave it 0");
  }
  if (call.dtype == Dtype::int8 && args.k > kLongestInt8Sum) {
    return Status::invalid("k is %lld, but int8 sums stay within int32 only up to %lld", (long long)args.k,
                           (long long)kLongestInt8Sum);
  }

  call.a_layout = is_column_major(args.a_strides, args.k) ? ALayout::col : ALayout::row;
  call.b_layout = is_column_major(args.b_strides, args.n) ? BLayout::col : BLayout::row;
  call.m = args.m;
  call.n = args.n;
  call.columns = call.batch * args.n;
  call.k = args.k;
  if (args.batch_rank <= 1) {
    describe_strides<1>(args, bytes, call);
  } else {
    describe_strides<kMostBatchRank>(args, bytes, call);
  }
  return Status::ok();
}

size_t workspace_size(const Args& args, const Device& device, const Plan& plan) {
  const GemmInstance& instance = *plan.gemm;
  if (instance.pipeline == Pipeline::wgmma) {
    const Schedule schedule = schedule_of(args, device, instance);
    const int64_t split_jobs = schedule.splits > 1 ? schedule.jobs - schedule.whole_tiles : 0;
    return split_jobs * instance.cluster * partial_sums_of_tile(instance.tile.m, instance.tile.n) *
           sizeof(float);
  }
  if (splits_of(device, instance) == 1) return 0;
  const Problem problem = make_problem(args);
  const int64_t tiles = count_tiles(problem, tile_grid(problem, instance));
  return arrival_bytes(tiles) + tiles * instance.split_k * instance.tile.m * instance.tile.n * sizeof(float);
}

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  const GemmInstance& instance = *plan.gemm;
  KM_TRY(
      check_memory(args, Region("the workspace", launcher.workspace(), workspace_size(args, device, plan))));
  if (instance.pipeline == Pipeline::wgmma) return launch_wgmma(args, device, instance, launcher);
  return launch_tiles(make_problem(args), instance, splits_of(device, instance), launcher);
}

}  // namespace km::host::gemm
