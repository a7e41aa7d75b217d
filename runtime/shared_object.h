// Libraries that are opened at run time, so that a kernelmill library loads where they are missing.
#pragma once

#include <dlfcn.h>

namespace km::host {

class SharedObject {
 public:
  SharedObject() = default;

  template <int kCount>
  explicit SharedObject(const char* const (&names)[kCount]) {
    if (!take_loaded(names)) open_any(names);
  }

  // A copy that the process already has comes first: streams and pointers belong to that one.
  template <int kCount>
  bool take_loaded(const char* const (&names)[kCount]) {
    return open_any(names, RTLD_NOLOAD);
  }

  template <int kCount>
  bool open_any(const char* const (&names)[kCount], int flags = 0) {
    for (const char* name : names) {
      if (open(name, flags)) return true;
    }
    return false;
  }

  bool open(const char* name, int flags = 0) { return (handle_ = dlopen(name, RTLD_LAZY | flags)); }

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
