"""The C dispatcher against its Python twin, and what it says when nothing serves a call."""

import json
import random
import shutil
from itertools import product

import numpy as np
import pytest
from toy.calls import (
    DTYPES,
    NO_DEVICE,
    NO_INSTANCE,
    SCALE_LIBRARY,
    SUCCESS,
    TOY,
    CLibrary,
    problem,
    scale_args,
    stream_config,
    write_config,
)

from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table, serving
from kernelmill.space.snapshot import load_snapshot

TARGET = "emu-gfx942"


def random_size(rng):
    return rng.choice([1, 64, 192]) * int(2 ** rng.uniform(0, 14))


def random_calls(count):
    rng = random.Random(1)
    for _ in range(count):
        m, n, dtype = random_size(rng), random_size(rng), rng.randrange(2)
        shifted, staged = rng.random() < 0.5, rng.random() < 0.3
        call = Call({"dtype": DTYPES[dtype], "shifted": shifted, "staged": staged}, {"m": m, "n": n})
        yield scale_args(m, n, dtype=dtype, shift=shifted, staged=staged), call


def check_against_twin(folder):
    library, table = CLibrary(folder), build_table(load_snapshot(folder).operator_space("scale", TARGET))
    outcomes = set()
    for args, call in random_calls(1500):
        expected = table.select(call)
        assert library.select(args) == (expected and [instance.name for instance in expected]), call
        outcomes.add(expected and expected[-1])
    assert None in outcomes
    assert len(outcomes) > 12


def tuned_config(folder, toy_folder, winners):
    """`winners` gives the block size for each measured (m, n)."""
    measured = [
        {"sizes": {"m": m, "n": n}, "instance": f"scale_fp32_r{16 if m <= 16 else 2**20}_pn_b{block}"}
        for (m, n), block in winners.items()
    ]
    source = load_snapshot(toy_folder).source_hash("scale", "scale", TARGET)
    kernel = {"operator": "scale", "source": source, "calls": [{"traits": {}, "winners": measured}]}
    (folder / "tuning.yaml").write_text(
        json.dumps({"version": 1, "target": TARGET, "kernels": {"scale": kernel}})
    )
    return write_config(folder, "tuning: tuning.yaml\n")


def test_it_agrees_with_its_twin(toy_folder):
    check_against_twin(toy_folder)


# Every operation, with branches that cross often. One divides by zero where n is 64.
COST = """
    cost:
      let:
        waves: ceil(blocks / (compute_units * occupancy))
        blocks: m * ceil(n / block)
        odd: n % 3 == 1 or (m // 5 < 2 and not n <= 100)
      parts:
        waves: waves * (block + 40.5) / target.matrix_tflops
        rest: max(min(floor(n / 7) % 4, 2), 1) * (block / 1e3 if odd else 0.2 - block / 1e3)
        pole: block / (n - 64)
"""


@pytest.mark.parametrize("fitted", [False, True])
def test_it_agrees_on_costs(tmp_path, fitted):
    blueprint = shutil.copytree(TOY, tmp_path / "toy") / "scale.yaml"
    blueprint.write_text(blueprint.read_text().replace(", prefer: n >= 192", "") + COST)
    config = blueprint.with_name(SCALE_LIBRARY.name)
    if fitted:
        factors = {f"scale_fp32_r16_pn_b{b}": {"waves": b / 50, "rest": 2, "pole": 1} for b in (64, 192)}
        winners = [{"sizes": {"m": 1, "n": list(range(1, 400))}, "instance": "scale_fp32_r16_pn_b192"}]
        calls = {"fit": {"facts": {"m": [1, 900], "n": [40, 9000]}, "factors": factors}, "winners": winners}
        kernels = {"scale": {"operator": "scale", "source": "s0", "calls": [calls]}}
        config.with_name("t.yaml").write_text(
            json.dumps({"version": 2, "target": TARGET, "kernels": kernels})
        )
        config.write_text(config.read_text() + "tuning: t.yaml\n")
    check_against_twin(build(BuildRequest(config, tmp_path / "out", (TARGET,))).out)


def test_a_guard_on_a_fitted_fact_holds_for_smaller_keys_too(build_library, tmp_path):
    blueprint = shutil.copytree(TOY, tmp_path / "toy") / "scale.yaml"
    filled = "(n % block == 0 and m == (16 if block == 64 else 48))"
    blueprint.write_text(blueprint.read_text().replace("n % block == 0", filled))
    library = CLibrary(build_library(blueprint.with_name(SCALE_LIBRARY.name), only="not shifted"))
    for m, n in product([*range(1, 100), 2**20], [32, 64, 192, 256, 384]):
        (name,) = library.select(scale_args(m, n))
        block = 192 if n >= 192 else 64
        unpadded = n % block == 0 and m == {64: 16, 192: 48}[block]
        assert name == f"scale_fp32_r{16 if m <= 16 else 2**20}{'' if unpadded else '_pn'}_b{block}", (m, n)


def test_it_agrees_with_many_measured_shapes(toy_folder, tmp_path):
    rng = random.Random(2)
    shapes = [(2**i, 2**j) for i in range(0, 20, 3) for j in range(0, 20, 3)]
    shapes += [(min(random_size(rng), 2**20), random_size(rng)) for _ in range(100)]
    winners = {shape: rng.choice([64, 192]) for shape in shapes}
    config = tuned_config(tmp_path, toy_folder, winners)
    check_against_twin(build(BuildRequest(config, tmp_path / "out", (TARGET,))).out)


def test_a_shape_takes_its_nearest_measured_neighbours_winner(toy, build_library, toy_folder, tmp_path):
    tuned = CLibrary(build_library(tuned_config(tmp_path, toy_folder, {(4, 10): 192, (4, 1000): 64})))
    for n, untuned_ending, tuned_ending in [
        (70, "pn_b64", "pn_b192"),
        (200, "pn_b192", "pn_b64"),
        (384, "b192", "b64"),
    ]:
        assert toy.select(scale_args(2, n)) == [f"scale_fp32_r16_{untuned_ending}"]
        assert tuned.select(scale_args(2, n)) == [f"scale_fp32_r16_{tuned_ending}"]


def test_candidates_are_the_instances_that_serve(toy, toy_folder):
    space = load_snapshot(toy_folder).operator_space("scale", TARGET)
    for args, call in random_calls(200):
        kernels = ["scale_stage"] * args.staged + ["scale"] if toy.select(args) else []
        assert toy.candidates(args) == [
            one.name for kernel in kernels for one in serving(space, kernel, call)
        ]


def test_each_candidate_can_be_forced(toy):
    names = toy.candidates(scale_args(2, 192))
    assert len(names) == 16
    for name in names:
        args, y, expected = problem(2, 192)
        assert toy.select(args, stream_config([name])) == [name]
        assert toy("scale", args, stream_config([name])) == SUCCESS
        np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize(
    ("args", "force", "cause"),
    [
        (scale_args(17, dtype=1), [], "nearest: scale_fp32_r1048576_b64, which has dtype=fp32"),
        (scale_args(2**21), [], "the blueprint has no rows that is large enough"),
        (scale_args(dtype=1, staged=1), [], "the blueprint has no such call; only floats are staged"),
        (
            scale_args(n=65, shift=1),
            ["scale_fp32_r16_b64"],
            "forced: scale_fp32_r16_b64, which has shifted=false and has the guard n % 64 == 0",
        ),
    ],
)
def test_a_miss_says_why(toy, args, force, cause):
    assert toy("scale", args, stream_config(force)) == NO_INSTANCE
    assert toy.message.splitlines()[1:] == [f"  {cause}"]


def test_a_miss_names_the_call_the_guard_and_a_kernel_that_is_left_out(build_library):
    library = CLibrary(build_library(SCALE_LIBRARY, only="kernel == 'scale' and not pad_n and block == 64"))
    assert library.select(scale_args(20, 65, shift=1, staged=1)) is None
    assert library.message.splitlines() == [
        "scale: no instance on emu-gfx942 for dtype=fp32 rows=1048576 shifted=true staged=true m=20 n=65",
        "  the library holds no instance of scale_stage",
        "  nearest: scale_fp32_r1048576_shifted_b64, which has the guard n % 64 == 0",
    ]


def test_instances_are_chosen_for_a_gpu_that_is_not_here(build_library):
    library = CLibrary(build_library(SCALE_LIBRARY, "gfx1201", "pad_n and block == 64 and rows == 16"))
    if library("preload", 1) == SUCCESS:
        pytest.skip("this machine has that GPU")
    assert library.select(scale_args(), stream_config(target=1)) == ["scale_fp32_r16_pn_b64"]
    assert library("scale", scale_args(), stream_config(target=1)) == NO_DEVICE
    assert library.message.startswith("scale: gfx1201 cannot run here: ")
    assert library("scale", scale_args(), None) == NO_DEVICE
    assert library.message.endswith("; the library holds gfx1201")


def test_rivals_are_compared_across_a_list_of_more_than_64(tmp_path):
    """Each `prefer` lists the larger block again, for one width."""
    blueprint = shutil.copytree(TOY, tmp_path / "toy") / "scale.yaml"
    entries = "".join(f"      - {{use: {{block: 192}}, prefer: n == {192 * i}}}\n" for i in range(1, 70))
    text = blueprint.read_text().replace("      - {use: {block: 192}, prefer: n >= 192}\n", entries)
    blueprint.write_text(text + "    cost: {parts: {waves: ceil(m / 4) * block + 1000 / block * 20}}\n")
    folder = build(BuildRequest(blueprint.with_name(SCALE_LIBRARY.name), tmp_path / "out", (TARGET,))).out
    library = CLibrary(folder)
    for m, n in product([1, 16], range(192, 192 * 72, 192)):
        block = 192 if m == 1 and n < 192 * 70 else 64
        assert library.select(scale_args(m, n)) == [f"scale_fp32_r16_b{block}"], (m, n)
