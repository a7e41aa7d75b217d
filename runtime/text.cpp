#include "text.h"

#include <stdio.h>

namespace km::host {

void Text::append(const char* format, ...) {
  va_list values;
  va_start(values, format);
  append_list(format, values);
  va_end(values);
}

void Text::append_list(const char* format, va_list values) {
  const int wanted = vsnprintf(characters_ + size_, kCapacity - size_, format, values);
  if (wanted > 0) size_ = size_ + wanted < kCapacity ? size_ + wanted : kCapacity - 1;
}

}  // namespace km::host
