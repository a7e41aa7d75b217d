// The matrix instructions' layouts. A is [m][k], B is [n][k] and C is [m][n].
#pragma once

#include "kernelmill/core/layout.h"

#if defined(KM_EMULATED)
#include "kernelmill/warp/emulated_instruction.h"
#elif defined(__NVCC__)
#include "kernelmill/arch/nvidia/matrix.h"
#else
#include "kernelmill/arch/amd/matrix.h"
#endif

namespace km::mma {

using bits::cols;
using bits::join;
using bits::rows;

template <class AElement, class BElement, class ALayout, class BLayout, class CLayout>
struct Instruction {
  using AType = AElement;
  using BType = BElement;
  using A = ALayout;
  using B = BLayout;
  using C = CLayout;
  using Swapped = Instruction<BElement, AElement, A, B, C>;

  KM_DEVICE static void run(SumOf<AElement>* c, const u32* a, const u32* b) {
    matrix_instruction<Instruction>(c, a, b);
  }
};

// An MFMA operand: 2^RowBits rows along the lanes, each lane with 2^SlotBits consecutive k.
template <int RowBits, int SlotBits>
using MfmaOperand = Layout<join(rows(0, RowBits), cols(SlotBits, 6 - RowBits)), cols(0, SlotBits)>;
using Mfma32Result = Layout<join(cols(0, 5), rows(2, 1)), join(rows(0, 2), rows(3, 2))>;
using Mfma16Result = Layout<join(cols(0, 4), rows(2, 2)), rows(0, 2)>;

template <class A, class B>
using mfma_32x32x8 = Instruction<A, B, MfmaOperand<5, 2>, MfmaOperand<5, 2>, Mfma32Result>;
template <class A, class B>
using mfma_32x32x16 = Instruction<A, B, MfmaOperand<5, 3>, MfmaOperand<5, 3>, Mfma32Result>;
template <class A, class B>
using mfma_32x32x16_f8 = mfma_32x32x16<A, B>;
template <class A, class B>
using mfma_16x16x16 = Instruction<A, B, MfmaOperand<4, 2>, MfmaOperand<4, 2>, Mfma16Result>;
template <class A, class B>
using mfma_16x16x32 = Instruction<A, B, MfmaOperand<4, 3>, MfmaOperand<4, 3>, Mfma16Result>;
template <class A, class B>
using mfma_32x32x8_i8 = mfma_32x32x8<A, B>;
template <class A, class B>
using mfma_32x32x16_i8 = mfma_32x32x16<A, B>;
template <class A, class B>
using mfma_32x32x32_i8 = Instruction<A, B, MfmaOperand<5, 4>, MfmaOperand<5, 4>, Mfma32Result>;
// Without block scales, any order of k that A and B share gives the same sums.
template <class A, class B>
using mfma_32x32x64_f8 = Instruction<A, B, MfmaOperand<5, 5>, MfmaOperand<5, 5>, Mfma32Result>;

// Sixteen independent products, four lanes each.
inline constexpr bits::Map kSixteenBlocks = bits::run(bits::kBlock, 0, 4);
using Mfma4Operand = Layout<join(rows(0, 2), kSixteenBlocks), cols(0, 2)>;
template <class A, class B>
using mfma_4x4x4 =
    Instruction<A, B, Mfma4Operand, Mfma4Operand, Layout<join(cols(0, 2), kSixteenBlocks), rows(0, 2)>>;

using WmmaOperand = If<kHasRepeatedOperands, Layout<join(rows(0, 4), bits::kRepeat), cols(0, 4)>,
                       Layout<join(rows(0, 4), cols(2, 1)), join(cols(0, 2), cols(3, 1))>>;
using WmmaResult = If<kHasRepeatedOperands, Layout<join(cols(0, 4), rows(0, 1)), rows(1, 3)>,
                      Layout<join(cols(0, 4), rows(3, 1)), rows(0, 3)>>;
template <class A, class B>
using wmma_16x16x16 = Instruction<A, B, WmmaOperand, WmmaOperand, WmmaResult>;
using WmmaBytes = If<kHasRepeatedOperands, WmmaOperand, Layout<join(rows(0, 4), cols(3, 1)), cols(0, 3)>>;
template <class A, class B>
using wmma_16x16x16_i8 = Instruction<A, B, WmmaBytes, WmmaBytes, WmmaResult>;

// mma.sync: four lanes share 16 bytes of a row, and each has 2^WordBits elements in a register.
template <int WordBits, bits::Map Registers>
using MmaFragment = Layout<join(cols(WordBits, 2), rows(0, 3)), join(cols(0, WordBits), Registers)>;
using MmaResult = MmaFragment<1, rows(3, 1)>;

template <class A, class B>
using mma_16x8x16 =
    Instruction<A, B, MmaFragment<1, join(rows(3, 1), cols(3, 1))>, MmaFragment<1, cols(3, 1)>, MmaResult>;
template <class A, class B>
using mma_16x8x32 =
    Instruction<A, B, MmaFragment<2, join(rows(3, 1), cols(4, 1))>, MmaFragment<2, cols(4, 1)>, MmaResult>;
template <class A, class B>
using mma_16x8x32_i8 = mma_16x8x32<A, B>;

}  // namespace km::mma
