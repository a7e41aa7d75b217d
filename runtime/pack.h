// Reads code objects from a target's pack, which is inside the library or a file beside it.
#pragma once

#include "support.h"
#include "table.h"

namespace km::host {

const char* library_folder();

// Not for two threads at once.
class Pack {
 public:
  explicit Pack(const table::Target& target) : target_(target) {}

  Status read(const Instance& instance, Buffer<char>& image);

 private:
  Status open_file();
  Status damaged(const char* cause);

  const table::Target& target_;
  int file_ = -1;  // Stays open, so that a rebuild does not take the code away from a running program.
};

}  // namespace km::host
