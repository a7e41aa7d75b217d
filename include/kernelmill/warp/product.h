// Matrix products by one warp or by a grid of them.
#pragma once

#include "kernelmill/core/shared_tile.h"
#include "kernelmill/warp/warp_gemm.h"

namespace km {

// One warp's M x N product, C += A·Bᵀ. M is a power of two, and N a multiple of the warp GEMM's. Layouts have
// room for the next power of two of columns, and those past N, or past A's depth, are left alone.
//
// An operand is "strided" when K is not its contiguous dimension in shared memory. Without a
// transposing load, its fragments are then interleaved so that one read serves several of them.
template <class WarpGemm, int M, int N, bool AStrided = false, bool BStrided = false>
struct WarpProduct {
  using Gemm = WarpGemm;
  static constexpr int kStep = Gemm::A::kCols;
  static constexpr int kFragmentsM = M / Gemm::C::kRows, kFragmentsN = N / Gemm::C::kCols;
  static_assert(kFragmentsM > 0 && kFragmentsN > 0, "the tile is smaller than the warp GEMM");
  // B is read in pieces of a power of two of its rows. WMMA's operands are large, so there of 64 at most.
  static constexpr int kPiece = min(N & -N, kMatrixUnit == MatrixUnit::wmma ? 64 : N);
  static constexpr bool kTransposingLoad =
      (kHasMatrixLoad || kHasTransposingRead) && sizeof(typename Gemm::AType) == 2;
  static constexpr int kInterleaveM = AStrided && !kTransposingLoad ? min(4, kFragmentsM) : 1;
  static constexpr int kInterleaveN = BStrided && !kTransposingLoad ? min(4, kPiece / Gemm::C::kCols) : 1;

  template <int K>
  using A = Tiled<typename Gemm::A, M, ceil_to_power_of_two(K), kInterleaveM>;
  using B = Tiled<typename Gemm::B, ceil_to_power_of_two(N), kStep, kInterleaveN>;
  using C = Tiled<typename Gemm::C, M, ceil_to_power_of_two(N), kInterleaveM, kInterleaveN>;

  // A in registers; B, N rows of depth K, in shared memory.
  template <int K, class L, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, const Operand<typename Gemm::AType, L>& a, BView b) {
    KM_UNROLL
    for (int step = 0; step < K / kStep; ++step) multiply_by_view(c, a, step, b.from(0, step * kStep));
  }

  // The same, as deep as A's layout.
  template <class L, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, const Operand<typename Gemm::AType, L>& a, BView b) {
    accumulate<L::kCols>(c, a, b);
  }

  // Both in shared memory.
  template <int K, class AView, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, AView a, BView b) {
    static_assert(K % kStep == 0);
    KM_UNROLL
    for (int k = 0; k < K; k += kStep)
      multiply_by_view(c, load_tile<A<kStep>>(a.from(0, k)), 0, b.from(0, k));
  }

  // One step along K, with both operands in registers. `b` may be a piece of B, from row `first` on.
  template <class L, class Piece, class Accumulator>
  KM_DEVICE static void multiply(Tile<C, Accumulator>& c, const Operand<typename Gemm::AType, L>& a, int step,
                                 const Operand<typename Gemm::BType, Piece>& b, int first = 0) {
    constexpr int kAWords = Gemm::A::kSize * sizeof(typename Gemm::AType) / 4;
    constexpr int kBWords = Gemm::B::kSize * sizeof(typename Gemm::BType) / 4;
    constexpr int kWidth = Gemm::C::kCols;
    KM_UNROLL
    for (int i = 0; i < kFragmentsM * min(Piece::kRows, N) / kWidth; ++i) {
      const int m = i % kFragmentsM, n = i / kFragmentsM;
      Gemm::run(&c[(m * (C::kCols / kWidth) + first / kWidth + n) * Gemm::C::kSize],
                a.words + (m * (L::kCols / kStep) + step) * kAWords, b.words + n * kBWords);
    }
  }

 private:
  template <class L, class BView>
  KM_DEVICE static void multiply_by_view(Tile<C>& c, const Operand<typename Gemm::AType, L>& a, int step,
                                         BView b) {
    using Piece = Tiled<typename Gemm::B, kPiece, kStep, kInterleaveN>;
    KM_UNROLL
    for (int first = 0; first < N; first += kPiece)
      multiply(c, a, step, load_tile<Piece>(b.from(first, 0)), first);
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

// Halves the longer side of a warp's share until the warps, or the fragments, run out. If `columns` is no
// power of two, the warps go along M where they can. Else no share has both columns that exist and ones that
// do not.
KM_CONSTEXPR WarpGrid warp_grid(int m, int columns, int fragment_m, int fragment_n, int warps) {
  int n = ceil_to_power_of_two(columns);
  if (n != columns && m >= warps * fragment_m) return {warps, 1};
  WarpGrid grid{1, 1};
  for (; warps > 1 && (m > fragment_m || n > fragment_n); warps /= 2) {
    const bool along_m = m > fragment_m && columns % n == 0 && (m >= n || n == fragment_n);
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
  static constexpr int kWarpCols = kWarpsN == 1 ? N : ceil_to_power_of_two(N) / kWarpsN;
  static constexpr int kActiveWarps = kWarpsM * (N / kWarpCols);
  static_assert(N % kWarpCols == 0, "too few warps for these columns");
  using Warp = WarpProduct<Gemm, M / kWarpsM, kWarpCols, AStrided, BStrided>;
  using C = typename Warp::C;

  KM_DEVICE static bool active() { return kActiveWarps == Warps || warp_id() < kActiveWarps; }
  // Where this warp's share starts.
  KM_DEVICE static int row(u32 warp = warp_id()) { return warp % kWarpsM * (M / kWarpsM); }
  KM_DEVICE static int col(u32 warp = warp_id()) { return warp / kWarpsM * kWarpCols; }
  // For addresses in LDS. AMD's compiler moves nothing that depends on warp_id() out of a loop.
  KM_DEVICE static u32 addressed_warp() { return kIsNvidia ? warp_id() : u32(thread_id()) / kWaveSize; }

  // In a loop that takes `Unrolled` of K at a time, fewer operands and addresses wait in registers.
  template <int K, int Unrolled = K, class AView, class BView>
  KM_DEVICE static void accumulate(Tile<C>& c, AView a, BView b) {
    static_assert(K % Unrolled == 0);
    if constexpr (Unrolled < K) {
      KM_NO_UNROLL
      for (int k = 0; k < K; k += Unrolled) accumulate<Unrolled>(c, a.from(0, k), b.from(0, k));
    } else if (active()) {
      Warp::template accumulate<K>(c, a.from(row(addressed_warp()), 0), b.from(col(addressed_warp()), 0));
    }
  }

  template <class View>
  KM_DEVICE static void store(View view, const Tile<C>& c) {
    if (active()) store_tile<kWarpCols>(view.from(row(addressed_warp()), col(addressed_warp())), c);
  }
};

}  // namespace km
