"""A library config changes a dtype's roles, and the same C++ computes the right results."""

import csv

import numpy as np
import pytest
from click.testing import CliRunner

import kernelmill
from kernelmill.cli.main import main

CONFIG = """
version: 1
operators:
  add_rmsnorm2d_rdquant:
    traits: {dtype: fp16, quant: int8}
    roles: {fp16: {b: bf16, gamma: fp32, x: fp32, scale: bf16}}
    smallest: {keep: [vector]}
  fmha_fwd:
    traits: &biased {dtype: bf16, hdim: 32, mode: batch, bias: elementwise, dropout: none, unaligned: false}
    where: v_layout == 'row' and not paged
    roles: {bf16: {v: fp16, bias: fp32, o: fp32}}
    smallest: true
  fmha_bwd:
    traits: *biased
    roles: {bf16: {bias: fp32, o: fp32, dq: fp32, dk: fp16, dbias: fp32}}
    smallest: true
"""
BIASED = "-prec=bf16 -b=1 -h=2 -s_k=90 -d=32 -bias=e"


@pytest.fixture(scope="module")
def folder(build_library, tmp_path_factory):
    config = tmp_path_factory.mktemp("roles") / "roles.yaml"
    config.write_text(CONFIG)
    return build_library(config)


@pytest.mark.parametrize(
    ("operator", "line"),
    [
        ("add_rmsnorm2d_rdquant", "-m=5 --n=1000,37"),
        ("fmha_fwd", f"{BIASED} --s=1,70"),
        ("fmha_bwd", f"{BIASED} -s=70 --dbias=0,1"),
    ],
)
def test_results_match_the_reference(folder, tmp_path, operator, line):
    path = tmp_path / "rows.csv"
    words = ["profile", operator, "--lib", str(folder), "--csv", str(path), "-warmup=0", "-repeat=1"]
    result = CliRunner().invoke(main, [*words, *line.split()], catch_exceptions=False)
    statuses = [row["status"] for row in csv.DictReader(path.read_text().splitlines())]
    assert statuses == ["passed", "passed"], result.output


def test_the_binding_takes_and_gives_the_changed_types(folder):
    norm = kernelmill.load(folder).add_rmsnorm2d_rdquant
    a, gamma = np.ones((2, 8), np.float16), np.ones(8, np.float32)
    _, yscale, x = norm(a, a.astype("bfloat16"), gamma, save_x=True)
    assert (yscale.dtype.name, x.dtype.name) == ("bfloat16", "float32")
    with pytest.raises(ValueError, match="b bfloat16"):
        norm(a, a, gamma)
