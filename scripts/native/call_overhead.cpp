// Times a library's call against launching the same kernel, with the same bytes, straight through the driver.
#include <cuda.h>

#include <chrono>

#include "api.h"

#define CHECK(call) \
  if (const int error = (call)) return error

using Call = km_status (*)(const void* args, const km_stream_config*);

// Few enough that the driver's queue never fills, which would time the GPU and not the host.
constexpr int kBatch = 200;

template <class Launch>
static int time_batch(CUstream stream, double& nanoseconds, Launch launch) {
  CHECK(cuStreamSynchronize(stream));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kBatch; ++i) CHECK(launch());
  nanoseconds =
      std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / kBatch;
  return 0;
}

// Returns 0, a km_status, a CUresult, or -1 if the call is not exactly one launch.
extern "C" int measure(Call call, const void* args, km_stream_config* config, int rounds, double* call_ns,
                       double* bare_ns) {
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  config->stream = stream;

  // Capturing the call shows what it launches.
  CUgraph graph;
  CUgraphNode node;
  CUDA_KERNEL_NODE_PARAMS bare = {};
  size_t nodes = 0;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(call(args, config));
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
  if (nodes != 1) return -1;
  CHECK(cuGraphGetNodes(graph, &node, &nodes));
  CHECK(cuGraphKernelNodeGetParams(node, &bare));

  for (int round = 0; round < rounds; ++round) {
    CHECK(time_batch(stream, call_ns[round], [&] { return call(args, config); }));
    CHECK(time_batch(stream, bare_ns[round], [&] {
      return cuLaunchKernel(bare.func, bare.gridDimX, bare.gridDimY, bare.gridDimZ, bare.blockDimX,
                            bare.blockDimY, bare.blockDimZ, bare.sharedMemBytes, stream, bare.kernelParams,
                            nullptr);
    }));
  }
  return cuStreamSynchronize(stream);
}
