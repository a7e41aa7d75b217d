version: 1
operators:
  fill: {blueprint: fill.yaml}
