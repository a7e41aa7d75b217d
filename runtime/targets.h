// The library's targets, and the back ends that can run them on this machine.
#pragma once

#include "backend.h"

namespace km::host {

Status check_target_number(int32_t number);
Status find_target_number(const char* name, int32_t& number);

// Opens the vendor's runtime on first use. Null when the machine has none of the vendor's GPUs.
Backend* backend_for(const table::Target& target);
// The back end for a C target number, whether or not its current device suits the library.
Status find_backend(int32_t number, Backend*& backend);
// A target of the first vendor that has a GPU here, or else the first emulator; null if there is neither.
const table::Target* first_target_with_backend();

bool runs_on(const table::Target& target, const char* architecture);
const table::Target* best_target_for(const char* architecture);  // Null if none runs on it.

// Failures that say what the machine has and what the library holds.
Status no_gpu();
Status wrong_gpu(const km_device_info& device);

}  // namespace km::host
