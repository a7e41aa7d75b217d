# The same instances, dispatched by the table.
version: 1
extends: candidates.yaml
tuning: ../../configs/tuning/sm_90a.yaml
