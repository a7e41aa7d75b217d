// The target's primitives. Each back end defines the same names.
#pragma once

#if defined(KM_EMULATED)
#include "kernelmill/arch/emu/arithmetic.h"
#include "kernelmill/arch/emu/execution.h"
#include "kernelmill/arch/emu/memory.h"
#elif defined(__NVCC__)
#include "kernelmill/arch/nvidia/arithmetic.h"
#include "kernelmill/arch/nvidia/execution.h"
#include "kernelmill/arch/nvidia/memory.h"
#else
#include "kernelmill/arch/amd/arithmetic.h"
#include "kernelmill/arch/amd/execution.h"
#include "kernelmill/arch/amd/memory.h"
#endif
