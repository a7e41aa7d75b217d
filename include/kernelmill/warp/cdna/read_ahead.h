// A warp's product whose LDS reads run one batch ahead of the matrix instructions that use them.
#pragma once

#include "kernelmill/arch/cdna.h"
#include "kernelmill/warp/product.h"

namespace km::cdna {

template <class Product, int K>
inline constexpr int kFragmentsOfB = K / Product::kStep * Product::kFragmentsN;

// For a WarpProduct of depth K, with A in registers and B in LDS. A batch is Size fragments of B: four are
// enough matrix work to hide the reads of the next four, which then need one wait.
template <class Product, int K, int Size = kFragmentsOfB<Product, K> % 4 ? 3 : 4>
struct ReadAhead {
  using Gemm = typename Product::Gemm;
  static constexpr int kBatches = kFragmentsOfB<Product, K> / Size;
  static_assert(kFragmentsOfB<Product, K> % Size == 0);

  struct Batch {
    Operand<typename Gemm::BType, typename Gemm::B> fragments[Size];
  };

  template <class View>
  KM_DEVICE static Batch read(View b, int number = 0) {
    Batch batch;
    KM_UNROLL
    for (int i = 0; i < Size; ++i)
      batch.fragments[i] =
          load_tile<typename Gemm::B>(b.from(col_of(number, i), step_of(number, i) * Product::kStep));
    return batch;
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
      for (int i = 0; i < Size; ++i)
        Product::multiply(c, a, step_of(number, i), current.fragments[i], col_of(number, i));
      if constexpr (!kSame<Beside, Nothing>) {
        beside(number);
        interleave_with_products<kInstructions, 12 / kInstructionsPerGemm>();
      }
      scheduling_barrier();
    }
  }

 private:
  // These only steer the order of issue. They are right for the target's deepest instructions.
  static constexpr int kInstructionsPerGemm = KM_HAS_DEEP_PRODUCTS ? 1 : 2;
  static constexpr int kInstructions = Size * Product::kFragmentsM * kInstructionsPerGemm;

  KM_CONSTEXPR static int step_of(int batch, int i) { return (batch * Size + i) / Product::kFragmentsN; }
  KM_CONSTEXPR static int col_of(int batch, int i) {
    return (batch * Size + i) % Product::kFragmentsN * Gemm::B::kRows;
  }
};

// For a product with other work beside each of its two halves.
template <class Product, int K>
using ReadHalfAhead = ReadAhead<Product, K, kFragmentsOfB<Product, K> / 2>;

}  // namespace km::cdna
