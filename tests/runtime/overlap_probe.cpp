// Lets test_overlap.py call the runtime's inline helpers.
#include "long_grids.h"
#include "overlap.h"

using namespace km::host;

namespace {

// From an address, an element's bytes, a rank, the lengths and the strides.
Region region(const int64_t* numbers) {
  const int rank = numbers[2];
  return Region("", reinterpret_cast<void*>(numbers[0]), numbers[1])
      .along(numbers + 3, numbers + 3 + rank, rank);
}

struct Params {
  int64_t first_block;
};

struct Recorder {
  int64_t* next;

  Status launch(const Instance&, Grid grid, const Params& params) {
    *next++ = params.first_block;
    *next++ = grid.x;
    return Status::ok();
  }
};

}  // namespace

extern "C" int may_overlap(const int64_t* one, const int64_t* other) {
  return region(one).may_overlap(region(other));
}

extern "C" int may_overlap_itself(const int64_t* one) { return region(one).may_overlap_itself(); }

extern "C" int launch_pieces(int threads, int blocks, int64_t* pieces) {
  Recorder recorder{pieces};
  if (launch_blocks(recorder, Instance{0, 0, threads, 0, 0}, blocks, Params{}).failed()) return 0;
  return (recorder.next - pieces) / 2;
}
