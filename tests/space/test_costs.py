"""Costs in blueprints: who competes, what is built for it, and what the shipped ones pick."""

import json

import pytest
from operators.planning import shipped_config
from space.samples import BLUEPRINT, names, rows_of

from kernelmill.errors import InputError
from kernelmill.space.explain import explain_costs
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.costs import cost_parts
from kernelmill.space.serving.dispatch import build_table

TRAITS = {"dtype": "fp16", "mask": False, "bias": "no"}
# A large tile takes twice as long as a small one, and does four times the work.
COST = """\
      - use: {tile: large, block: 64}
    cost:
      let: {waves: ceil(ceil(n / tile.n) / compute_units)}
      parts: {start: 0.5, work: waves * (2 if tile == 'large' else 1)}
"""
PIPELINES = BLUEPRINT.replace("    defaults:\n      - use: {tile: small, block: 64}\n", "") + (
    """\
    cost: {parts: {work: ceil(n / tile.n) * slowness + tile.n}}
    defaults:
      - {challenger: true, use: {pipeline: plain, tile: small, block: 64}}
    pipelines:
      fast:
        takes: &all {dtype: all, hdim: all, pad_n: all}
        guards: {even: n % 2 == 0}
        defaults: [{use: {tile: large, block: 64}}]
        cost: {let: {slowness: 2}}
      plain:
        takes: *all
        defaults: [{use: {tile: large, block: 64}}]
        cost: {let: {slowness: 1}}
"""
)


def call(n, compute_units=0):
    return Call(TRAITS, {"n": n, "d": 32}, compute_units)


def picks(space, *calls):
    return [build_table(space).select(each)[0].name.removeprefix("rows_fp16_d32_no_") for each in calls]


def test_the_cheapest_wins_by_the_devices_or_the_targets_compute_units(tmp_path):
    space = rows_of(tmp_path, blueprint=BLUEPRINT + COST)
    sizes = [call(16 * 304), call(16 * 608), call(16 * 608 + 1), call(16 * 304, compute_units=100)]
    assert picks(space, *sizes) == ["small_t64", "small_t64", "pn_large_t64", "large_t64"]


def test_explain_lists_the_rivals_with_their_parts(tmp_path):
    assert explain_costs(rows_of(tmp_path, blueprint=BLUEPRINT + COST), call(16 * 1000)).splitlines() == [
        "costs of rows's candidates in microseconds, on 304 compute units",
        "        2.50  rows_fp16_d32_no_large_t64  (start 0.50 + work 2.00)",
        "        4.50  rows_fp16_d32_no_small_t64  (start 0.50 + work 4.00)",
    ]


def test_other_choices_and_a_default_whose_prefer_fails_do_not_compete(tmp_path):
    unlisted = rows_of(tmp_path, "choices: all", blueprint=BLUEPRINT + COST.partition("\n")[2])
    assert picks(unlisted, call(64000)) == ["small_t64"]
    shy = rows_of(
        tmp_path, blueprint=BLUEPRINT + COST.replace("- use: {", "- prefer: n > 99999\n        use: {")
    )
    assert picks(shy, call(64000), call(128000)) == ["small_t64", "large_t64"]


def test_a_later_pipeline_competes_only_as_a_challenger(tmp_path):
    space = rows_of(tmp_path, blueprint=PIPELINES)
    assert picks(space, call(64), call(6400), call(6401)) == [
        "plain_small_t64",
        "fast_large_t64",  # though plain's large tile costs less
        "pn_plain_large_t64",
    ]


def traced(folder, sizes, blueprint, **keys):
    line = {"version": 1, "operator": "rows", "traits": TRAITS, "facts": call(16 * 304).facts, **keys}
    (folder / "app.trace").write_text(json.dumps(line))
    space = rows_of(folder, "", f"traces: app.trace\ntraced_sizes: {sizes}", blueprint=blueprint)
    return [name.removeprefix("rows_fp16_d32_no_") for name in names(space)]


def test_a_trace_builds_what_its_device_picks_at_any_occupancy(tmp_path):
    assert traced(tmp_path, "exact", BLUEPRINT + COST) == ["small_t64"]
    assert traced(tmp_path, "exact", BLUEPRINT + COST, compute_units=100) == ["large_t64"]
    unknown = BLUEPRINT + COST.replace("/ compute_units", "/ (compute_units * occupancy)")
    assert traced(tmp_path, "exact", unknown, compute_units=100) == ["large_t64", "small_t64"]


def test_every_rival_is_built_for_all_sizes_and_kept_by_a_smallest_set(tmp_path):
    every = ["large_t64", "pn_large_t64", "pn_small_t64", "small_t64"]
    assert traced(tmp_path, "all", BLUEPRINT + COST) == every
    kept = rows_of(tmp_path, "smallest: {keep: [tile]}", blueprint=BLUEPRINT + COST)
    assert picks(kept, call(16), call(64000)) == [
        "rows_fp16_d64_mask_no_pn_small_t64",
        "rows_fp16_d64_mask_no_pn_large_t64",
    ]


def tuned(folder, *tables):
    for number, (version, calls) in enumerate(tables):
        kernels = {"rows": {"operator": "rows", "source": "s0", "calls": [calls]}}
        text = json.dumps({"version": version, "target": "gfx942", "kernels": kernels})
        (folder / f"{number}.yaml").write_text(text)
    return rows_of(
        folder, "", f"tuning: {[f'{n}.yaml' for n in range(len(tables))]}", blueprint=BLUEPRINT + COST
    )


SMALL, LARGE = "rows_fp16_d32_no_small_t64", "rows_fp16_d32_no_large_t64"
FIT = {
    "fit": {
        "facts": {"n": [256, 1024]},
        "factors": {SMALL: {"start": 1, "work": 3}, LARGE: {"start": 1, "work": 1}},
    },
    "winners": [{"sizes": {"n": 512}, "instance": SMALL}],
}


def test_a_fit_holds_near_its_calls_and_a_winner_at_its_shape(tmp_path):
    found = picks(tuned(tmp_path, (2, FIT)), *map(call, (64, 128, 511, 512, 2048, 2112)))
    assert found == ["small_t64", "large_t64", "pn_large_t64", "small_t64", "large_t64", "small_t64"]


def test_a_version_1_table_keeps_the_nearest_shape_and_its_own_shapes_beside_a_fit(tmp_path):
    old = {"winners": [{"sizes": {"n": 64}, "instance": LARGE}, {"sizes": {"n": 1024}, "instance": SMALL}]}
    calls = [call(n) for n in (64, 1024, 1088, 64000)]
    assert picks(tuned(tmp_path, (1, old)), *calls) == ["large_t64", *["small_t64"] * 3]
    assert picks(tuned(tmp_path, (2, FIT), (1, old)), *calls) == ["large_t64", "small_t64"] * 2


@pytest.mark.parametrize(
    ("blueprint", "message"),
    [
        (BLUEPRINT + COST.replace("n / tile.n", "waves"), "'waves' depends on itself"),
        (BLUEPRINT + COST.replace("start: 0.5", "start: tile"), "tile is a word, not a number"),
        (BLUEPRINT + COST.replace("{waves:", "{n: 1, waves:"), "'n' is already an axis, a fact"),
        (BLUEPRINT + COST.replace("/ compute_units", "/ compute_unit"), "did you mean 'compute_units'"),
        (BLUEPRINT.replace("block % target", "block / 2 % target"), "a cost also has /"),
        (
            PIPELINES.replace("    cost: {parts", "    # {").replace(
                "{let: {slowness: 2}}", "{parts: {a: n}}"
            ),
            "other pipelines have a cost and plain has none",
        ),
    ],
)
def test_a_wrong_cost_is_refused_with_its_line(tmp_path, blueprint, message):
    with pytest.raises(InputError, match=rf"rows.yaml:\d+: .*{message}"):
        rows_of(tmp_path, blueprint=blueprint)


@pytest.mark.parametrize("config", ["full", "compact"])
@pytest.mark.parametrize(("target", "small"), [("gfx942", 1024), ("gfx1100", 512), ("sm_80", 512)])
def test_skinny_small_and_large_products_get_three_tiles_and_few_tiles_split_k(config, target, small):
    only = "operator == 'gemm' and dtype == 'bf16'"
    space = enumerate_library(shipped_config(config), [target], only).operators["gemm", target]

    def pick(m, n, k):
        facts = {name: max(fact.values or [1]) for name, fact in space.blueprint.facts.items()}
        facts |= {"m": m, "n": n, "columns": n, "k": k, "outputs": m * n}
        return build_table(space).select(
            Call({"dtype": "bf16", "a_layout": "row", "b_layout": "col"}, facts)
        )[0]

    assert len({pick(*shape)["tile"] for shape in ((8, 8192, 4096), (small,) * 3, (8192, 8192, 4096))}) == 3
    assert pick(256, 256, 65536)["split_k"] > 1


def test_the_norms_later_passes_cost_more_once_the_rows_in_flight_outgrow_the_cache():
    only = "operator == 'add_rmsnorm2d_rdquant' and dtype == 'bf16' and quant == 'int8' and save_x and pad_n"
    space = enumerate_library(shipped_config("full"), ["sm_90a"], only).operators[
        "add_rmsnorm2d_rdquant", "sm_90a"
    ]
    instance = next(each for each in space.instances if each.name.endswith("threepass_t512_r1_v8_x2"))

    def cost_of_an_element(n):
        call = Call({"dtype": "bf16", "quant": "int8", "save_x": True}, {"m": 12512, "n": n, "alignment": 8})
        return sum(cost_parts(space, instance, call, occupancy=2).values()) / n

    assert cost_of_an_element(24576) > 1.1 * cost_of_an_element(8192)
