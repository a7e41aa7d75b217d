// A line of text built in place, for messages and traces.
#pragma once

#include <stdarg.h>

#include "status.h"

namespace km::host {

class Text {
 public:
  Text() { characters_[0] = '\0'; }

  // What does not fit is dropped.
  void append(const char* format, ...) KM_PRINTF(2);
  void append_list(const char* format, va_list values);

  const char* c_str() const { return characters_; }
  size_t size() const { return size_; }
  bool full() const { return size_ == kCapacity - 1; }

  static constexpr size_t kCapacity = 16384;

 private:
  size_t size_ = 0;
  char characters_[kCapacity];
};

}  // namespace km::host
