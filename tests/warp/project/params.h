#pragma once

inline constexpr int kSide = 64;

struct Operands {
  const float* a;
  const float* b;
  float* c;
};
