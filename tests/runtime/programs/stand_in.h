// What the stand-in drivers share. STAND_IN_DEVICES lists each device's architecture, with commas between.
#pragma once

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Function {
  char name[128];
  int device;
  int shared_limit;
};

inline const char* architecture(int device) {
  const char* list = getenv("STAND_IN_DEVICES");
  for (; list && device > 0; --device) list = strchr(list, ',') ? strchr(list, ',') + 1 : nullptr;
  return list && *list ? list : nullptr;
}

inline int device_count() {
  int count = 0;
  while (architecture(count)) ++count;
  return count;
}

inline const Elf64_Ehdr* copy_image(const void* image) {
  const auto* header = static_cast<const Elf64_Ehdr*>(image);
  const size_t bytes = header->e_shoff + header->e_shnum * header->e_shentsize;
  return static_cast<const Elf64_Ehdr*>(memcpy(malloc(bytes), image, bytes));
}

// Null if the image has no such name.
inline Function* find_function(const void* module, const char* name, int device) {
  const auto* header = static_cast<const Elf64_Ehdr*>(module);
  if (!memmem(module, header->e_shoff, name, strlen(name) + 1)) return nullptr;
  auto* function = new Function{{}, device, 0};
  snprintf(function->name, sizeof function->name, "%s", name);
  printf("load %s machine=%d device=%d\n", name, header->e_machine, device);
  return function;
}

inline void record_launch(const Function& function, const unsigned (&geometry)[7], void* stream,
                          const void* params, size_t bytes) {
  char hex[256] = {};
  for (size_t i = 0; i < bytes; ++i)
    sprintf(hex + 2 * i, "%02x", static_cast<const unsigned char*>(params)[i]);
  const auto [x, y, z, threads_x, threads_y, threads_z, shared] = geometry;
  printf("launch %s grid=%u,%u,%u block=%u,%u,%u shared=%u stream=%p params=%s\n", function.name, x, y, z,
         threads_x, threads_y, threads_z, shared, stream, hex);
}

// An event holds the square of how many were recorded before it, so each repeat has a time of its own.
inline void record_event(void* event) {
  static int recorded;
  *static_cast<float*>(event) = recorded * recorded;
  ++recorded;
  printf("record\n");
}

inline float elapsed(void* start, void* stop) {
  return *static_cast<float*>(stop) - *static_cast<float*>(start);
}
