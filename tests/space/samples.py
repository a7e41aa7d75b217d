"""A small blueprint with one of everything, and ways to enumerate variations of it."""

import textwrap

from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.snapshot import load_snapshot, snapshot_files

BLUEPRINT = """\
version: 1
operator: rows
arguments:
  dtype: {trait: dtype}
facts:
  n: {min: 1, size: true}
  d: {min: 1, max: 80}
traits:
  dtype:
    values: {fp16: {x: fp16, acc: fp32}, bf16: {x: bf16, acc: fp32}}
  hdim: {values: [32, 64], fits: [d], label: "d{}"}
  mask: {values: [false, true], serves: {true: [false]}}
  bias: [no, on]
  pad_n: {values: [false, true], guard: "pad_n or n % tile.n == 0", label: pn}
kernels:
  rows:
    header: rows.h
    type: Rows
    traits: [dtype, hdim, mask, bias, pad_n]
    choices:
      tile:
        values: {small: {n: 16}, large: {n: 64}}
      block: {values: [32, 64], label: "t{}"}
    rules:
      whole_waves:
        require: block % target.wave_size == 0
        because: a block is made of whole waves
      bias_is_fp16:
        require: bias == 'no' or dtype == 'fp16'
        because: the bias is read as fp16
    defaults:
      - use: {tile: small, block: 64}
"""


def write(folder, operator="", top="", blueprint=BLUEPRINT):
    """A config whose `operator` text starts on line 5."""
    (folder / "rows.yaml").write_text(blueprint)
    body = textwrap.indent(operator, "    ")
    path = folder / "mine.yaml"
    path.write_text(f"version: 1\noperators:\n  rows:\n    blueprint: rows.yaml\n{body}\n{top}\n")
    return path


def space_of(config, target="gfx942", only=None):
    return enumerate_library(load_config(config), [target], only)


def rows_of(folder, *texts, target="gfx942", only=None, **named_texts):
    return space_of(write(folder, *texts, **named_texts), target, only).operators["rows", target]


def names(space):
    return [instance.name for instance in space.instances]


def stored(space, folder):
    for name, content in snapshot_files(space).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return load_snapshot(folder)
