// With KERNELMILL_TRACE set to a file, each distinct call is appended to it as a line of JSON.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "request.h"

namespace km::host {

bool tracing;

namespace {

constexpr int kTraceVersion = 1;
constexpr uintptr_t kLargestAlignment = 256;

int trace_file = -1;
const char* trace_path;
Published<int> write_error;  // An errno, once a line has been lost.

[[gnu::constructor]] void open_trace() {
  const char* path = secure_getenv("KERNELMILL_TRACE");
  if (!path || !*path) return;
  trace_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  tracing = trace_file >= 0;
  if (tracing) {
    trace_path = strdup(path);
  } else {
    fprintf(stderr, "kernelmill: nothing is traced, since KERNELMILL_TRACE=%s cannot be opened: %m\n", path);
  }
}

// A call never prints, and a full disk must not stop a program, so the loss is told at its end.
[[gnu::destructor]] void report_lost_lines() {
  if (!write_error.get()) return;
  fprintf(stderr, "kernelmill: the trace %s lacks calls, since a write failed: %s\n", trace_path,
          strerror(write_error.get()));
}

template <class T>
T member(const Request& request, size_t offset, uint32_t index = 0) {
  T value;
  memcpy(&value, static_cast<const char*>(request.args) + offset + index * sizeof(T), sizeof(T));
  return value;
}

// Seeds, scales, addresses and strides may change with every call, so they do not make a call distinct.
uint64_t fingerprint(const Request& request) {
  uint64_t hash = reinterpret_cast<uintptr_t>(request.table);
  const auto mix = [&hash](uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  mix(request.demand.key);
  for (uint32_t fact = 0; fact < request.signature.facts.size; ++fact) mix(request.demand.facts[fact]);
  for (const ArgumentSignature& argument : request.signature.arguments) {
    for (uint32_t i = 0; i == 0 || i < argument.count; ++i) {
      if (argument.kind == argument.int64) mix(member<int64_t>(request, argument.offset, i));
      if (argument.kind == argument.int32 || argument.kind == argument.word) {
        mix(member<int32_t>(request, argument.offset, i));
      }
    }
  }
  return hash | 1;
}

// A hash set in which 0 is an empty slot.
class Seen {
 public:
  bool add(uint64_t hash) {
    const Lock lock(mutex_);
    if (2 * count_ >= capacity_ && !grow()) return true;
    uint64_t& slot = find(slots_, capacity_, hash);
    if (slot) return false;
    slot = hash;
    ++count_;
    return true;
  }

 private:
  static uint64_t& find(uint64_t* slots, size_t capacity, uint64_t hash) {
    size_t index = hash >> 1 & (capacity - 1);
    while (slots[index] && slots[index] != hash) index = (index + 1) & (capacity - 1);
    return slots[index];
  }

  bool grow() {
    const size_t capacity = capacity_ ? 2 * capacity_ : 256;
    auto* slots = static_cast<uint64_t*>(calloc(capacity, sizeof(uint64_t)));
    if (!slots) return false;
    for (size_t i = 0; i < capacity_; ++i) {
      if (slots_[i]) find(slots, capacity, slots_[i]) = slots_[i];
    }
    free(slots_);
    slots_ = slots;
    capacity_ = capacity;
    return true;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  uint64_t* slots_ = nullptr;
  size_t capacity_ = 0;
  size_t count_ = 0;
};

Seen seen;

void append_float(Text& line, float value) {
  if (__builtin_isnan(value)) return line.append("NaN");
  if (__builtin_isinf(value)) return line.append(value < 0 ? "-Infinity" : "Infinity");
  char digits[32];
  snprintf(digits, sizeof digits, "%.9g", value);
  if (char* comma = strchr(digits, ',')) *comma = '.';  // The program's locale may have a decimal comma.
  line.append("%s", digits);
}

void append_scalar(Text& line, const Request& request, const ArgumentSignature& argument, uint32_t index) {
  const size_t offset = argument.offset;
  switch (argument.kind) {
    case ArgumentSignature::int32:
      return line.append("%" PRId32, member<int32_t>(request, offset, index));
    case ArgumentSignature::int64:
      return line.append("%" PRId64, member<int64_t>(request, offset, index));
    case ArgumentSignature::uint64:
      return line.append("%" PRIu64, member<uint64_t>(request, offset, index));
    case ArgumentSignature::float32:
      return append_float(line, member<float>(request, offset, index));
    case ArgumentSignature::boolean:
      return line.append(member<int32_t>(request, offset, index) ? "true" : "false");
    case ArgumentSignature::word:
      return line.append("%s", argument.values[member<int32_t>(request, offset, index)]);
    case ArgumentSignature::pointer:
      return line.append("%" PRId64, member<int64_t>(request, offset + sizeof(void*), index));
  }
}

void append_argument(Text& line, const Request& request, const ArgumentSignature& argument) {
  const bool is_pointer = argument.kind == ArgumentSignature::pointer;
  if (is_pointer) {
    const uintptr_t address = member<uintptr_t>(request, argument.offset);
    if (!address) return line.append("null");
    line.append("{\"alignment\":%d,\"strides\":", 1 << __builtin_ctzll(address | kLargestAlignment));
  } else if (argument.count == 0) {
    return append_scalar(line, request, argument, 0);
  }
  line.append("[");
  for (uint32_t i = 0; i < argument.count; ++i) {
    if (i) line.append(",");
    append_scalar(line, request, argument, i);
  }
  line.append(is_pointer ? "]}" : "]");
}

const char* comma(uint32_t index) { return index ? "," : ""; }

[[gnu::noinline]] void write_line(const Request& request) {
  Text line;
  write_json(request, line);
  line.append("\n");
  if (line.full()) return write_error.set(EMSGSIZE);
  // One write, so that the lines of several processes never mix. A second one gives the cause of a short one.
  for (size_t done = 0; done < line.size();) {
    const ssize_t written = write(trace_file, line.c_str() + done, line.size() - done);
    if (written < 0 && errno != EINTR) return write_error.set(errno);
    if (written > 0) done += written;
  }
}

}  // namespace

void write_json(const Request& request, Text& line) {
  const Signature& signature = request.signature;
  line.append("{\"version\":%d,\"operator\":\"%s\",\"target\":\"%s\",\"served\":%s,\"instances\":[",
              kTraceVersion, signature.name, request.context->target().name.get(),
              request.route || !request.has_work ? "true" : "false");
  for (uint32_t i = 0; request.route && i < request.route->size; ++i) {
    line.append("%s\"%s\"", comma(i), table::name_of(*request.plan[(*request.route)[i]]));
  }
  line.append("],\"traits\":{");
  for (uint32_t i = 0; request.has_work && i < signature.traits.size; ++i) {
    const TraitSignature& trait = signature.traits[i];
    line.append("%s\"%s\":%s", comma(i), trait.name,
                request.fits(i) ? trait.values[request.digit(i)] : "null");
  }
  line.append("},\"facts\":{");
  for (uint32_t i = 0; request.has_work && i < signature.facts.size; ++i) {
    line.append("%s\"%s\":%" PRId64, comma(i), signature.facts[i], request.demand.facts[i]);
  }
  line.append("},\"compute_units\":%d,\"arguments\":{", request.context->device().compute_units);
  for (uint32_t i = 0; i < signature.arguments.size; ++i) {
    line.append("%s\"%s\":", comma(i), signature.arguments[i].name);
    append_argument(line, request, signature.arguments[i]);
  }
  line.append("}}");
}

void trace(const Request& request) {
  if (seen.add(fingerprint(request))) write_line(request);
}

}  // namespace km::host
