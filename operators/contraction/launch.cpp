#include "contraction_host.h"
#include "long_grids.h"
#include "matrix_maps.h"
#include "overlap.h"
#include "params.h"

namespace km::host::contraction {
namespace {

using namespace km::contraction;

enum GroupName { kG, kM, kN, kK, kO, kGroups };

const int64_t* lengths_of(const Args& args, int group) {
  const int64_t* const lengths[] = {args.g, args.m, args.n, args.k, args.o};
  return lengths[group];
}

// With a MostRank of 1 the ranks are constants, which keeps everything in registers.
template <int MostRank>
int rank_of(const Args& args, int group) {
  return MostRank == 1 ? 1 : args.dims[group];
}

template <int MostRank>
Status count_groups(const Args& args, int64_t (&sizes)[kGroups]) {
  static constexpr const char* kNames[] = {"g", "m", "n", "k", "o"};
#pragma GCC unroll 5
  for (int group = 0; group < kGroups; ++group) {
    const int rank = rank_of<MostRank>(args, group);
    KM_TRY(check_range("each of dims", rank, 1, kMostRank));
    KM_TRY(count_elements(kNames[group], lengths_of(args, group), rank, sizes[group]));
  }
  return Status::ok();
}

template <int MostRank>
struct MergedTensor {
  // `strides` are those of G's dimensions, then of the rows' and the columns'.
  MergedTensor(const Args& args, const void* data, const int64_t* strides, int row_group, int col_group)
      : data(data),
        batch(take(args, kG, strides)),
        rows(take(args, row_group, strides)),
        cols(take(args, col_group, strides)) {}

  static Dimensions<MostRank> take(const Args& args, int group, const int64_t*& strides) {
    const int rank = rank_of<MostRank>(args, group);
    strides += rank;
    return merge<MostRank>(lengths_of(args, group), strides - rank, rank);
  }

  bool packed() const { return batch.rank * rows.rank * cols.rank == 1; }

  // Zero when every row is made of aligned, contiguous runs of 16 bytes.
  uint64_t misalignment() const {
    constexpr int kRun = 8;
    const uint64_t steps = cols.lengths[0] | stride_bits(cols, 1) | stride_bits(rows) | stride_bits(batch);
    return (cols.strides[0] ^ 1) | steps % kRun | reinterpret_cast<uintptr_t>(data) % 16;
  }

  bool mappable(int64_t height, int64_t width) const {
    return MappedMatrix<MostRank>{data, batch, height, width, rows.strides[0]}.mappable();
  }

  const void* data;
  Dimensions<MostRank> batch, rows, cols;
};

template <int MostRank>
Status describe_groups(const Args& args, Call& call) {
  int64_t sizes[kGroups];
  KM_TRY(count_groups<MostRank>(args, sizes));
  call.g = sizes[kG];
  call.m = sizes[kM];
  call.row_tiles = call.g * ceil_div(call.m, 128);
  call.n = sizes[kN];
  call.k = sizes[kK];
  call.o = sizes[kO];
  if (call.g == 0 || call.m == 0 || call.o == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_pointer("a", args.a, bytes.a, call.k > 0));
  KM_TRY(check_pointer("b0", args.b0, bytes.b0, call.k > 0 && call.n > 0));
  KM_TRY(check_pointer("b1", args.b1, bytes.b1, call.n > 0));
  KM_TRY(check_pointer("c", args.c, bytes.c));

  uint64_t misalignment = 0;
  bool mappable = true;
  const auto add = [&](const void* data, const int64_t* strides, int rows, int cols) {
    const MergedTensor<MostRank> tensor(args, data, strides, rows, cols);
    misalignment |= tensor.misalignment();
    mappable &= tensor.mappable(sizes[rows], sizes[cols]);
    return tensor.packed();
  };
  call.a_layout = add(args.a, args.a_strides, kM, kK) ? ALayout::packed : ALayout::general;
  call.b0_layout = add(args.b0, args.b0_strides, kN, kK) ? B0Layout::packed : B0Layout::general;
  call.b1_layout = add(args.b1, args.b1_strides, kO, kN) ? B1Layout::packed : B1Layout::general;
  call.c_layout = add(args.c, args.c_strides, kM, kO) ? CLayout::packed : CLayout::general;
  call.aligned = misalignment == 0;
  call.mappable = mappable;
  return Status::ok();
}

Grouped grouped(const Args& args, const void* data, const int64_t* strides, int rows, int cols) {
  const MergedTensor<kMostRank> tensor(args, data, strides, rows, cols);
  return {const_cast<void*>(data), tensor.batch, tensor.rows, tensor.cols, tensor.misalignment() == 0};
}

Problem make_problem(const Args& args, const int64_t (&sizes)[kGroups]) {
  return {grouped(args, args.a, args.a_strides, kM, kK),
          grouped(args, args.b0, args.b0_strides, kN, kK),
          grouped(args, args.b1, args.b1_strides, kO, kN),
          grouped(args, args.c, args.c_strides, kM, kO),
          int(sizes[kG]),
          int(sizes[kM]),
          int(sizes[kN]),
          int(sizes[kK]),
          int(sizes[kO])};
}

Status check_memory(const Args& args) {
  Call types{};
  types.dtype = Dtype(args.dtype);
  const ElementBytes bytes = element_bytes(types);
  const auto region = [&](const char* name, const void* data, int element_bytes, const int64_t* strides,
                          int rows, int cols) {
    Region tensor(name, data, element_bytes);
    const int groups[] = {kG, rows, cols};
    for (int group : groups) {
      tensor.along(lengths_of(args, group), strides, args.dims[group]);
      strides += args.dims[group];
    }
    return tensor;
  };
  return check_no_overlap({region("c", args.c, bytes.c, args.c_strides, kM, kO)},
                          {region("a", args.a, bytes.a, args.a_strides, kM, kK),
                           region("b0", args.b0, bytes.b0, args.b0_strides, kN, kK),
                           region("b1", args.b1, bytes.b1, args.b1_strides, kO, kN)});
}

Status launch_portable(const Problem& problem, const ContractionInstance& instance, Launcher& launcher) {
  const auto& tile = instance.tile;
  const int64_t tiles = ceil_div(problem.m, tile.m) * ceil_div(problem.o, tile.o);
  KM_TRY(check_range("the number of C's tiles", tiles, 0, INT32_MAX / problem.g));
  KM_TRY(check_range("the number of B0's tiles", ceil_div(problem.n, tile.n) * ceil_div(problem.k, tile.k), 0,
                     kLongest));
  return launch_blocks(launcher, instance, tiles * problem.g, Params{problem, u32(tiles * problem.g), 0});
}

MappedMatrix<kMostRank> mapped(const Grouped& packed, int rows, int cols) {
  return {packed.data, packed.batch, rows, cols, packed.rows.strides[0]};
}

Status launch_wgmma(const Problem& problem, const Device& device, const ContractionInstance& instance,
                    Launcher& launcher) {
  const auto& tile = instance.tile;
  const int64_t rows = ceil_div(problem.m, tile.m * instance.cluster), cols = ceil_div(problem.o, tile.o);
  KM_TRY(check_range("the number of C's tiles", rows * cols, 0, INT32_MAX / problem.g));
  TmaParams params{{}, {}, {}, {}, problem.n, int(rows), int(cols), u32(rows * cols * problem.g)};
  KM_TRY(mapped(problem.a, problem.m, problem.k).encode(launcher, params.a, tile.m));
  KM_TRY(mapped(problem.b0, problem.n, problem.k).encode(launcher, params.b0, tile.n / instance.cluster));
  KM_TRY(mapped(problem.b1, problem.o, problem.n).encode(launcher, params.b1, tile.o / instance.cluster));
  KM_TRY(mapped(problem.c, problem.m, problem.o).encode(launcher, params.c, 16));
  const int64_t clusters = min(params.tiles, resident_clusters(device, instance.cluster));
  return launcher.launch(instance, {clusters * instance.cluster}, params);
}

}  // namespace

[[gnu::flatten]] Status describe(const Args& args, const Device&, Call& call) {
  bool one_dimension_each = true;
#pragma GCC unroll 5
  for (int rank : args.dims) one_dimension_each &= rank == 1;
  return one_dimension_each ? describe_groups<1>(args, call) : describe_groups<kMostRank>(args, call);
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  KM_TRY(check_memory(args));
  int64_t sizes[kGroups];
  KM_TRY(count_groups<kMostRank>(args, sizes));
  const Problem problem = make_problem(args, sizes);
  const ContractionInstance& instance = *plan.contraction;
  if (instance.pipeline == Pipeline::wgmma) return launch_wgmma(problem, device, instance, launcher);
  return launch_portable(problem, instance, launcher);
}

}  // namespace km::host::contraction
