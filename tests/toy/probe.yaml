version: 1
operator: probe
summary: Kernels, most of them wrong on purpose, that show what the emulator notices.
host: [probe.cpp]
include_dirs: [include]

arguments:
  behaviour: {trait: behaviour}
  out: {output: 0, doc: "int32 [2 blocks, 128 threads], which the copies also read."}

traits:
  behaviour: [barrier, no_barrier, early_return, exchange, copies, deadlock, overrun, arithmetic, subnormal_product,
              partial_product]

kernels:
  probe:
    header: toy_probe.h
    type: toy::Probe
    traits: [behaviour]
