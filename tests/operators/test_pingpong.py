"""fmha_fwd's pingpong pipeline: its results, its machine code, and when dispatch takes it."""

import csv
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from operators.attention import Attention
from operators.harness import on
from operators.planning import operator_space
from operators.test_fmha_fwd import raise_later_scores
from warp.catalogue import GPUS, compile_for

from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.tuning.sources import source_hash
from kernelmill.space.tuning.table import TuningTable, tuning_table_text

CDNA = ["gfx942", "gfx950"]
ONLY = "kernel == 'fmha_fwd' and pipeline == 'pingpong'"

# Keys to go round the stages, and queries for both groups of two blocks. The emulator runs those blocks'
# waves in opposite orders, which shows a race between the groups whichever is ahead.
PLAIN = Attention((400,), (270,), heads=(1, 1), dims=(128, 128), dtype="bf16")
CAUSAL = replace(PLAIN, dtype="fp16", mask="b")
CALLS = {
    "plain": PLAIN,
    "one-tile": replace(PLAIN, queries=(40,), keys=(3,), heads=(2, 1)),
    "growing-maximum": replace(PLAIN, queries=(20,), edit=raise_later_scores),
    "causal": replace(CAUSAL, keys=(200,)),
    "window": replace(CAUSAL, queries=(300,), keys=(300,), mask="t:40,3"),
    "group": replace(CAUSAL, queries=(150, 0, 17), keys=(70, 9, 0), slots=(90, 9, 5), group=True),
}
CASES = [call.case("fwd", f"pingpong-{name}") for name, call in CALLS.items()]


@pytest.mark.parametrize(("target", "case"), on(CASES, *(f"emu-{gpu}" for gpu in CDNA)))
def test_it_matches_the_reference(bench, case):
    (variant,) = [names for names in bench.variants[case.key] if "pingpong" in names[0]]
    bench.trial(case).verify([variant])


@pytest.mark.parametrize("gpu", CDNA)
def test_no_default_spills(build_library, gpu):
    with (build_library("full", gpu, f"{ONLY} and lse") / "manifest.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({(row["dtype"], row["mode"], row["mask"]) for row in rows}) == 8
    assert {row["spill_bytes"] for row in rows} == {"0"}


def main_loop(listing):
    """The instructions that lie on some cycle through s_setprio, in the listing's order."""
    lines = re.findall(r"^\t(.*?)\s*// (\w+):[^<\n]*(?:<\w+\+0x(\w+)>)?", listing, re.MULTILINE)
    numbers = {int(address, 16) - int(lines[0][1], 16): n for n, (_, address, _) in enumerate(lines)}
    texts = [text for text, _, _ in lines]
    edges = [(n, numbers[int(target, 16)]) for n, (_, _, target) in enumerate(lines) if target]
    edges += [(n, n + 1) for n, text in enumerate(texts) if not text.startswith(("s_branch", "s_endpgm"))]

    def reached(edges):
        found, count = {texts.index("s_setprio 1")}, 0
        while count < (count := len(found)):
            for source, target in edges:
                if source in found:
                    found.add(target)
        return found

    backwards = [(target, source) for source, target in reversed(edges)]
    return [texts[n] for n in sorted(reached(edges) & reached(backwards))]


# For each wave and tile: matrix instructions, exponentials of scores, and direct loads.
@pytest.mark.parametrize(
    ("gpu", "products", "exponentials", "loads"), [("gfx942", 32, 16, 8), ("gfx950", 32, 32, 4)]
)
def test_the_main_loop_is_a_matrix_turn_and_a_softmax_turn(
    build_library, tmp_path, gpu, products, exponentials, loads
):
    if not (objdump := shutil.which("llvm-objdump-22")):
        pytest.skip("needs llvm-objdump-22, as earlier ones lack gfx950")
    (source,) = build_library("full", gpu, f"{ONLY} and lse").glob("instances/*bf16*batch_mask*.hip")
    compile_for(GPUS[gpu], source, tmp_path / "code")
    loop = main_loop(subprocess.check_output([objdump, "-d", tmp_path / "code"], text=True))

    letters = {"v_mfma": "M", "ds_read": "r", "v_exp": "e", "global_load_lds": "L", "s_barrier": "|"}
    letters |= {"s_setprio 1": "(", "s_setprio 0": ")", "s_waitcnt vmcnt": "w"}
    order = "".join(letter for text in loop for start, letter in letters.items() if text.startswith(start))
    before, after = order.split("(")
    matrix, softmax, rest = f"({after}{before}".split("|")
    assert re.fullmatch(r"\(r+(Mr){4}[Mr]*M{4}\)w", matrix) and matrix.count("M") == products, order
    # One more exponential rescales the output.
    assert (sorted(softmax), rest) == (["L"] * loads + ["e"] * (exponentials + 1), ""), order


@pytest.mark.parametrize("gpu", CDNA)
def test_full_holds_it_but_never_dispatches_to_it(gpu):
    table = build_table(operator_space("full", "fmha_fwd", gpu)).kernels["fmha_fwd"]
    reachable = {table.instances[each.instance]["pipeline"] for found in table.candidates for each in found}
    assert ({each["pipeline"] for each in table.instances}, reachable) == (
        {"portable", "pingpong"},
        {"portable"},
    )


def test_a_tuning_table_puts_it_first_for_the_calls_that_it_serves(tmp_path):
    untuned = operator_space("full", "fmha_fwd", "gfx942")
    blueprint, winner = untuned.blueprint, next(i for i in untuned.instances if "pingpong" in i.name)
    sizes = {name: 4096 for name, fact in blueprint.facts.items() if fact.size}
    kernel = {
        "operator": "fmha_fwd",
        "source": source_hash(blueprint, winner.kernel, untuned.target),
        "calls": [{"traits": {"hdim": 128}, "winners": [{"sizes": sizes, "instance": winner.name}]}],
    }
    table = TuningTable.model_validate({"version": 1, "target": "gfx942", "kernels": {"fmha_fwd": kernel}})
    (tmp_path / "table.yaml").write_text(tuning_table_text(table))
    (tmp_path / "mine.yaml").write_text("version: 1\ntuning: table.yaml\noperators:\n  fmha_fwd:\n")
    space = enumerate_library(load_config(tmp_path / "mine.yaml"), ["gfx942"], "hdim == 128")
    tuned = build_table(space.operators["fmha_fwd", "gfx942"])

    def pipeline(hdim):
        traits = {axis.name: axis.values[0] for axis in blueprint.keyed} | {"hdim": 128}
        facts = {name: max(fact.values or [0]) for name, fact in blueprint.facts.items()}
        return tuned.select(Call(traits, facts | sizes | {"hdim_q": hdim, "hdim_v": hdim}))[0]["pipeline"]

    assert (pipeline(128), pipeline(96)) == ("pingpong", "portable")
