version: 1
targets: [gfx90a]
operators:
  axpy: {blueprint: blueprint.yaml}
