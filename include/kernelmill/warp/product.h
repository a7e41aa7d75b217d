// Matrix products of any power-of-two size, by one warp or by a grid of them.
#pragma once

#include "kernelmill/core/shared_tile.h"
#include "kernelmill/warp/warp_gemm.h"

namespace km {

// One warp's M x N product, C += A·Bᵀ.
//
// An operand is "strided" when K is not its contiguous dimension in shared memory. Without a
// transposing load, its fragments are then interleaved so that one read serves several of them.
template <class Gemm, int M, int N, bool AStrided = false, bool BStrided = false>
struct WarpProduct {
  static constexpr int kStep = Gemm::A::kCols;
  static constexpr int kFragmentsM = M / Gemm::C::kRows, kFragmentsN = N / Gemm::C::kCols;
  static_assert(kFragmentsM > 0 && kFragmentsN > 0, "the tile is smaller than the warp GEMM");
  static constexpr bool kTransposingLoad =
      (kHasMatrixLoad || kHasTransposingRead) && sizeof(typename Gemm::AType) == 2;
  static constexpr int kInterleaveM = AStrided && !kTransposingLoad ? min(4, kFragmentsM) : 1;
  static constexpr int kInterleaveN = BStrided && !kTransposingLoad ? min(4, kFragmentsN) : 1;

  template <int K>
  using A = Tiled<typename Gemm::A, M, K, kInterleaveM>;
  using B = Tiled<typename Gemm::B, N, kStep, kInterleaveN>;
  using C = Tiled<typename Gemm::C, M, N, kInterleaveM, kInterleaveN>;

  // A in registers; B, N rows as long as A's, in shared memory.
  template <class L, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, const Operand<typename Gemm::AType, L>& a, BView b) {
    KM_UNROLL
    for (int step = 0; step < L::kCols / kStep; ++step)
      multiply(c, a, step, load_tile<B>(b.from(0, step * kStep)));
  }

  // Both in shared memory.
  template <int K, class AView, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, AView a, BView b) {
    static_assert(K % kStep == 0);
    KM_UNROLL
    for (int k = 0; k < K; k += kStep)
      multiply(c, load_tile<A<kStep>>(a.from(0, k)), 0, load_tile<B>(b.from(0, k)));
  }

  // One step along K, with both operands in registers.
  template <class L, class Accumulator>
  KM_DEVICE static void multiply(Tile<C, Accumulator>& c, const Operand<typename Gemm::AType, L>& a, int step,
                                 const Operand<typename Gemm::BType, B>& b) {
    constexpr int kAWords = Gemm::A::kSize * sizeof(typename Gemm::AType) / 4;
    constexpr int kBWords = Gemm::B::kSize * sizeof(typename Gemm::BType) / 4;
    KM_UNROLL
    for (int i = 0; i < kFragmentsM * kFragmentsN; ++i) {
      const int m = i % kFragmentsM, n = i / kFragmentsM;
      Gemm::run(&c[(m * kFragmentsN + n) * Gemm::C::kSize],
                a.words + (m * (L::kCols / kStep) + step) * kAWords, b.words + n * kBWords);
    }
  }
};

// Makes one product's result the next one's A: in place where the lanes agree, else through
// shared memory, which is what an object of this type is. Each warp needs its own.
template <class T, class To, class From>
struct Handover {
  static constexpr bool kInRegisters = To::kLanes == From::kLanes;

  If<kInRegisters, Nothing, SharedTile<T, From::kRows, From::kCols>> scratch;

  KM_DEVICE Operand<T, To> operator()(const Tile<From>& tile) {
    if constexpr (kInRegisters) {
      return to_operand<T, To>(tile);
    } else {
      wave_barrier();
      store_tile(scratch.view(), tile);
      wave_barrier();
      return load_tile<To>(scratch.view());
    }
  }
};

namespace detail {

struct WarpGrid {
  int m, n;
};

// Halves the longer side of a warp's share until the warps, or the fragments, run out.
KM_CONSTEXPR WarpGrid warp_grid(int m, int n, int fragment_m, int fragment_n, int warps) {
  WarpGrid grid{1, 1};
  for (; warps > 1 && (m > fragment_m || n > fragment_n); warps /= 2) {
    const bool along_m = m > fragment_m && (m >= n || n == fragment_n);
    (along_m ? m : n) /= 2;
    (along_m ? grid.m : grid.n) *= 2;
  }
  return grid;
}

}  // namespace detail

// A block's M x N product of operands in shared memory. Warps beyond the fragments stay idle.
template <class Gemm, int M, int N, int Warps, bool AStrided = false, bool BStrided = false>
struct BlockProduct {
  static constexpr int kWarpsM = detail::warp_grid(M, N, Gemm::C::kRows, Gemm::C::kCols, Warps).m;
  static constexpr int kWarpsN = detail::warp_grid(M, N, Gemm::C::kRows, Gemm::C::kCols, Warps).n;
  using Warp = WarpProduct<Gemm, M / kWarpsM, N / kWarpsN, AStrided, BStrided>;
  using C = typename Warp::C;

  KM_DEVICE static bool active() { return kWarpsM * kWarpsN == Warps || warp_id() < kWarpsM * kWarpsN; }
  // Where this warp's share starts.
  KM_DEVICE static int row(u32 warp = warp_id()) { return warp % kWarpsM * (M / kWarpsM); }
  KM_DEVICE static int col(u32 warp = warp_id()) { return warp / kWarpsM * (N / kWarpsN); }
  // For addresses in LDS. AMD's compiler moves nothing that depends on warp_id() out of a loop.
  KM_DEVICE static u32 addressed_warp() { return kIsNvidia ? warp_id() : u32(thread_id()) / kWaveSize; }

  template <int K, class AView, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, AView a, BView b) {
    if (active())
      Warp::template accumulate<K>(c, a.from(row(addressed_warp()), 0), b.from(col(addressed_warp()), 0));
  }

  template <class View>
  KM_DEVICE static void store(View view, const Tile<C>& c) {
    if (active()) store_tile(view.from(row(addressed_warp()), col(addressed_warp())), c);
  }
};

}  // namespace km
