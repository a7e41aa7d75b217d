// What the runtime asks of HIP, CUDA and the emulator.
#pragma once

#include "support.h"
#include "table.h"

namespace km::host {

struct Launch {
  void* function;
  unsigned grid[3];
  unsigned threads;
  unsigned wave_size;
  unsigned shared_bytes;
  const void* params;
  size_t params_bytes;
  void* stream;
  bool overlaps_previous;
};

// Everything acts on the calling thread's current device.
class Backend {
 public:
  // Makes sure that a device is current, and gives a number that tells where loaded code is valid.
  virtual Status current(void* stream, uint64_t& identity) = 0;
  virtual Status count(int32_t& devices) = 0;
  virtual Status make_current(int32_t ordinal) = 0;
  // Fills all but struct_size and target.
  virtual Status inspect(km_device_info& info) = 0;

  virtual Status load(Buffer<char>& image, const Instance& instance, void*& function) = 0;
  virtual Status launch(const Launch& launch) = 0;
  virtual Status fill(void* memory, int byte, size_t bytes, void* stream) = 0;
  virtual Status encode(void*, const TensorMapShape&) {
    return Status::invalid("only NVIDIA GPUs have tensor maps");
  }

  virtual Status create_event(void*& event) = 0;
  virtual Status record(void* event, void* stream) = 0;
  virtual Status wait_and_measure(void* start, void* stop, float& milliseconds) = 0;
  virtual void destroy_event(void* event) = 0;

  virtual Status allocate(size_t bytes, void*& memory) = 0;
  virtual Status deallocate(void* memory) = 0;
  virtual Status copy(void* destination, const void* source, size_t bytes) = 0;
  virtual Status synchronize() = 0;
};

Backend& emulator_backend();

// Each is called once. It fails if the machine lacks the vendor's runtime, or has none of its GPUs.
Status open_hip(Backend*& backend);
Status open_cuda(Backend*& backend);

}  // namespace km::host
