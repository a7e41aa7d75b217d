// The outcome of a step. A failure's message is kept for each thread, so a Status is only an integer.
#pragma once

#include "api.h"

#define KM_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

// Returns from the enclosing function if `expression` fails.
#define KM_TRY(expression)                                           \
  do {                                                               \
    const ::km::host::Status km_outcome = (expression);              \
    if (__builtin_expect(km_outcome.failed(), 0)) return km_outcome; \
  } while (false)

namespace km::host {

class [[nodiscard]] Status {
 public:
  static Status ok() { return Status(KM_SUCCESS); }
  // A valid call with an empty result: it succeeds without choosing an instance.
  static Status nothing_to_do() { return Status(kNothingToDo); }
  [[gnu::cold]] static Status invalid(const char* format, ...) KM_PRINTF(1);
  // The arguments may include last_message().
  [[gnu::cold]] static Status failure(km_status code, const char* format, ...) KM_PRINTF(2);
  static const char* last_message();

  bool failed() const { return code_ > 0; }
  bool has_work() const { return code_ == KM_SUCCESS; }
  km_status code() const { return failed() ? static_cast<km_status>(code_) : KM_SUCCESS; }

 private:
  static constexpr int kNothingToDo = -1;
  explicit Status(int code) : code_(code) {}
  int code_;
};

}  // namespace km::host
