#include "gemm_host.h"
#include "long_grids.h"
#include "matrix_maps.h"
#include "overlap.h"
#include "params.h"

namespace km::host::gemm {
namespace {

using namespace km::gemm;

// The rows of C that blocks running together share.
constexpr int64_t kBandRows = 2048;

BatchedMatrix batched(const Args& args, const Tensor<2>& matrix, const int64_t* batch_strides) {
  return {matrix, merge<kMostBatchRank>(args.batch, batch_strides, args.batch_rank)};
}

Tensor<2> transposed(const Tensor<2>& matrix) {
  return {matrix.data, {matrix.strides[1], matrix.strides[0]}};
}

Problem make_problem(const Args& args) {
  int64_t batch = 1;
  for (int i = 0; i < args.batch_rank; ++i) batch *= args.batch[i];
  return {batched(args, KM_TENSOR(args, a), args.a_batch_strides),
          batched(args, transposed(KM_TENSOR(args, b)), args.b_batch_strides),
          batched(args, KM_TENSOR(args, c), args.c_batch_strides),
          int(args.m),
          int(args.n),
          int(args.k),
          int(batch)};
}

bool is_column_major(const int64_t (&strides)[2], int64_t cols) {
  return (strides[0] == 1) & ((strides[1] != 1) | (cols == 1));
}

// Works out the facts that depend on strides. A small MostRank keeps everything in registers.
template <int MostRank>
void describe_strides(const Args& args, const ElementBytes& bytes, Call& call) {
  uint64_t misalignment = 0;  // A low bit for each power of two, in bytes, that some run is not aligned to.
  call.mappable = true;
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
  };
  add(KM_TENSOR(args, a), args.a_batch_strides, bytes.a, args.m, args.k, call.a_layout == ALayout::col);
  add(KM_TENSOR(args, b), args.b_batch_strides, bytes.b, args.k, args.n, call.b_layout == BLayout::col);
  add(KM_TENSOR(args, c), args.c_batch_strides, bytes.c, args.m, args.n, false);
  call.alignment = common_power_of_two(misalignment, 16);
}

// A strided matrix is mapped as its transpose.
MappedMatrix<kMostBatchRank> mapped(const BatchedMatrix& batched, int rows, int cols, bool strided) {
  const Tensor<2>& matrix = batched.matrix;
  return {matrix.data, batched.batch, strided ? cols : rows, strided ? rows : cols, matrix.strides[strided]};
}

TileGrid tile_grid(const Problem& problem, const GemmInstance& instance, int cluster = 1) {
  const int64_t height = instance.tile.m * cluster, rows = ceil_div(problem.m, height);
  return {int(rows), int(ceil_div(problem.n, instance.tile.n)), int(min(rows, kBandRows / height))};
}

int64_t count_tiles(const Problem& problem, const TileGrid& grid) {
  return int64_t(grid.rows) * grid.cols * problem.batch;
}

int64_t arrival_bytes(int64_t tiles) { return round_up(tiles * sizeof(u32), 256); }

Status launch_portable(const Problem& problem, const GemmInstance& instance, Launcher& launcher) {
  Params params{problem, tile_grid(problem, instance), {}, 0};
  const int64_t tiles = count_tiles(problem, params.grid);
  KM_TRY(check_range("the number of blocks", tiles * instance.split_k, 0, INT32_MAX));
  if (instance.split_k > 1) {
    char* const workspace = static_cast<char*>(launcher.workspace());
    params.partials = {reinterpret_cast<u32*>(workspace),
                       reinterpret_cast<float*>(workspace + arrival_bytes(tiles))};
    KM_TRY(launcher.zero(workspace, arrival_bytes(tiles)));
  }
  return launch_blocks(launcher, instance, tiles * instance.split_k, params);
}

Status launch_wgmma(const Problem& problem, const Device& device, const GemmInstance& instance,
                    Launcher& launcher) {
  TmaParams params{{}, {}, {}, problem, tile_grid(problem, instance, instance.cluster), 0, 0, 0};
  const int64_t tiles = count_tiles(problem, params.grid);
  KM_TRY(check_range("the number of C's tiles", tiles, 0, INT32_MAX));
  const auto& tile = instance.tile;
  const int64_t clusters = resident_clusters(device, instance.cluster), parts = parts_of_tile(tile.n);
  const int64_t last_round = tiles % clusters, in_parts = last_round * parts <= clusters ? last_round : 0;
  params.whole_tiles = tiles - in_parts;
  params.jobs = params.whole_tiles + in_parts * parts;
  const bool a_strided = instance.a_layout == ALayout::col, b_strided = instance.b_layout == BLayout::row;
  const int a_rows = a_strided ? tile.m : min(tile.m, problem.m);
  params.a_bytes = 2 * a_rows * tile.k;
  KM_TRY(mapped(problem.a, problem.m, problem.k, a_strided)
             .encode(launcher, params.a, a_strided ? tile.k : a_rows));
  KM_TRY(mapped(problem.b, problem.n, problem.k, b_strided)
             .encode(launcher, params.b, (b_strided ? tile.k : tile.n / parts) / instance.cluster));
  KM_TRY(mapped(problem.c, problem.m, problem.n, false).encode(launcher, params.c, 16));
  return launcher.launch(instance, {min(params.jobs, clusters) * instance.cluster}, params);
}

Status check_memory(const Args& args, const Region& workspace) {
  Call types{};
  types.dtype = Dtype(args.dtype);
  const ElementBytes bytes = element_bytes(types);
  const auto batch = [&](Region matrix, const int64_t* strides) {
    return matrix.along(args.batch, strides, args.batch_rank);
  };
  return check_no_overlap(
      {batch({"c", args.c, bytes.c, {args.m, args.n}, args.c_strides}, args.c_batch_strides), workspace},
      {batch({"a", args.a, bytes.a, {args.m, args.k}, args.a_strides}, args.a_batch_strides),
       batch({"b", args.b, bytes.b, {args.k, args.n}, args.b_strides}, args.b_batch_strides)});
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

size_t workspace_size(const Args& args, const Device&, const Plan& plan) {
  const GemmInstance& instance = *plan.gemm;
  if (instance.split_k <= 1) return 0;
  const Problem problem = make_problem(args);
  const int64_t tiles = count_tiles(problem, tile_grid(problem, instance));
  return arrival_bytes(tiles) + tiles * instance.split_k * instance.tile.m * instance.tile.n * sizeof(float);
}

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  const GemmInstance& instance = *plan.gemm;
  KM_TRY(
      check_memory(args, Region("the workspace", launcher.workspace(), workspace_size(args, device, plan))));
  if (instance.pipeline == Pipeline::wgmma)
    return launch_wgmma(make_problem(args), device, instance, launcher);
  return launch_portable(make_problem(args), instance, launcher);
}

}  // namespace km::host::gemm
