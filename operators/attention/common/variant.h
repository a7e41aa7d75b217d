// What a variant of attention supplies through the blueprint's `score` hook. docs/attention-variants.md has
// the rest.
//
//   struct Mine {
//     template <class Arguments>
//     KM_DEVICE static float value(float score, const Position& at, const Arguments& arguments);
//     template <class Arguments>
//     KM_DEVICE static float derivative(float score, const Position& at, const Arguments& arguments);
//     template <class Arguments>  // optional
//     KM_DEVICE static Range keys(const Row& row, const Arguments& arguments);
//   };
#pragma once

#include "common/sequence.h"

namespace km::attention {

// A query of a sequence. `diagonal` is the key at its own position. Keys count from the end of any left
// padding.
struct Row {
  int sequence, query, diagonal;
};

struct Position : Row {
  int head, key;
  float distance;  // diagonal - key, at less cost than the conversion
};

// The hook's value in the shipped operators.
struct PlainScore {};

template <class Config>
inline constexpr bool kIsVariant = !kSame<typename Config::score, PlainScore>;

template <class Config>
KM_DEVICE const typename Config::added_arguments& added_arguments(const Problem& problem) {
  return *reinterpret_cast<const typename Config::added_arguments*>(problem.added_arguments);
}

template <class Config, class = void>
inline constexpr bool kBoundsKeys = false;
template <class Config>
inline constexpr bool
    kBoundsKeys<Config, decltype(void(Config::score::keys(Row{}, typename Config::added_arguments{})))> =
        true;

}  // namespace km::attention
