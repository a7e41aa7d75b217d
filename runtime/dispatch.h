// Choosing instances from the table. space/serving/dispatch.py does the same in Python.
#pragma once

#include "request.h"

namespace km::host {

// Null if no instance of the kernel serves the call.
const Instance* best_instance(const Request& request, uint32_t kernel);

// Fills in the plan from the first route whose every kernel has an instance.
bool dispatch(Request& request);

}  // namespace km::host
