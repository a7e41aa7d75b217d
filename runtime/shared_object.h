// Libraries that are opened at run time, so that a kernelmill library loads where they are missing.
#pragma once

#include <dlfcn.h>

namespace km::host {

class SharedObject {
 public:
  // Prefers a copy that the process already has: streams and pointers belong to that one.
  template <int kCount>
  explicit SharedObject(const char* const (&names)[kCount]) {
    for (const char* name : names) {
      if (!handle_) handle_ = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    }
    for (const char* name : names) {
      if (!handle_) handle_ = dlopen(name, RTLD_LAZY);
    }
  }

  explicit operator bool() const { return handle_ != nullptr; }

  template <class Function>
  bool find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    return function != nullptr;
  }

  template <class Function>
  void require(const char* symbol, Function*& function) {
    if (!find(symbol, function)) missing_ = symbol;
  }

  // A required symbol that was not found, or null.
  const char* missing() const { return missing_; }

 private:
  void* handle_ = nullptr;
  const char* missing_ = nullptr;
};

}  // namespace km::host
