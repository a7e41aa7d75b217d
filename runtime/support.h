// The little of the standard library that the runtime needs. Doing without the real one keeps the runtime
// quick to compile, and keeps libstdc++ out of the time and memory that loading a library takes.
#pragma once

#include <pthread.h>
#include <stdlib.h>

#include "status.h"

namespace km::host {

class Lock {
 public:
  explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  ~Lock() { pthread_mutex_unlock(&mutex_); }
  Lock(const Lock&) = delete;

 private:
  pthread_mutex_t& mutex_;
};

// A value that is written under a lock and read without one. Zeroed memory is a valid one.
template <class T>
class Published {
 public:
  T get() const { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }
  void set(T value) { __atomic_store_n(&value_, value, __ATOMIC_RELEASE); }

 private:
  T value_{};
};

// Owns a zeroed array of plain values.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  ~Buffer() { free(data_); }
  Buffer(const Buffer&) = delete;

  Status allocate(size_t count) {
    free(data_);
    data_ = static_cast<T*>(calloc(count ? count : 1, sizeof(T)));
    size_ = data_ ? count : 0;
    return data_ ? Status::ok() : Status::failure(KM_DEVICE_ERROR, "out of host memory");
  }

  // Leaves the memory allocated for the rest of the process.
  T* release() {
    T* data = data_;
    data_ = nullptr;
    return data;
  }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace km::host
