"""The application whose trace scripts/benchmark_trace.py builds a library from."""
