# Without `targets`, this builds for the GPU that is present, or else for the emulator and gfx942.
version: 1
operators:
  affine:
    blueprint: blueprint.yaml
    choices: all  # so that the profiler can compare them
    must_serve: true  # the build stops if some call would find no instance
# tuning: [tuning.yaml]
