// The least that counts as an instance on an emulator target. It includes nothing, to compile at once.
#pragma once

#define KM_INSTANCE(name, ...)                                                                  \
  extern "C" __attribute__((visibility("default"))) const unsigned km_geometry[3] = {64, 0, 4}; \
  extern "C" __attribute__((visibility("default"))) void name(const void*, const void*) {}
