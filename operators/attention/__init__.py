"""Flash attention's Python: the call wrappers, the profiler's problems and the float64 reference."""
