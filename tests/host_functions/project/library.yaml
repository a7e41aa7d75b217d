version: 1
targets: [emu-gfx942]
operators:
  negate: {blueprint: blueprint.yaml}
