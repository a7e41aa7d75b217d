// Computes c = a·bᵀ in bf16 with the library that CMake has built, and checks it.
#include <kernelmill.h>

#include <cstring>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

constexpr int kM = 20, kN = 24, kK = 40;

void check(km_status status) {
  if (status != KM_SUCCESS) throw std::runtime_error(km_last_error());
}

std::shared_ptr<void> allocate(size_t bytes) {
  void* pointer = nullptr;
  if (bytes) check(km_device_alloc(KM_CURRENT_TARGET, bytes, &pointer));
  return {pointer, [](void* owned) { km_device_free(KM_CURRENT_TARGET, owned); }};
}

// Exact for whole numbers up to 256, which is as far as these sums go.
uint16_t to_bf16(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits >> 16;
}

int element(int row, int k) { return (row + row * k) % 5 - 2; }

std::shared_ptr<void> matrix(int rows) {
  std::vector<uint16_t> values;
  for (int i = 0; i < rows * kK; ++i) values.push_back(to_bf16(element(i / kK, i % kK)));
  const auto memory = allocate(2 * values.size());
  check(km_device_copy(KM_CURRENT_TARGET, memory.get(), values.data(), 2 * values.size()));
  return memory;
}

std::vector<uint16_t> multiply() {
  const auto a = matrix(kM), b = matrix(kN), c = allocate(2 * kM * kN);
  km_gemm_args args{};
  args.struct_size = sizeof args;
  args.dtype = KM_GEMM_DTYPE_BF16;
  args.m = kM, args.n = kN, args.k = kK;
  args.a = a.get(), args.a_strides[0] = kK, args.a_strides[1] = 1;
  args.b = b.get(), args.b_strides[0] = 1, args.b_strides[1] = kK;
  args.c = c.get(), args.c_strides[0] = kN, args.c_strides[1] = 1;

  km_stream_config config{};
  config.struct_size = sizeof config;
  check(km_gemm_workspace_size(&args, &config, &config.workspace_size));
  const auto workspace = allocate(config.workspace_size);
  config.workspace = workspace.get();
  check(km_gemm(&args, &config));

  std::vector<uint16_t> result(kM * kN);
  check(km_device_copy(KM_CURRENT_TARGET, result.data(), c.get(), 2 * result.size()));
  return result;
}

}  // namespace

int main() try {
  const std::vector<uint16_t> c = multiply();
  int wrong = 0;
  for (int i = 0; i < kM * kN; ++i) {
    int sum = 0;
    for (int k = 0; k < kK; ++k) sum += element(i / kN, k) * element(i % kN, k);
    wrong += c[i] != to_bf16(sum);
  }
  std::cout << wrong << " of " << c.size() << " elements are wrong\n";
  return wrong != 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
