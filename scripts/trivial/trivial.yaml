version: 1
operator: trivial
summary: Ten thousand instances that do nothing, for measuring everything but the compiler.
host: [trivial.cpp]
include_dirs: [.]

arguments:
  a: {trait: a}
  b: {trait: b}
  c: {trait: c}
  d: {trait: d}

traits:
  a: &digits [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  b: *digits
  c: *digits
  d: *digits

kernels:
  trivial: {header: trivial.h, type: Trivial, traits: [a, b, c, d]}
