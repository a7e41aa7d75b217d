// What an emulated instance and the runtime's emulator agree on.
#pragma once

namespace km::emu {

struct Lane {
  unsigned thread;
  unsigned block[3];
  unsigned grid[3];
  void* shared;
};

inline constexpr unsigned kMaxGatherBytes = 128;

struct Hooks {
  const Lane* (*lane)();
  void (*block_barrier)();
  // Waits for the whole wave. Lane l's bytes are at l * bytes, until the caller's next gather or barrier.
  const void* (*wave_gather)(const void* mine, unsigned bytes);
  // Fails the launch if a lane had returned before the last gather.
  void (*need_whole_wave)();
  // Copies source_bytes and fills up to bytes with zeros, but not before the wait that covers it.
  void (*copy_async)(void* shared, const void* global, unsigned bytes, unsigned source_bytes);
  void (*commit_copies)();
  void (*wait_copies)(int groups_left_pending);
};

// An instance's entry point, called once for each lane.
using Entry = void (*)(const Hooks*, const void* params);

}  // namespace km::emu
