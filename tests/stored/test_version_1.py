"""Files of version 1 open whole, and still have their effect.

Those under v1/ are as the first release wrote or documented them. Never change one: add a folder for a later
version. v1/affine is what `kernelmill new affine` wrote; v1/shipped is about the shipped operators.
"""

import csv
import hashlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from analyse.samples import run

import kernelmill
from kernelmill.library.modules import operator_module
from kernelmill.profile.problems import Problems, problem_text
from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.tuning.table import read_tuning_table
from kernelmill.space.tuning.trace import check_traced, read_trace

AFFINE, SHIPPED = (Path(__file__).with_name("v1") / name for name in ("affine", "shipped"))
EMULATOR = "emu-gfx942"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path


def space_of(folder, target, only=None, **keys):
    (folder / "library.yaml").write_text(json.dumps({"version": 1, **keys}, default=str))
    return enumerate_library(load_config(folder / "library.yaml"), [target], only)


def problems_of(operator):
    """Reading problems needs an operator's Python, but nothing built."""
    blueprint = load_config("full").operators[operator].blueprint
    stand_in = SimpleNamespace(name=operator, blueprint=blueprint, module=operator_module(blueprint))
    return Problems(stand_in, blueprint.targets[EMULATOR])


def stored_problems(problems):
    rows = rows_of(SHIPPED / "profile.csv")
    return {problems.respelt(row["problem"]) for row in rows if row["operator"] == problems.operator.name}


@pytest.fixture(scope="module")
def affine(build_library, tmp_path_factory):
    config = tmp_path_factory.mktemp("stored") / "library.yaml"
    keys = {
        "extends": AFFINE / "library.yaml",
        "tuning": AFFINE / "tuning.yaml",
        "traces": AFFINE / "calls.trace",
    }
    config.write_text(json.dumps({"version": 1, "traced_sizes": "exact", **keys}, default=str))
    return build_library(config)


def test_a_users_project_builds_what_its_trace_and_table_say(affine):
    assert [row["name"] for row in rows_of(affine / "manifest.csv") if row["pad_n"] == "false"] == [
        "affine_fp16_t256_v8",
        "affine_fp16_t64_v8",
    ]
    x, operator = np.ones((2, 512), np.float16), kernelmill.load(affine).affine
    assert (operator(x, x[0], alpha=2.0) == 3).all()
    assert operator.select(x, x[0]) == ["affine_fp16_t64_v8"]


def test_a_users_problems_renew_their_rows_of_the_profile_and_leave_the_others(affine, tmp_path):
    path, before = Path(shutil.copy(AFFINE / "profile.csv", tmp_path)), rows_of(AFFINE / "profile.csv")
    files = ["--problems", AFFINE / "problems.csv", "--problems", AFFINE / "problems.yaml"]
    code, out, _ = run("profile", "affine", "--lib", affine, *files, "--csv", path)
    after = rows_of(path)
    assert (code, "2 passed" in out, len(after)) == (0, True, len(before))
    assert sum(any(old.items() <= row.items() for row in after) for old in before) == len(before) - 2


@pytest.mark.parametrize(
    ("operator", "target", "count", "digest"),
    [
        ("fmha_fwd", "gfx942", 6160, "3a4bcd75739109cf"),
        ("fmha_fwd", "sm_90a", 6360, "63bbc0eea4db4bbc"),
        ("gemm", "gfx942", 68, "b5210bc5f86b4fa5"),
        ("gemm", "sm_90a", 116, "f4d19b6f2653971c"),
    ],
)
def test_a_blueprint_gives_the_instances_that_it_gave(tmp_path, operator, target, count, digest):
    operators = {operator: {"blueprint": SHIPPED / f"{operator}.yaml"}}
    names = space_of(tmp_path, target, "dtype == 'fp16'", operators=operators).instances()
    listed = "".join(f"{name}\n" for name in names).encode()
    assert (len(names), hashlib.sha256(listed).hexdigest()[:16]) == (count, digest)


@pytest.fixture(scope="module")
def served_calls():
    return [
        traced
        for traced, line in zip(read_trace(SHIPPED / "calls.trace"), trace_lines(), strict=True)
        if line["served"]
    ]


def trace_lines():
    return map(json.loads, dict.fromkeys((SHIPPED / "calls.trace").read_text().splitlines()))


def picks(space, traced):
    """A fact that a blueprint has gained since is at its least."""
    operator = space.operators[traced.operator, EMULATOR]
    call = check_traced(operator.blueprint, traced).call
    least = {name: min(fact.values, default=fact.min) for name, fact in operator.blueprint.facts.items()}
    return [each.name for each in build_table(operator).select(Call(call.traits, least | call.facts)) or ()]


def test_a_library_config_and_a_table_serve_the_calls_that_they_served(tmp_path, served_calls):
    space = space_of(tmp_path, EMULATOR, extends=SHIPPED / "library.yaml", tuning=SHIPPED / "tuning.yaml")
    assert [warning for warning in space.warnings if "measured on other source" not in warning] == []
    assert all(picks(space, traced) for traced in served_calls)
    assert len(space.instances()) <= 1.5 * 11  # it held 11, and new values are built on request


def test_a_trace_builds_a_library_that_serves_its_calls(tmp_path, served_calls):
    only = "dtype == 'fp16' and hdim == 32 and mode == 'batch' and bias == 'none'"
    space = space_of(tmp_path, EMULATOR, only, extends="full", tuning=[], traces=SHIPPED / "calls.trace")
    assert all(picks(space, traced) for traced in served_calls)
    assert space.warnings == []


@pytest.mark.parametrize("operator", ["fmha_bwd", "gemm", "contraction", "add_rmsnorm2d_rdquant", "fmha_fwd"])
def test_a_trace_gives_the_problems_that_were_traced(operator):
    problems = problems_of(operator)
    found, _ = problems.read([], traces=[SHIPPED / "calls.trace"])
    names = {"b", "h", "s", "s_k", "d", "m", "n", "k", "o", "prec", "lse"}
    stored = [
        problems.from_texts(dict(word.split("=") for word in text.split()))
        for text in stored_problems(problems)
    ]
    assert sorted(problem_text({n: v for n, v in each.items() if n in names}) for each in found) == sorted(
        problem_text({n: v for n, v in each.items() if n in names}) for each in stored
    )


@pytest.mark.parametrize(("operator", "name"), [("fmha_fwd", "fmha_fwd.csv"), ("gemm", "gemm_problems.yaml")])
def test_a_problems_file_gives_the_problems_of_its_profile(operator, name):
    problems = problems_of(operator)
    found = {problem_text(problem) for problem in problems.read([], [SHIPPED / name])[0]}
    assert len(found) == 2 and found <= stored_problems(problems)


@pytest.mark.parametrize("folder", [AFFINE, SHIPPED], ids=["affine", "shipped"])
def test_a_profile_gives_the_winners_that_it_gave(folder, tmp_path):
    def winners(table):
        return {
            (name, str(calls.traits), shape, line.instance)
            for name, kernel in read_tuning_table(table)[0].kernels.items()
            for calls in kernel.calls
            for line in calls.winners
            for shape in line.shapes(line.sizes)
        }

    assert run("tune", folder / "profile.csv", "--out", tmp_path / "table.yaml").code == 0
    old, new = winners(folder / "tuning.yaml"), winners(tmp_path / "table.yaml")
    assert old <= new and {each[3] for each in old} == {each[3] for each in new}


def test_a_profile_is_compared_with_one_whose_operators_have_more_options(tmp_path):
    old = rows_of(SHIPPED / "profile.csv")

    def later(row, value, slower):
        cells = {
            "problem": f"later={value} {row['problem']}",
            "run.options": f"later={value}" if value else "",
        }
        return row | cells | {"time_ms": row["time_ms"] and float(row["time_ms"]) * slower}

    new = write_rows(tmp_path / "new.csv", [later(row, *each) for row in old for each in ((0, 1), (1, 100))])
    code, out, _ = run("report", new, "--against", SHIPPED / "profile.csv")
    assert (code, "Of 11 comparisons: no change" in out) == (0, True)


def test_every_winner_of_a_gpus_table_is_built_and_known_to_dispatch(tmp_path):
    path = SHIPPED / "sm_90a.yaml"
    table = read_tuning_table(path)[0]
    only = "dtype == 'bf16' and hdim == 128 and mode == 'batch' and bias == 'none' and dropout == 'none'"
    space = space_of(tmp_path, "sm_90a", only, extends="full", tuning=path)
    assert [warning for warning in space.warnings if "measured on other source" not in warning] == []
    for name, kernel in table.kernels.items():
        built = space.operators[kernel.operator, "sm_90a"].kernels[name]
        instances = {instance.name: instance for instance in built.instances}
        choices = {winner.choices for winner in built.winners}
        for line in (line for calls in kernel.calls for line in calls.winners):
            assert instances[line.instance].values[len(built.kernel.traits) :] in choices
