// The gradients of rows whose lse is huge, such as those that a mask of the type's lowest value hides wholly.
//
// Such an lse has lost the row's sum beside its peak, and a last bit of a score is worth many times a weight.
// So the first kernel sums the row again, and the last adds its gradients. Both use plain multiply-adds in
// one order, which is slow but gives the same scores twice. All teams of a wave must call these together.
#pragma once

#include "backward/row_kernel.h"
#include "common/dropout.h"
#include "common/mass.h"

namespace km::fmha_bwd {

// The small kernels have none of these traits, so their score function decides at run time.
template <class Config>
struct WithEveryFeature : Config {
  static constexpr bool mask = true, softcap = true;
  struct dropout {
    static constexpr bool none = false;
  };
  struct bias {
    static constexpr bool none = false, elementwise = true, alibi = true;
  };
};

template <class Config>
struct HugeRows {
  using Rows = RowKernel<Config>;
  using Roles = typename Config::dtype;
  using Mass = attention::Mass;
  using Single = Layout<0, 0>;

  const Rows& rows;
  const Params& params = rows.params;
  const attention::Problem& problem = params.problem;
  const attention::Sequence& sequence = rows.sequence;

  KM_DEVICE static bool is_huge(float lse) { return (abs(lse) > kHugeLse<Config>)&(abs(lse) < infinity()); }

  KM_DEVICE float lse_of(int head, int query) const {
    return load_float(sequence.of_query<typename Roles::lse>(problem.lse, head, query));
  }

  // For the first kernel: stores a huge row's mass and returns it. Its weight is 0 for a row that adds
  // nothing.
  KM_DEVICE Mass sum_again(int query) const {
    const int head = rows.work.head, row = min(query, sequence.queries - 1);
    const float lse = lse_of(head, row);
    const bool huge = query == row && is_huge(lse);
    // Padding's rows are the usual huge ones, and the loss ignores them.
    const auto d_o = Rows::read(d_o_of(head), row);
    float largest = 0;
    KM_UNROLL
    for (int i = 0; i < Rows::kRun; ++i) largest += abs(d_o[i]);
    const bool counts = huge & (reduce_lanes<Rows::kTeamSize - 1>(largest, Sum{}) != 0);
    Mass mass = Mass::none();
    if (wave_any(counts)) mass = own_mass(head, row, lse);
    if (!counts) mass = Mass::none();
    if (huge && Rows::col() == 0) *sequence.of_query<Mass>(params.masses, head, row) = mass;
    if (counts && Rows::col() == 0) atomic_max(&summary_of(params, sequence, rows.key_head).has_huge_rows, 1);
    return mass;
  }

  enum Gradient { kDq, kDk, kDv };

  // For the last kernel: adds up what huge rows give to row `own` of a gradient, still without dropout's
  // scale or the scores'. Along with dQ it writes dbias. Returns whether there was anything.
  KM_DEVICE bool add_up(float* sums, Gradient gradient, int own) const {
    const attention::Range keys = seen();
    const bool is_dq = gradient == kDq, exists = is_dq ? own < sequence.queries : keys.holds(own, 1);
    const int first_head = is_dq ? rows.work.head : rows.key_head * problem.group;
    const attention::Range others =
        is_dq ? keys : attention::Range{0, keys.begin < keys.end ? sequence.queries : 0};
    bool found = false;
    KM_NO_UNROLL
    for (int head = first_head; head < first_head + (is_dq ? 1 : problem.group); ++head) {
      KM_NO_UNROLL
      for (int other = others.begin; other < others.end; ++other) {
        const int query = !is_dq ? other : exists ? own : 0, key = is_dq ? other : exists ? own : keys.begin;
        const Mass mass = exists ? stored_mass(head, query) : Mass::none();
        if (!wave_any(mass.weight != 0)) {
          if (is_dq) return false;
          continue;
        }
        const auto q = Rows::read(q_of(head), query);
        const auto keys_row = Rows::read(k(), key);
        const auto d_o = Rows::read(d_o_of(head), query);
        const Score own_score = score(head, query, key, Rows::dot(q, keys_row));
        const float dp = Rows::dot(d_o, Rows::read(v(), key)), weight = mass.share(own_score.value);
        if (mass.weight == 0 || weight == 0) continue;
        found = true;
        const bool dropped = problem.dropout.largest_kept < 255 &&
                             attention::Dropout(problem, sequence.index, head).drops(query, key);
        const float d = load_float(sequence.of_query<typename Roles::d>(params.d, head, query));
        const float ds = weight * ((dropped ? 0 : dp * problem.dropout.scale) - d);
        const float factor = gradient != kDv ? ds * own_score.derivative : dropped ? 0 : weight;
        KM_UNROLL
        for (int i = 0; i < Rows::kRun; ++i)
          sums[i] += factor * (is_dq ? keys_row[i] : gradient == kDk ? q[i] : d_o[i]);
        if (!is_dq || !params.dbias.data || Rows::col() != 0) continue;
        with_dbias<Config>(params, sequence, head, [&](const auto& dbias) {
          store_float(dbias.row(query) + key * dbias.col_stride, ds);
        });
      }
    }
    return found;
  }

 private:
  struct Score {
    float value, derivative;
  };

  KM_DEVICE auto q_of(int head) const {
    return sequence.by_query<typename Roles::q>(problem.q, head, problem.hdim_q);
  }
  KM_DEVICE auto d_o_of(int head) const {
    return sequence.by_query<typename Roles::d_o>(params.d_o, head, problem.hdim_v);
  }
  KM_DEVICE auto k() const {
    return sequence.by_key<typename Roles::k>(problem.k, rows.key_head, problem.hdim_q);
  }
  KM_DEVICE auto v() const {
    return sequence.by_key<typename Roles::v>(problem.v, rows.key_head, problem.hdim_v);
  }
  KM_DEVICE attention::Range seen() const {
    return attention::Window<WithEveryFeature<Config>>(problem, sequence).seen();
  }

  KM_DEVICE Mass stored_mass(int head, int query) const {
    return is_huge(lse_of(head, query)) ? *sequence.of_query<Mass>(params.masses, head, query) : Mass::none();
  }

  KM_DEVICE Score score(int head, int query, int key, float product) const {
    Tile<Single> value{{product}}, derivative;
    const attention::ScoreFunction<WithEveryFeature<Config>, Single, true> function(problem, sequence, head,
                                                                                    query);
    function.apply(value, key, Nothing{}, derivative, [] {});
    return {value[0], derivative[0]};
  }

  // A caller's lse may count keys that this call does not have, as in ring attention. So it stands, unless it
  // is this call's own up to the rounding of the forward's products.
  KM_DEVICE Mass own_mass(int head, int query, float lse) const {
    const attention::Range keys = seen();
    if (keys.begin >= keys.end) return {lse, 1};
    const auto q = Rows::read(q_of(head), query);
    Mass mass = Mass::none();
    int highest = keys.begin;
    KM_NO_UNROLL
    for (int key = keys.begin; key < keys.end; ++key) {
      const float value = score(head, query, key, Rows::dot(q, Rows::read(k(), key))).value;
      if (value > mass.peak) highest = key;
      mass.add({value, 1});
    }
    if (const float* sink = sequence.sink(problem, head)) mass.add({*sink, 1});
    const auto top = Rows::read(k(), highest);
    float noise = 0;
    KM_UNROLL
    for (int i = 0; i < Rows::kRun; ++i) noise += 0x1p-19f * abs(q[i] * top[i]);
    noise = reduce_lanes<Rows::kTeamSize - 1>(noise, Sum{}) * abs(problem.scale) + 0x1p-21f * abs(lse);
    return abs(mass.log() - lse) <= noise ? mass : Mass{lse, 1};
  }
};

}  // namespace km::fmha_bwd
