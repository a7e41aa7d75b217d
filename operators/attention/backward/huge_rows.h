// The gradients of rows whose lse is huge, such as those that a mask of the type's lowest value hides wholly.
//
// Such an lse has lost the row's sum beside its peak, and a last bit of a score is worth many times a weight.
// So the first kernel sums the row again, and the last adds its gradients. Both use plain multiply-adds in
// one order, which is slow but gives the same scores twice. All teams of a wave must call these together.
#pragma once

#include "backward/dq_fragments.h"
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

  // For the last kernel: writes a huge row's dbias, and its dQ times `factor` into the sums.
  KM_DEVICE void write_query_gradients(int query, float factor) const {
    const int head = rows.work.head, row = min(query, sequence.queries - 1);
    const Mass mass = query == row ? stored_mass(head, row) : Mass::none();
    if (!wave_any(mass.weight != 0)) return;
    const attention::Range keys = seen();
    float dq[Rows::kRun] = {};
    KM_NO_UNROLL
    for (int key = keys.begin; key < keys.end; ++key) {
      const Gradients own = gradients(head, row, key, mass);
      add_row(dq, own.of_product * factor, Rows::read(k(), key));
      if (!params.dbias.data || mass.weight == 0 || Rows::col() != 0) continue;
      with_dbias<Config>(params, sequence, head, [&](const auto& dbias) {
        store_float(dbias.row(row) + key * dbias.col_stride, own.of_score);
      });
    }
    if (mass.weight == 0 || Rows::col() >= problem.hdim_q) return;
    float* sums =
        params.dq_in_fragments
            ? DqFragments::of<Config>(params, sequence, head).runs_at(row, Rows::col()) + (row & 8) / 4
            : sequence.by_query<float>(params.dq_sums, head, 0).row(row) + Rows::col();
    KM_UNROLL
    for (int i = 0; i < Rows::kRun; i += 2)
      store(sums + (params.dq_in_fragments ? 2 * i : i), pack<float, 2>(dq + i));
  }

  // For the last kernel: adds every huge row's part of a key's dK or dV, times `factor`.
  KM_DEVICE void add_to_key_gradient(float* sums, int key, bool is_dv, float factor) const {
    const attention::Range keys = seen();
    if (keys.begin >= keys.end) return;
    KM_NO_UNROLL
    for (int head = rows.key_head * problem.group; head < (rows.key_head + 1) * problem.group; ++head) {
      KM_NO_UNROLL
      for (int query = 0; query < sequence.queries; ++query) {
        const Mass mass = stored_mass(head, query);
        if (mass.weight == 0) continue;
        const Gradients own = gradients(head, query, min(max(key, keys.begin), keys.end - 1), mass);
        if (!keys.holds(key, 1)) continue;
        if (is_dv) {
          add_row(sums, own.weight * factor, Rows::read(d_o_of(head), query));
        } else {
          add_row(sums, own.of_product * factor, Rows::read(q_of(head), query));
        }
      }
    }
  }

 private:
  struct Score {
    float value, derivative;
  };

  // As in the main kernel, they still lack dropout's scale and the scores' own.
  struct Gradients {
    float weight, of_score, of_product;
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

  KM_DEVICE Score score(int head, int query, int key) const {
    Tile<Single> value{{Rows::dot(Rows::read(q_of(head), query), Rows::read(k(), key))}}, derivative;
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
    Mass mass = Mass::none();
    int highest = keys.begin;
    KM_NO_UNROLL
    for (int key = keys.begin; key < keys.end; ++key) {
      const float value = score(head, query, key).value;
      if (value > mass.peak) highest = key;
      mass.add({value, 1});
    }
    if (const float* sink = sequence.sink(problem, head)) mass.add({*sink, 1});
    const auto q = Rows::read(q_of(head), query);
    const auto top = Rows::read(k(), highest);
    float noise = 0;
    KM_UNROLL
    for (int i = 0; i < Rows::kRun; ++i) noise += 0x1p-19f * abs(q[i] * top[i]);
    noise = reduce_lanes<Rows::kTeamSize - 1>(noise, Sum{}) * abs(problem.scale) + 0x1p-21f * abs(lse);
    return abs(mass.log() - lse) <= noise ? mass : Mass{lse, 1};
  }

  KM_DEVICE Gradients gradients(int head, int query, int key, const Mass& mass) const {
    const Score own = score(head, query, key);
    const float dp = Rows::dot(Rows::read(d_o_of(head), query), Rows::read(v(), key));
    const float weight = mass.share(own.value);
    if (weight == 0) return {};
    const bool dropped = problem.dropout.largest_kept < 255 &&
                         attention::Dropout(problem, sequence.index, head).drops(query, key);
    const float gain = dropped ? 0 : problem.dropout.scale;
    const float of_score =
        weight * (dp * gain - load_float(sequence.of_query<typename Roles::d>(params.d, head, query)));
    return {dropped ? 0 : weight, of_score, of_score * own.derivative};
  }

  template <class Run>
  KM_DEVICE static void add_row(float* sums, float factor, const Run& row) {
    KM_UNROLL
    for (int i = 0; i < Rows::kRun; ++i) sums[i] += factor * row[i];
  }
};

}  // namespace km::fmha_bwd
