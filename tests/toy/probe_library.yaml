version: 1
operators:
  probe: {blueprint: probe.yaml}
