// A warp's product whose LDS reads run one batch ahead of the matrix instructions that use them.
#pragma once

#include "kernelmill/arch/cdna.h"
#include "kernelmill/warp/product.h"

namespace km::cdna {

// For a WarpProduct of length K, with A in registers and B in LDS.
template <class Product, int K, class T>
struct ReadAhead {
  using B = typename Product::B;
  // Four 16-byte reads: enough matrix work to hide the next four, for one wait.
  static constexpr int kSteps = min(K / Product::kStep, max(1, 64 / int(B::kSize * sizeof(T))));
  static constexpr int kBatches = K / Product::kStep / kSteps;

  struct Batch {
    Operand<T, B> steps[kSteps];
  };

  template <class View>
  KM_DEVICE static Batch read(View b, int batch = 0) {
    Batch read;
    KM_UNROLL
    for (int i = 0; i < kSteps; ++i)
      read.steps[i] = load_tile<B>(b.from(0, (batch * kSteps + i) * Product::kStep));
    return read;
  }

  // c += a·bᵀ, given b's first batch. Calls read_next() in time for whatever product follows.
  // beside(batch number) is other work, for a wave that has its SIMD to itself.
  template <class A, class View, class ReadNext, class Beside = Nothing>
  KM_DEVICE static void accumulate(Tile<typename Product::C>& c, const A& a, View b, Batch batch,
                                   ReadNext read_next, Beside beside = {}) {
    KM_UNROLL
    for (int number = 0; number < kBatches; ++number) {
      const Batch current = batch;
      if (number + 1 < kBatches) {
        batch = read(b, number + 1);
      } else {
        read_next();
      }
      scheduling_barrier();
      wait_once_for(current);
      KM_UNROLL
      for (int i = 0; i < kSteps; ++i) Product::multiply(c, a, number * kSteps + i, current.steps[i]);
      if constexpr (!kSame<Beside, Nothing>) {
        beside(number);
        interleave_with_products<kInstructions, 48 / kInstructions>();
      }
      scheduling_barrier();
    }
  }

 private:
  // In a batch, if they are the target's deepest. It only steers the order of issue.
  static constexpr int kInstructions = sizeof(Batch) / (kHasWideLds ? 16 : 8);
};

}  // namespace km::cdna
