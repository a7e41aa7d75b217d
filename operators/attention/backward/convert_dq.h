// The last kernel: dQ from its float32 sums, dK and dV where they have sums too, and the outputs that the
// main kernel leaves. Copies of a sum are added in a fixed order.
#pragma once

#include "backward/dq_fragments.h"
#include "backward/huge_rows.h"

namespace km::fmha_bwd {

template <class Config>
struct ConvertDqKernel : RowKernel<Config> {
  using Rows = RowKernel<Config>;
  using Roles = typename Config::dtype;
  using Factors = fmha_bwd::Factors<WithEveryFeature<Config>>;

  KM_DEVICE static void run(const Params& given, Nothing&) {
    const Params& params = read_when_needed(given);
    const Rows rows(params);
    const attention::Problem& problem = params.problem;
    const bool has_huge_rows =
        rows.sequence.keys > 0 && summary_of(params, rows.sequence, rows.key_head).has_huge_rows;
    const Factors factors = Factors::find(params, rows.sequence, rows.key_head);
    if (params.converts && rows.has_queries()) write_dq(rows, factors.of_dq_and_dk(problem));
    if (has_huge_rows && params.adds_huge_rows) add_huge_rows(rows, factors);
    if (params.converts && params.dk_sums.data) {
      write_from_sums<typename Roles::dk>(rows, params.dk, params.dk_sums, problem.hdim_q,
                                          factors.of_dq_and_dk(problem));
      write_from_sums<typename Roles::dv>(rows, params.dv, params.dv_sums, problem.hdim_v,
                                          factors.of_dv(problem));
    }
    if (params.dbias.data && rows.has_queries()) clear_dbias_beside(rows);
    if (problem.randval.data) {
      attention::Dropout(problem, rows.sequence.index, rows.work.head)
          .store_bytes<Rows::kThreads>(problem, rows.sequence, rows.work.head, rows.work.tile * Rows::kRows,
                                       Rows::kRows);
    }
    if (params.dsinks.data && rows.index == u32(rows.work.head * params.order.tiles) && warp_id() == 0)
      write_dsinks(rows);
  }

 private:
  using Runs = float[Rows::kPasses][Rows::kRun];

  // Gives each pass this thread's columns of row_of(pass): the copies' sum, times `factor`.
  template <class RowOf>
  KM_DEVICE static void add_up(Runs& results, Matrix<float> sums, RowOf row_of, int copies, i64 copy_stride,
                               float factor) {
    KM_NO_UNROLL
    for (int copy = 0; copy < copies; ++copy, sums.data += copy_stride) {
      KM_UNROLL
      for (int pass = 0; pass < Rows::kPasses; ++pass) {
        if (row_of(pass) >= sums.rows || Rows::col() >= sums.cols) continue;
        const auto run = load<Rows::kRun>(sums.row(row_of(pass)) + Rows::col());
        KM_UNROLL
        for (int i = 0; i < Rows::kRun; ++i) results[pass][i] += run[i] * factor;
      }
    }
  }

  KM_DEVICE static void read_fragments(Runs& results, const Rows& rows, float factor) {
    const auto sums = DqFragments::of<Config>(rows.params, rows.sequence, rows.work.head);
    constexpr int kAtOnce = Rows::kPairsRows ? 2 : 1;
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; pass += kAtOnce) {
      if (!rows.has_row(pass) || Rows::col() >= rows.params.problem.hdim_q) continue;
      const auto runs = load<16>(sums.runs_at(rows.query(pass), Rows::col()));
      const bool second_row = !Rows::kPairsRows && rows.query(pass) & 8;
      KM_UNROLL
      for (int i = 0; i < Rows::kRun; ++i) {
        const float first = runs[i / 2 * 4 + i % 2], second = runs[i / 2 * 4 + i % 2 + 2];
        results[pass][i] = (second_row ? second : first) * factor;
        if constexpr (Rows::kPairsRows) results[pass + 1][i] = second * factor;
      }
    }
  }

  KM_DEVICE static void write_dq(const Rows& rows, float factor) {
    const Params& params = rows.params;
    const int cols = params.problem.hdim_q, head = rows.work.head;
    Runs results = {};
    if (!KM_HAS_WGMMA || !params.dq_in_fragments) {
      add_up(
          results, rows.sequence.template by_query<float>(params.dq_sums, head, cols),
          [&](int pass) { return rows.query(pass); }, Config::deterministic ? params.splits : 1,
          params.split_stride, factor);
    } else if (rows.sequence.index >= 0) {
      read_fragments(results, rows, factor);
    }
    const auto dq = rows.sequence.template by_query<typename Roles::dq>(params.dq, head, cols);
    KM_UNROLL
    for (int pass = 0; pass < Rows::kPasses; ++pass) {
      if (rows.has_row(pass)) Rows::template write<Config::pad_hdim_q>(dq, rows.query(pass), results[pass]);
    }
  }

  template <class T>
  KM_DEVICE static void write_from_sums(const Rows& rows, const Tensor<4>& gradient, const Tensor<4>& sums,
                                        int cols, float factor) {
    const Params& params = rows.params;
    const attention::Sequence slot = rows.sequence.whole_slot();
    rows.for_own_keys(slot.keys, [&](int first) {
      const auto key_of = [&](int pass) { return first + pass * Rows::kTeams + Rows::team(); };
      Runs results = {};
      add_up(results, slot.by_key<float>(sums, rows.key_head, cols), key_of,
             params.part_stride ? params.parts : 1, params.part_stride, factor);
      KM_UNROLL
      for (int pass = 0; pass < Rows::kPasses; ++pass) {
        if (key_of(pass) < slot.keys)
          Rows::write(slot.by_key<T>(gradient, rows.key_head, cols), key_of(pass), results[pass]);
      }
    });
  }

  // Each row goes to its sums if those are still to be converted, else to the gradient itself. A thread
  // changes only what it converts.
  KM_DEVICE static void add_huge_rows(const Rows& rows, Factors factors) {
    using Huge = HugeRows<Config>;
    const Params& params = rows.params;
    const attention::Problem& problem = params.problem;
    const attention::Sequence& sequence = rows.sequence;
    const float in_sums = factors.of_d() * Factors::kOfWeights;
    // The block's own queries come first, then dK and dV of each of its runs of keys.
    KM_NO_UNROLL
    for (int step = rows.has_queries() ? 0 : Rows::kPasses;; ++step) {
      const int pass = step % Rows::kPasses, turn = step / Rows::kPasses;
      const auto gradient = turn == 0 ? Huge::kDq : turn % 2 ? Huge::kDk : Huge::kDv;
      const i64 first_key = turn == 0 ? 0 : rows.own_keys((turn - 1) / 2);
      if (first_key >= sequence.keys) return;
      const int row = turn == 0 ? rows.query(pass) : int(first_key) + pass * Rows::kTeams + Rows::team();
      const int cols = gradient == Huge::kDv ? problem.hdim_v : problem.hdim_q;
      float sums[Rows::kRun] = {};
      if (!Huge{rows}.add_up(sums, gradient, row) || Rows::col() >= cols) continue;

      if (gradient == Huge::kDq ? !params.converts : params.dk_sums.data != nullptr) {
        const bool in_fragments = gradient == Huge::kDq && params.dq_in_fragments;
        float* own = sums_at(rows, gradient, row);
        KM_UNROLL
        for (int i = 0; i < Rows::kRun; ++i)
          own[in_fragments ? i / 2 * 4 + i % 2 : i] +=
              sums[i] * (gradient == Huge::kDv ? Factors::kOfWeights : in_sums);
      } else if (gradient == Huge::kDq) {
        add_to_row(sequence.by_query<typename Roles::dq>(params.dq, rows.work.head, cols), row, sums,
                   problem.scale);
      } else if (gradient == Huge::kDk) {
        add_to_row(sequence.by_key<typename Roles::dk>(params.dk, rows.key_head, cols), row, sums,
                   problem.scale);
      } else {
        add_to_row(sequence.by_key<typename Roles::dv>(params.dv, rows.key_head, cols), row, sums,
                   problem.dropout.scale);
      }
    }
  }

  // This thread's first column of a row of sums.
  KM_DEVICE static float* sums_at(const Rows& rows, typename HugeRows<Config>::Gradient gradient, int row) {
    const Params& params = rows.params;
    if (gradient != HugeRows<Config>::kDq) {
      const Tensor<4>& sums = gradient == HugeRows<Config>::kDk ? params.dk_sums : params.dv_sums;
      return rows.sequence.template by_key<float>(sums, rows.key_head, 0).row(row) + Rows::col();
    }
    if (params.dq_in_fragments)
      return DqFragments::of<Config>(params, rows.sequence, rows.work.head).runs_at(row, Rows::col()) +
             (row & 8) / 4;
    return rows.sequence.template by_query<float>(params.dq_sums, rows.work.head, 0).row(row) + Rows::col();
  }

  template <class T>
  KM_DEVICE static void add_to_row(const Matrix<T>& gradient, int row, const float* sums, float factor) {
    T* element = gradient.row(row) + Rows::col() * gradient.col_stride;
    KM_UNROLL
    for (int i = 0; i < Rows::kRun; ++i, element += gradient.col_stride) {
      if (i < gradient.cols - Rows::col()) store_float(element, load_float(element) + sums[i] * factor);
    }
  }

  // The main kernel writes the columns of the sequence's real keys.
  KM_DEVICE static void clear_dbias_beside(const Rows& rows) {
    const attention::Sequence& sequence = rows.sequence;
    const int others = rows.params.problem.seqlen_k - sequence.keys;
    with_dbias<Config>(rows.params, sequence, rows.work.head, [&](const auto& dbias) {
      KM_NO_UNROLL
      for (int pass = 0; pass < Rows::kPasses && rows.has_row(pass); ++pass) {
        KM_NO_UNROLL
        for (int other = thread_id() % Rows::kTeamSize; other < others; other += Rows::kTeamSize) {
          const int key = other - sequence.first_key + (other < sequence.first_key ? 0 : sequence.keys);
          store_float(dbias.row(rows.query(pass)) + key * dbias.col_stride, 0);
        }
      }
    });
  }

  KM_DEVICE static void write_dsinks(const Rows& rows) {
    const Params& params = rows.params;
    float sum = 0;
    KM_NO_UNROLL
    for (int head = rows.work.head; head < params.order.heads; head += params.problem.heads_q) {
      const float* terms = params.sink_terms + i64(head) * params.sink_terms_per_head;
      _Pragma("unroll 8") for (int i = lane_id(); i < params.sink_terms_per_head; i += kWaveSize) sum +=
          terms[i];
    }
    sum = reduce_lanes<kWaveSize - 1>(sum, Sum{});
    if (lane_id() == 0)
      static_cast<float*>(params.dsinks.data)[rows.work.head * params.dsinks.strides[0]] = sum;
  }
};

}  // namespace km::fmha_bwd
