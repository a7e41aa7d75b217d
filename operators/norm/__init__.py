"""add_rmsnorm2d_rdquant's Python: the call wrapper, the profiler's problems and the float64 reference."""
