#include "../gemm/tensor_maps.h"
#include "contraction_host.h"
#include "kernelmill/ops/contraction/params.h"

namespace km::host::contraction {
namespace {

using namespace km::contraction;

enum GroupName { kG, kM, kN, kK, kO, kGroups };

const int64_t* lengths_of(const Args& args, int group) {
  const int64_t* const lengths[] = {args.g, args.m, args.n, args.k, args.o};
  return lengths[group];
}

// `strides` are those of G's dimensions, then of the rows' and the columns'.
Grouped grouped(const Args& args, const void* data, const int64_t* strides, int rows, int cols) {
  const auto take = [&](int group) {
    const Group merged = merge<kMostRank>(lengths_of(args, group), strides, args.dims[group]);
    strides += args.dims[group];
    return merged;
  };
  Grouped tensor{const_cast<void*>(data), take(kG), take(rows), take(cols), false};
  constexpr int kRun = 8;
  const uint64_t steps = tensor.cols.lengths[0] | stride_bits(tensor.cols, 1) | stride_bits(tensor.rows) |
                         stride_bits(tensor.batch);
  tensor.by_runs =
      tensor.cols.strides[0] == 1 && steps % kRun == 0 && reinterpret_cast<uintptr_t>(data) % 16 == 0;
  return tensor;
}

Status make_problem(const Args& args, Problem& problem) {
  constexpr const char* kNames[] = {"g", "m", "n", "k", "o"};
  int64_t sizes[kGroups];
  for (int group = 0; group < kGroups; ++group) {
    KM_TRY(check_range("each of dims", args.dims[group], 1, kMostRank));
    KM_TRY(count_elements(kNames[group], lengths_of(args, group), args.dims[group], sizes[group]));
  }
  problem = {grouped(args, args.a, args.a_strides, kM, kK),
             grouped(args, args.b0, args.b0_strides, kN, kK),
             grouped(args, args.b1, args.b1_strides, kO, kN),
             grouped(args, args.c, args.c_strides, kM, kO),
             int(sizes[kG]),
             int(sizes[kM]),
             int(sizes[kN]),
             int(sizes[kK]),
             int(sizes[kO])};
  return Status::ok();
}

template <class Layout>
Layout layout_of(const Grouped& tensor) {
  return tensor.batch.rank * tensor.rows.rank * tensor.cols.rank == 1 ? Layout::packed : Layout::general;
}

Status launch_portable(const Problem& problem, const ContractionInstance& instance, Launcher& launcher) {
  const auto& tile = instance.tile;
  const int64_t tiles = ceil_div(problem.m, tile.m) * ceil_div(problem.o, tile.o);
  KM_TRY(check_range("the number of C's tiles", tiles, 0, INT32_MAX));
  KM_TRY(check_range("the number of B0's tiles", ceil_div(problem.n, tile.n) * ceil_div(problem.k, tile.k), 0,
                     kLongest));
  return launcher.launch(instance, {tiles * problem.g}, Params{problem});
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
  Problem problem;
  KM_TRY(make_problem(args, problem));
  if (problem.g == 0 || problem.m == 0 || problem.o == 0) return Status::nothing_to_do();
  const ElementBytes bytes = element_bytes(call);
  KM_TRY(check_pointer("a", args.a, bytes.a, problem.k > 0));
  KM_TRY(check_pointer("b0", args.b0, bytes.b0, problem.k > 0 && problem.n > 0));
  KM_TRY(check_pointer("b1", args.b1, bytes.b1, problem.n > 0));
  KM_TRY(check_pointer("c", args.c, bytes.c));

  call.a_layout = layout_of<ALayout>(problem.a);
  call.b0_layout = layout_of<B0Layout>(problem.b0);
  call.b1_layout = layout_of<B1Layout>(problem.b1);
  call.c_layout = layout_of<CLayout>(problem.c);
  call.g = problem.g;
  call.m = problem.m;
  call.n = problem.n;
  call.k = problem.k;
  call.o = problem.o;
  call.aligned = problem.a.by_runs && problem.b0.by_runs && problem.b1.by_runs && problem.c.by_runs;
  call.mappable = mapped(problem.a, problem.m, problem.k).mappable() &&
                  mapped(problem.b0, problem.n, problem.k).mappable() &&
                  mapped(problem.b1, problem.o, problem.n).mappable() &&
                  mapped(problem.c, problem.m, problem.o).mappable();
  return Status::ok();
}

size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }

Status launch(const Args& args, const Device& device, const Plan& plan, Launcher& launcher) {
  Problem problem;
  KM_TRY(make_problem(args, problem));
  const ContractionInstance& instance = *plan.contraction;
  if (instance.pipeline == Pipeline::wgmma) return launch_wgmma(problem, device, instance, launcher);
  return launch_portable(problem, instance, launcher);
}

}  // namespace km::host::contraction
