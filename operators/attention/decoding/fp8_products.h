// Decoding's two products by mma.sync, for 16 keys and values that lie in shared memory as fp8. They are
// widened in registers, which is exact.
#pragma once

#include "kernelmill/warp/product.h"

namespace km::fmha_fwd {

template <class Config>
struct Fp8Products {
  using T = typename Config::dtype::gemm;
  // fp8 widens to fp16 in one instruction, and no fp8 value is too large for it.
  using Weight = fp16;
  using QK = mma::mma_16x8x16<T, T>;
  using PV = mma::mma_16x8x16<Weight, Weight>;
  static constexpr int kDim = Config::hdim;

  using Scores = Tiled<mma::MmaResult, 16, 16>;
  using Weights = typename PV::A;
  // A matrix load moves two bytes at a time, so neighbouring columns of V go to two instructions.
  using Output = Tiled<mma::MmaResult, 16, kDim, 1, 2>;
  static constexpr bool kHoldsQueries = kDim <= 128;  // in registers

  struct Queries {
    Packed<T, 8> steps[kDim / 16];
  };

  template <class View>
  KM_DEVICE static auto hold_queries(View q) {
    if constexpr (kHoldsQueries) {
      Queries held;
      KM_UNROLL
      for (int step = 0; step < kDim / 16; ++step) held.steps[step] = queries_at(q, step);
      return held;
    } else {
      return q;
    }
  }

  template <class Q, class Keys>
  KM_DEVICE static void score(Tile<Scores>& scores, const Q& q, Keys k) {
    KM_UNROLL
    for (int col = 0; col < kDim; col += 32) {
      u32 bytes[4];  // [columns / 16][keys / 8]
      load_matrices<4, false>(bytes, k.at(lane_id() % 16, col + lane_id() / 16 * 16));
      KM_UNROLL
      for (int step = 0; step < 2; ++step) {
        const Packed<T, 8> a = queries_at(q, col / 16 + step);
        KM_UNROLL
        for (int half = 0; half < 2; ++half) {
          Packed<fp16, 4> b;
          fp8_to_fp16(bytes[2 * step + half], b.words[0], b.words[1]);
          QK::run(&scores[4 * half], a.words, convert<T>(b).words);
        }
      }
    }
  }

  template <class Values>
  KM_DEVICE static void weigh(Tile<Output>& output, const Operand<Weight, Weights>& weights, Values v) {
    KM_UNROLL
    for (int col = 0; col < kDim; col += 32) {
      u32 bytes[4];  // [columns / 16][keys / 8], each two columns of one key and then of the next
      load_matrices<4, true>(bytes, v.at(lane_id() % 16, col + lane_id() / 16 * 16));
      KM_UNROLL
      for (int step = 0; step < 2; ++step) {
        u32 even[2], odd[2];
        KM_UNROLL
        for (int half = 0; half < 2; ++half)
          fp8_to_fp16(swap_middle_bytes(bytes[2 * step + half]), even[half], odd[half]);
        PV::run(&output[col / 2 + 8 * step], weights.words, even);
        PV::run(&output[col / 2 + 8 * step + 4], weights.words, odd);
      }
    }
  }

 private:
  KM_DEVICE static Packed<T, 8> queries_at(const Queries& held, int step) { return held.steps[step]; }

  // A matrix load gives a lane four columns of K in a run. A sum's order is free, so Q is read in the same
  // way. Were the words not volatile, they would be loaded in pairs, and moved into order before every
  // product.
  template <class View>
  KM_DEVICE static Packed<T, 8> queries_at(View q, int step) {
    Packed<T, 8> a;
    KM_UNROLL
    for (int i = 0; i < 4; ++i)
      a.words[i] = *reinterpret_cast<volatile u32*>(
          q.at(lane_id() / 4 + i % 2 * 8, step * 16 + lane_id() % 4 * 4 + i / 2 * 2));
    return a;
  }
};

}  // namespace km::fmha_fwd
