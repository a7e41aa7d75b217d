// What the wgmma kernels of the forward share: rings of K and V, and a warpgroup's loop over them.
// A tile's softmax runs under the previous tile's P·V, and under the other warpgroups' products.
#pragma once

#include "common/hopper_tiles.h"
#include "common/softmax.h"
#include "kernelmill/warp/hopper/group_product.h"
#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_fwd {

template <class Config>
struct KeyStream {
  using T = typename Config::dtype::gemm;
  static constexpr int kN = Config::tile::n, kStages = Config::stages, kGroups = Config::tile::m / 64;

  struct KeyStage : attention::BiasStage<Config> {
    attention::HeadTile<T, kN, Config::hdim> k;
  };

  KeyStage keys[kStages];
  attention::HeadTile<T, kN, attention::kValueDim<Config>> v[kStages];
  hopper::Ring<kStages> k_ring, v_ring;

  KM_DEVICE void init() {
    k_ring.init(4 * kGroups);
    v_ring.init(4 * kGroups);
  }
};

// A warpgroup that works on 64 rows.
template <class Config>
class Consumer {
  using Stream = KeyStream<Config>;
  using T = typename Stream::T;
  static constexpr int kN = Stream::kN;
  static constexpr bool kPrescaled = !attention::kOnlyScales<Config>;

 public:
  using S = hopper::Rows16<kN>;
  using Score = attention::ScoreFunction<Config, S, kPrescaled>;
  using Softmax = attention::OnlineSoftmax<T, S, kPrescaled>;
  using Output = hopper::Accumulator<attention::kValueDim<Config>>;

  KM_DEVICE Consumer(Stream& stream, int group) : stream_(stream), turns_(group) {}

  // This warp's first row in the tile.
  KM_DEVICE int row() const { return turns_.group * 64 + hopper::warp_row(); }

  // Calls release_q() once Q is no longer needed, and drop(weights, key) for each tile.
  template <class Q, class ReleaseQ, class Drop>
  KM_DEVICE void attend(Q q, attention::Range tiles, const Score& score, Softmax& softmax, Output& output,
                        ReleaseQ release_q, Drop drop) {
    using namespace hopper;
    const int begin = uniform(tiles.begin * kN), end = uniform(tiles.end * kN);
    Accumulator<kN> scores;
    Operand<T, S> weights;
    typename Tile<S>::Rows factors;
    const auto start_scores = [&]() KM_INLINE {
      pin(q.address);  // or each step's descriptor is computed ahead of the loop, and takes two registers
      stream_.k_ring.wait(k_at_);
      turns_.take();
      start_product<Config::hdim>(scores, q, stream_.keys[k_at_.stage].k.view(), false);
    };
    const auto start_output = [&]() KM_INLINE {
      stream_.v_ring.wait(v_at_);
      start_product(output, weights, stream_.v[v_at_.stage].view().transposed(), true);
    };
    const auto finish_output = [&]() KM_INLINE {
      finish_product<0>(output);
      stream_.v_ring.release(v_at_);
      v_at_.advance();
    };
    // Returns whether the output needs rescaling.
    const auto weigh_scores = [&](int key) KM_INLINE {
      if constexpr (!Config::bias::elementwise) stream_.k_ring.release(k_at_);
      if (key + kN >= end) release_q();
      score(scores, key, stream_.keys[k_at_.stage].bias_of_queries(score.problem, row()));
      if constexpr (Config::bias::elementwise) stream_.k_ring.release(k_at_);
      k_at_.advance();
      const bool raised = softmax.raise(scores, factors);
      softmax.exponentiate(scores);
      drop(scores, key);
      return raised;
    };

    if (begin < end) {
      start_scores();
      turns_.pass();
      finish_product<0>(scores);
      weigh_scores(begin);
      weights = round_to<T>(scores);
      KM_NO_UNROLL
      for (int key = begin + kN; key < end; key += kN) {
        start_scores();
        start_output();
        turns_.pass();
        finish_product<1>(scores);
        const bool raised = weigh_scores(key);
        pin(scores);
        finish_output();
        weights = round_to<T>(scores);
        if (raised) output.scale_rows(factors);
      }
      start_output();
      finish_output();
    } else {
      release_q();
    }
  }

  KM_DEVICE void end() const { turns_.end(); }

 private:
  Stream& stream_;
  const hopper::Turns<Stream::kGroups> turns_;
  hopper::Cursor<Stream::kStages> k_at_, v_at_;
};

}  // namespace km::fmha_fwd
