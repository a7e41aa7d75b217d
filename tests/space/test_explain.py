"""The order of candidates, and the explanation of a miss from a stored snapshot."""

import random
import shutil

import pytest
from space.samples import BLUEPRINT, names, rows_of, space_of, stored, write

from kernelmill.errors import InputError
from kernelmill.space.explain import explain
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table, serving
from kernelmill.space.snapshot import load_snapshot


def call(n=64, d=32, **traits):
    return Call({"dtype": "fp16", "mask": False, "bias": "no"} | traits, {"n": n, "d": d})


def test_the_most_specific_preferred_instance_comes_first(tmp_path):
    prefer = "    defaults:\n      - {use: {tile: large, block: 64}, prefer: n > 100}\n"
    table = build_table(rows_of(tmp_path, blueprint=BLUEPRINT.replace("    defaults:\n", prefer)))
    picks = [table.select(c)[0].name for c in (call(), call(n=65), call(n=128), call(n=144, d=33, mask=True))]
    endings = ["d32_no_small_t64", "d32_no_pn_small_t64", "d32_no_large_t64", "d64_mask_no_pn_large_t64"]
    assert picks == [f"rows_fp16_{ending}" for ending in endings]


def test_pruned_lists_miss_no_call_that_an_instance_serves(tmp_path):
    rng, everything = random.Random(0), names(rows_of(tmp_path, "choices: all"))
    for _ in range(5):
        space = rows_of(tmp_path, f"instances: {rng.sample(everything, 8)}")
        table = build_table(space)
        for _ in range(100):
            one = call(rng.choice([3, 16, 64]), rng.randint(1, 70), mask=rng.random() < 0.5)
            assert (table.select(one) or [None])[0] in (serving(space, "rows", one) or [None])


@pytest.mark.parametrize(
    ("operator", "only", "missed", "parts"),
    [
        ("", None, call(), ["runs\n  rows_fp16_d32_no_small_t64"]),
        (
            "traits: {mask: false}",
            None,
            call(mask=True),
            [
                "rows: no instance on gfx942 for dtype=fp16 hdim=32 mask=true bias=no",
                "nearest: rows_fp16_d32_no_",
                "which has mask=false",
                "the blueprint allows it; ",
                "mine.yaml:5 leaves it out. Allow mask: true there (+12 instances).",
            ],
        ),
        (
            "traits: {pad_n: false}",
            None,
            call(n=17),
            ["guard on pad_n needs n % 16 == 0 (n is 17)", "Allow pad_n"],
        ),
        ("", None, call(dtype="bf16", bias="on"), ["rule bias_is_fp16 (", "rows.yaml:29)", "read as fp16"]),
        ("", "dtype == 'bf16'", call(), ["--only leaves it out: dtype == 'bf16'"]),
        ("", None, call(d=70), ["largest hdim is 64", "d=70"]),
        (
            "smallest: true\nmust_serve: {traits: {dtype: bf16, bias: no}}",
            None,
            call(),
            ["mine.yaml:5 keeps only"],
        ),
    ],
)
def test_a_moved_library_explains_itself_without_its_yaml(tmp_path, operator, only, missed, parts):
    (tmp_path / "project").mkdir()
    stored(space_of(write(tmp_path / "project", operator), only=only), tmp_path / "out")
    shutil.rmtree(tmp_path / "project")
    text = explain(load_snapshot((tmp_path / "out").rename(tmp_path / "moved")), "rows", "gfx942", missed)
    assert [part for part in parts if part not in text] == [], text


def test_a_guard_that_no_instance_meets_is_the_cause(tmp_path):
    blueprint = BLUEPRINT.replace("    rules:", "    guards: {short: n <= 1000}\n    rules:")
    snapshot = stored(space_of(write(tmp_path, blueprint=blueprint)), tmp_path)
    assert "the guard on short (" in explain(snapshot, "rows", "gfx942", call(n=1001))


def test_types_that_the_target_cannot_multiply_are_the_cause(tmp_path):
    snapshot = stored(space_of("quickstart", "gfx90a", "operator == 'gemm'"), tmp_path)
    facts = dict.fromkeys(snapshot.blueprints["gemm"].facts, 1)
    missed = Call({"dtype": "fp8", "a_layout": "row", "b_layout": "col"}, facts)
    assert "gfx90a has no warp GEMM that gemm can use" in explain(snapshot, "gemm", "gfx90a", missed)


def test_a_folder_that_is_no_library_says_so(tmp_path):
    with pytest.raises(InputError, match="not a built library"):
        load_snapshot(tmp_path)
    stored(space_of(write(tmp_path)), tmp_path)
    (tmp_path / "share/kernelmill/library.json").write_text('{"version": 1, "obj')
    with pytest.raises(InputError, match="damaged"):
        load_snapshot(tmp_path)
