// One emulated lane's asynchronous copies. Each lands at the last moment that hardware would allow.
#pragma once

#include <stdlib.h>
#include <string.h>

namespace km::host {

// Zeroed memory is an empty queue.
class CopyQueue {
 public:
  void clear() { size_ = committed_ = 0; }
  void commit() { ++committed_; }

  // False when the host is out of memory.
  bool push(void* destination, const void* source, unsigned bytes, unsigned source_bytes) {
    if (size_ == capacity_) {
      void* larger = realloc(copies_, (2 * capacity_ + 16) * sizeof(Copy));
      if (!larger) return false;
      copies_ = static_cast<Copy*>(larger);
      capacity_ = 2 * capacity_ + 16;
    }
    copies_[size_++] = {static_cast<char*>(destination), source, bytes, source_bytes, committed_};
    return true;
  }

  void land(int groups_left_pending) {
    unsigned landed = 0;
    for (; landed < size_ && copies_[landed].group < committed_ - groups_left_pending; ++landed) {
      const Copy& copy = copies_[landed];
      if (copy.source_bytes) memcpy(copy.destination, copy.source, copy.source_bytes);
      memset(copy.destination + copy.source_bytes, 0, copy.bytes - copy.source_bytes);
    }
    size_ -= landed;
    if (landed) memmove(copies_, copies_ + landed, size_ * sizeof(Copy));
  }

 private:
  struct Copy {
    char* destination;
    const void* source;
    unsigned bytes;
    unsigned source_bytes;
    int group;
  };

  Copy* copies_;
  unsigned size_;
  unsigned capacity_;
  int committed_;
};

}  // namespace km::host
