// Warp GEMMs: one matrix instruction, wrapped in adapters. Each adapter has the members of what it wraps.
#pragma once

#include "kernelmill/warp/instructions.h"

namespace km {

namespace adapter {

template <class L, int Axis, int Shift>
using BlocksAs = Layout<bits::relabel(L::kLanes, bits::kBlock, Axis, Shift), L::kSlots>;

// Lays an instruction's independent blocks side by side along M, all with the same B.
template <class Base>
struct BlocksAlongM : Base {
  using A = BlocksAs<typename Base::A, bits::kRow, log2_exact(Base::A::kRows)>;
  using B = BlocksAs<typename Base::B, bits::kRepeat, 0>;
  using C = BlocksAs<typename Base::C, bits::kRow, log2_exact(Base::C::kRows)>;
};

template <class Base>
struct BlocksAlongN : Base {
  using A = BlocksAs<typename Base::A, bits::kRepeat, 0>;
  using B = BlocksAs<typename Base::B, bits::kRow, log2_exact(Base::B::kRows)>;
  using C = BlocksAs<typename Base::C, bits::kCol, log2_exact(Base::C::kCols)>;
};

// Runs the instruction Times along K. A sum's order is free, so each lane takes consecutive k.
template <class Base, int Times>
struct IterateK : Base {
  template <class L, int SlotBits = log2_exact(L::kSize * Times)>
  using Longer = Layout<bits::renumber(L::kLanes, bits::kCol, SlotBits), bits::cols(0, SlotBits)>;
  using A = Longer<typename Base::A>;
  using B = Longer<typename Base::B>;

  KM_DEVICE static void run(SumOf<typename Base::AType>* c, const u32* a, const u32* b) {
    constexpr int kWords = Base::A::kSize * sizeof(typename Base::AType) / 4;
    KM_UNROLL
    for (int step = 0; step < Times; ++step) Base::run(c, a + step * kWords, b + step * kWords);
  }
};

// Permutes A's rows so that each lane's results come in runs Factor times as long.
template <class Base, int Factor>
struct SwizzleA : Base {
  static constexpr int kRunBits = log2_exact(Base::C::Transposed::kColRun);
  static constexpr int kLaneBits = bits::count(Base::C::kLanes, bits::kRow);

  // The row bits that C's lanes hold change places with the slot bits just above them.
  KM_CONSTEXPR static bits::Map swizzle(bits::Map map) {
    constexpr int kAbove = kRunBits + kLaneBits, kAdded = log2_exact(Factor);
    map = bits::relabel(map, bits::kRow, bits::kSpare, kAdded, kRunBits, kAbove);
    map = bits::relabel(map, bits::kRow, bits::kRow, -kLaneBits, kAbove, kAbove + kAdded);
    return bits::relabel(map, bits::kSpare, bits::kRow, 0);
  }
  using A = Layout<swizzle(Base::A::kLanes), swizzle(Base::A::kSlots)>;
  using C = Layout<swizzle(Base::C::kLanes), swizzle(Base::C::kSlots)>;
};

// Computes Cᵀ = B·Aᵀ, so that a lane holds runs along N, as the next product's A does.
template <class Base>
struct TransposeC {
  using AType = typename Base::BType;
  using BType = typename Base::AType;
  using A = typename Base::B;
  using B = typename Base::A;
  using C = typename Base::C::Transposed;

  KM_DEVICE static void run(SumOf<AType>* c, const u32* a, const u32* b) { Base::run(c, b, a); }
};

template <class Instruction, int Iterations, bool TransposedC, int SwizzledA, int SwizzledB, int BlocksM,
          int BlocksN>
struct Compose {
  static_assert((TransposedC ? SwizzledA : SwizzledB) == 1,
                "only the operand along a lane's results can be swizzled");
  static constexpr int kFactor = SwizzledA * SwizzledB;

  using Typed = If<TransposedC, typename Instruction::Swapped, Instruction>;
  using Blocked = If<BlocksM * BlocksN == 1, Typed,
                     If<(BlocksM > 1) != TransposedC, BlocksAlongM<Typed>, BlocksAlongN<Typed>>>;
  // mma.sync's operands hold several rows a lane, in the order that matrix loads deliver.
  static constexpr bool kOneRowPerLane = Blocked::A::kRowsPerLane == 1;
  static_assert(kOneRowPerLane || Iterations == 1, "this instruction cannot be iterated along K");
  using Iterated = If<kOneRowPerLane, IterateK<Blocked, Iterations>, Blocked>;
  using Swizzled = If<kFactor == 1, Iterated, SwizzleA<Iterated, kFactor>>;
  using Type = If<TransposedC, TransposeC<Swizzled>, Swizzled>;
};

}  // namespace adapter

// An entry of warp_gemms.yaml: layouts A, B and C, and run(c, a, b) for c += a·bᵀ.
template <class Instruction, int IterateK, bool TransposedC, int SwizzleA, int SwizzleB, int BlocksM,
          int BlocksN>
using WarpGemm =
    typename adapter::Compose<Instruction, IterateK, TransposedC, SwizzleA, SwizzleB, BlocksM, BlocksN>::Type;

}  // namespace km
