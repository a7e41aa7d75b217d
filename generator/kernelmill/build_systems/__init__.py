"""What lets another project's CMake or SCons build run kernelmill."""
