version: 1
operators:
  known: {blueprint: known.yaml}
