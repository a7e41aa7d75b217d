#include "known_host.h"

namespace km::host::known {

Status describe(const Args&, const Device&, Call&) { return Status::nothing_to_do(); }
size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }
Status launch(const Args&, const Device&, const Plan&, Launcher&) { return Status::ok(); }

}  // namespace km::host::known
