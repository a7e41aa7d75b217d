// What CDNA adds: buffers, whose bounds the hardware checks, and control over the order of issue.
#pragma once

#include "kernelmill/arch/arch.h"

namespace km::cdna {

// An offset that lies past the end of any buffer.
inline constexpr u32 kOutsideBuffer = 1u << 31;

}  // namespace km::cdna

#if defined(KM_EMULATED)
#include "kernelmill/arch/emu/cdna.h"
#else
#include "kernelmill/arch/amd/cdna.h"
#endif
