#include "status.h"

#include <stdio.h>

#include "text.h"

namespace km::host {
namespace {

thread_local char message[2048];

// Goes through a copy, because the values may include the previous message.
void set_message(const char* format, va_list values) {
  Text text;
  text.append_list(format, values);
  snprintf(message, sizeof message, "%.*s", static_cast<int>(sizeof message - 1), text.c_str());
}

}  // namespace

Status Status::invalid(const char* format, ...) {
  va_list values;
  va_start(values, format);
  set_message(format, values);
  va_end(values);
  return Status(KM_INVALID_ARGUMENT);
}

Status Status::failure(km_status code, const char* format, ...) {
  va_list values;
  va_start(values, format);
  set_message(format, values);
  va_end(values);
  return Status(code);
}

const char* Status::last_message() { return message; }

}  // namespace km::host
