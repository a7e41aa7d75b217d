version: 1
targets: [emu-gfx942]
operators:
  trivial: {blueprint: trivial.yaml}
