"""The profiler on the built-in operators: CK's attention command lines, as typed."""

import csv
import json
import os
import subprocess
import sys
from functools import cache
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from kernelmill.blueprint.load import load_blueprint
from kernelmill.cli.main import main
from kernelmill.library.modules import operator_module
from kernelmill.paths import BLUEPRINTS, DATA_ROOT
from kernelmill.profile import Maker
from kernelmill.profile.describe import open_problems
from kernelmill.profile.problems import Problems
from kernelmill.profile.words import OptionSet, parse_words
from operators.harness import AMD, GPU, Case, on


@cache
def problems_of(operator):
    """Reading a command line needs an operator's Python, but nothing built."""
    blueprint = load_blueprint(BLUEPRINTS / f"{operator}.yaml")
    stand_in = SimpleNamespace(name=operator, blueprint=blueprint, module=operator_module(blueprint))
    return Problems(stand_in, blueprint.targets[AMD])


def problem_of(operator, line):
    problems = problems_of(operator)
    (problem,), _ = problems.read(line.split())
    return (
        problems.operator.module,
        problem,
        Maker(problems.operator.blueprint, problems.target, "nf", 0, None),
    )


def blank_inputs(operator, line):
    module, problem, make = problem_of(operator, line)
    return module.inputs(problem, make)


SMALL = "-h=2 -s=70 -d=64"
LINES = {
    "fwd": (
        "fmha_fwd",
        f"-v=1 -mode=0 -b=1 {SMALL} -h_k=-1 -s_k=99 -d_v=-1 -scale_s=0.2 -iperm=0 -operm=0 -bias=n",
    ),
    "fwd-group": (
        "fmha_fwd",
        f"{SMALL} -mode=1 -s=3,70,128 -s_kpad=8,80,128 -bias=a:1 -mask=t:9,2 -lse=1 -init=uf",
    ),
    "fwd-dropout": (
        "fmha_fwd",
        f"{SMALL} -p_drop=0.2 -drop_seed=3 -drop_offset=5 -drop_prefs=1 -mask=xb:30 -init=0 -seed=1",
    ),
    "fwd-bias": (
        "fmha_fwd",
        f"{SMALL} -s_k=80 -logits_soft_cap=2 -bias=e:2 -vlayout=c -prec=fp16 -init=tf -kname=1",
    ),
    "fwd-paged": (
        "fmha_fwd",
        "-h=4 -h_k=1 -s=1 -s_k=300,17 -d=64 -num_splits=3 -page_block_size=16 -sinks=1",
    ),
    "fwd-sampled": ("fmha_fwd", "-b=2 -h=9 -h_k=3 -s=500 -d=64 -mask=b:40,0 -lse=1 -bias=e"),
    "bwd": (
        "fmha_bwd",
        f"{SMALL} -mode=1 -b=3 -h_k=1 -scale=0.1 -bias=e:1 -dbias=1 -deterministic=1 -iperm=0 -sinks=1",
    ),
    "bwd-sampled": ("fmha_bwd", "-b=1 -h=4 -h_k=2 -s=640 -s_k=700 -d=64 -mask=b -p_drop=0.1 -chunk=200"),
    "bwd-sampled-wide-scores": ("fmha_bwd", "-b=1 -h=4 -s=700 -d=64 -scale=1"),
    "norm": ("add_rmsnorm2d_rdquant", "-m=5 -n=1000 -stride=1024 -e=1e-6 -save_x=0"),
    "gemm": ("gemm", "-b=2 -m=24 -n=40 -k=32 -a_layout=C -c_layout=C -stride_a=32 -stride_b=40 -stride_c=25"),
}
CASES = [
    Case(
        f"line-{name}",
        operator,
        lambda *_, o=operator, words=line: blank_inputs(o, words),
        config="compact",
        only=f"dtype == 'fp16' and hdim == {128 if 'soft_cap' in line else 64}",  # compact's caps are wide
    )
    for name, (operator, line) in LINES.items()
]


def profile(bench, path, operator, *words):
    arguments = ["profile", operator, "--lib", str(bench.library.folder), "--csv", str(path), *words]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(("target", "case"), on(CASES, AMD, GPU))
def test_a_command_line_is_verified_and_timed(bench, case, tmp_path):
    operator, line = LINES[case.name.removeprefix("line-")]
    (row,) = profile(bench, tmp_path / "rows.csv", operator, *line.split(), "-warmup=0", "-repeat=1")
    assert row["status"] == "passed"
    assert 0 < float(row["error_ratio"]) <= 1
    assert float(row["tflops"]) > 0


@pytest.mark.parametrize(("target", "case"), on([CASES[i] for i in (1, 3, 4, 6, 9)], AMD))
def test_a_traced_call_gives_a_problem_with_the_same_traits_and_facts(bench, case, tmp_path):
    operator, line = LINES[case.name.removeprefix("line-")]
    trace, folder = tmp_path / "calls.jsonl", bench.library.folder
    command = [
        sys.executable,
        "-m",
        "kernelmill",
        "profile",
        operator,
        "--lib",
        folder,
        *line.split(),
        "-repeat=0",
    ]
    subprocess.run(command, env=os.environ | {"KERNELMILL_TRACE": trace}, check=True)
    traced, problems = json.loads(trace.read_text().splitlines()[0]), open_problems(folder, operator, AMD)
    (problem,), _ = problems.read([], traces=[trace])
    call = problems.blank_call(problem).describe()
    assert (call.traits, call.facts) == (traced["traits"], traced["facts"])


def test_the_defaults_are_those_of_ck():
    module, problem, make = problem_of("fmha_fwd", "")
    assert {module.inputs(problem, make)[name].shape for name in "qkv"} == {(2, 8, 3328, 128)}
    assert module.work(problem).flops == 4 * 2 * 8 * 3328**2 * 128
    assert operator_module(load_blueprint(BLUEPRINTS / "fmha_bwd.yaml")).work(
        problem | {"dbias": 0}
    ).flops == pytest.approx(2.5 * module.work(problem).flops)
    assert module.work(problem | {"mask": "t"}).flops == 4 * 2 * 8 * (3328 * 3329 // 2) * 128
    assert module.work(problem | {"chunk": 128}).flops == 4 * 2 * 8 * (3328 * 128) * 128


def test_options_give_the_layouts_and_lengths_that_they_name():
    made = blank_inputs(
        "fmha_fwd", "-mode=1 -s=3,70,128 -s_kpad=8,80,128 -h=4 -h_k=2 -d=16 -d_v=8 -iperm=0 -bias=e:1"
    )
    assert [made[name].tolist() for name in ("seqstart_q", "seqstart_k", "seqlen_k")] == [
        [0, 3, 73, 201],
        [0, 8, 88, 216],
        [3, 70, 128],
    ]
    assert (made["v"].shape, made["bias"].shape) == ((1, 2, 216, 8), (1, 4, 201, 216))
    assert made["q"].transpose(0, 2, 1, 3).flags.c_contiguous
    assert made["out"].flags.c_contiguous


@pytest.mark.parametrize(
    ("operator", "line", "plain"),
    [
        ("fmha_fwd", "-cache_batch_idx=0 -s_knew=0 -rotary_dim=0 -rotary_interleaved=0 -drop_prefs=0", ""),
        ("fmha_fwd", "-logits_soft_cap=0.0 -qscale=n -squant=auto -range_q=240 -init=ufq -init_sink=0", ""),
        ("fmha_fwd", "-timer=gpu -json=0 -jsonfile=x.json -s_qpad=-1 -q_eff_lens= -kv_eff_lens=", ""),
        ("fmha_fwd", "-d=24, -mode=1 -s=5,6, -mask=b:2,0,0", "-d=24 -mode=1 -s=5,6 -mask=b:2,0"),
        ("fmha_fwd", "-s=64 -kv_eff_lens=9,64,0", "-b=3 -s=64 -s_k=9,64,0 -s_kpad=64"),
        ("gemm", "-stride_a=0 -stride_c=0 -e=1e-5 -v=2 -split_k=1 -c_layout=R -flush_cache=true", ""),
        ("fmha_bwd", "-drop_prefs=0 -timer=gpu -init=1 -s_qpad=-1 -json=0", ""),
        (
            "add_rmsnorm2d_rdquant",
            "-prec_i=bf16 -fadd=2 -fquant=2 -prec_o=fp8",
            "-prec=bf16 -save_x=0 -quant=fp8",
        ),
        ("add_rmsnorm2d_rdquant", "-n=9 -x_stride=16 -save_mv=0 -save_rms=0 -y_stride=-1", "-n=9 -stride=16"),
    ],
)
def test_cks_spellings_give_the_problem_that_they_mean(operator, line, plain):
    assert problem_of(operator, line)[1] == problem_of(operator, plain)[1]


def test_the_page_of_options_is_current():
    subprocess.run([sys.executable, DATA_ROOT / "scripts/document_options.py", "--check"], check=True)


def test_gemms_strides_are_those_that_are_named():
    made = blank_inputs("gemm", LINES["gemm"][1])
    assert [(made[name].shape, made[name].strides[1:]) for name in "abc"] == [
        ((2, 24, 32), (2, 64)),
        ((2, 32, 40), (2, 80)),
        ((2, 24, 40), (2, 50)),
    ]


def test_a_window_keeps_its_comma_in_a_sweep():
    options = OptionSet("fmha_fwd", problem_of("fmha_fwd", "")[0].OPTIONS)
    swept = parse_words(options, ["--mask=0,t:3,4,b,g:1,2", "--s=5,6", "--bias=n,e:1"])
    assert swept == {"mask": ["0", "t:3,4", "b", "g:1,2"], "s": [5, 6], "bias": ["n", "e:1"]}


@pytest.mark.parametrize(
    ("operator", "line", "message"),
    [
        (
            "fmha_fwd",
            "-rotary_dim=16",
            "asks for rotary embedding .*fmha_fwd_appendkv., which fmha_fwd lacks; it takes -rotary_dim=0",
        ),
        ("fmha_fwd", "-qscale=pt", "asks for fp8 attention .*, which fmha_fwd lacks"),
        ("fmha_fwd", "-prec=fp8bf16", "asks for the dtype 'fp8bf16', which fmha_fwd lacks"),
        ("fmha_fwd", "-mask=t:2,0,4", "keeps the first keys, which attention lacks"),
        ("gemm", "-split_k=4", "asks for a split of k"),
        ("gemm", "-k=64 -stride_a=32", "less than the 64 elements"),
        ("fmha_bwd", "-timer=cpu", "asks for timing by the host's clock"),
        ("add_rmsnorm2d_rdquant", "-fadd=0", "asks for a norm without the residual add"),
        ("fmha_fwd", "-rotary=0", "no option '-rotary'"),
        ("fmha_fwd", "-dbias=1", "no option '-dbias'"),
        ("fmha_fwd", "-h=8 -h_k=3", "must be a multiple"),
        ("fmha_fwd", "-s=3,70", "needs group mode"),
        ("fmha_fwd", "-mode=1 -s=30,70 -s_kpad=30,60", "shorter than the keys"),
        ("fmha_fwd", "-prec=fp61", "did you mean 'fp16'"),
        ("fmha_bwd", "-dbias=1", "needs -bias=e"),
    ],
)
def test_a_wrong_command_line_is_refused_by_name(operator, line, message):
    with pytest.raises(ValueError, match=message):
        blank_inputs(operator, line)
