// What CDNA 3 and 4 add: loads that go straight to LDS, and control over the order of issue.
#pragma once

#include "kernelmill/arch/target.h"

namespace km::cdna {

// What each lane moves in one direct load.
inline constexpr int kDirectBytes = kFamily == Family::cdna4 ? 16 : 4;

}  // namespace km::cdna

#if defined(KM_EMULATED)
#include "kernelmill/arch/emu/cdna.h"
#else
#include "kernelmill/arch/amd/cdna.h"
#endif
