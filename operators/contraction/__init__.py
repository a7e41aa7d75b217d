"""contraction's Python: the call wrapper, and the profiler's problems and checks."""
