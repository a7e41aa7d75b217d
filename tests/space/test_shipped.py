"""The shipped library configs, the examples in the docs, and the commands that show them."""

import json
import re
from functools import cache

import pytest
from click.testing import CliRunner
from operators.planning import shipped_config
from space.samples import space_of, stored, write

from kernelmill import paths
from kernelmill.blueprint.targets import load_targets
from kernelmill.cli.main import main
from kernelmill.space.library import enumerate_library
from kernelmill.space.serving.coverage import lost_calls
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.serving.service import Service, classes_for

# Each other target differs from one of these in nothing that a shipped rule reads.
GPUS = [
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1030",
    "gfx1100",
    "gfx1102",
    "gfx1201",
    "sm_80",
    "sm_89",
    "sm_90a",
]


def enumerated(config, target, only=None):
    return enumerate_library(shipped_config(config), [target], only)


_shipped = cache(enumerated)


def shipped(config, target="gfx942", only=None):
    return _shipped(config, target, only)


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.mark.parametrize("target", GPUS)
def test_full_serves_every_call_whose_types_the_target_multiplies(target):
    multiplied = {pair for pairs in load_targets()[target].instructions.values() for pair in pairs}
    for operator in (shipped if target in ("gfx942", "sm_90a") else enumerated)(
        "full", target
    ).operators.values():
        table = build_table(operator)
        service = Service(table, classes_for([table]))
        missed = [
            service.example(key, left)
            for key, bits in enumerate(service.served())
            if (left := service.existing[key] - bits)
        ]
        assert [call for call in missed if call.traits["dtype"] in multiplied] == []


def test_full_has_every_trait_combination_of_the_backward():
    instances = shipped("full").operators["fmha_bwd", "gfx942"].kernels["fmha_bwd_dq_dk_dv"].instances
    assert len({i.values[: len(i.kernel.traits)] for i in instances if not i["unaligned"]}) >= 7680


def test_compact_loses_no_call_with_a_tenth_of_the_backward():
    full, compact = shipped("full").operators, shipped("compact").operators
    assert [lost_calls(full[key], compact[key]) for key in full] == [[]] * len(full)
    backward = compact["fmha_bwd", "gfx942"]
    assert 10 * len(backward.instances) <= len(full["fmha_bwd", "gfx942"].instances)
    main_kernel = backward.kernels["fmha_bwd_dq_dk_dv"].instances
    assert len({(i["dtype"], i["hdim"], i["mode"], i["bias"]) for i in main_kernel}) == 2 * 6 * 2 * 3


@pytest.mark.parametrize("target", ["gfx942", "sm_90a"])
def test_compact_keeps_every_default_pipeline_and_stays_small(target):
    def pipelines(config):
        instances = (instance for _, instance in shipped(config, target).builds() if instance.default)
        return {(i.kernel.name, i.pipeline.name, i["dtype"]) for i in instances if i.pipeline}

    assert pipelines("compact") == pipelines("full")
    assert len(shipped("compact", target).instances()) < 2000


@pytest.mark.parametrize("kernel", ["fmha_bwd_dq_dk_dv", "fmha_fwd_combine"])
def test_only_can_pick_one_kernel_of_a_route_from_a_smallest_set(kernel):
    picked = shipped("compact", only=f"kernel == '{kernel}'").instances()
    assert list(picked) == [
        name for name, i in shipped("compact").instances().items() if i.kernel.name == kernel
    ]


@pytest.mark.parametrize("config", ["quickstart", "full", "tuning"])
def test_it_holds_every_operator(config):
    operators = {instance.kernel.operator for _, instance in shipped(config).builds()}
    nothing_to_tune = {"fmha_fwd_appendkv"} if config == "tuning" else set()
    assert operators == {path.stem for path in paths.BLUEPRINTS.glob("*.yaml")} - nothing_to_tune


@pytest.mark.parametrize("target", ["gfx942", "sm_90a"])
def test_tuning_has_eight_choices_an_operator(target):
    for operator in shipped("tuning", target).operators.values():
        first = max(operator.kernels.values(), key=lambda kernel: len(kernel.instances))
        assert len({i.values[len(i.kernel.traits) :] for i in first.instances}) >= 8


def test_flash_attention_has_no_bias_and_no_stored_random_values():
    axes = [instance.axes for _, instance in shipped("flash_attention").builds()]
    assert {a["dtype"] for a in axes} == {"fp16", "bf16"}
    assert {(a.get("bias", "none"), a.get("dropout", "none")) for a in axes} == {
        ("none", "none"),
        ("none", "on"),
    }


def first_example(page):
    return re.search(r"```yaml\n(.*?)```", (paths.DATA_ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_examples_in_the_docs_work(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "scale.yaml").write_text(first_example("blueprints.md"))
    (tmp_path / "a.yaml").write_text(first_example("library-configs.md") + "  scale: {blueprint: scale.yaml}")
    assert "scale_fp16_shifted_pn_b256" in space_of(tmp_path / "a.yaml").instances()


def test_list_is_sorted_with_no_name_twice_across_targets():
    lines = command("list", "quickstart", "--target", "gfx942", "--target", "emu-gfx942").stdout.splitlines()
    assert lines == sorted(shipped("quickstart").instances())


def test_plan_adds_up_and_shows_the_calls_lost_against_a_built_library(tmp_path):
    stored(space_of(write(tmp_path)), tmp_path / "out")
    words = (
        "plan",
        write(tmp_path, "traits: {dtype: fp16}"),
        "--target",
        "gfx942",
        "--against",
        tmp_path / "out",
    )
    plan = json.loads(command(*words, "--json").stdout)
    kernel, change = plan["operators"][0]["kernels"][0], plan["against"]["changes"][0]
    rejected = {sieve["name"]: sieve["count"] for sieve in kernel["rejected"]}
    assert rejected == {"whole_waves": 64, "bias_is_fp16": 16, "dtype": 16, "choices": 16}
    assert (kernel["combinations"], plan["instances"], len(change["removed"])) == (128, 16, 8)
    text = command(*words).stdout
    assert "-64  rule whole_waves: a block is made of whole waves" in text
    assert "lost: calls of every size with dtype=bf16 bias=no" in text


def test_wrong_input_exits_2_and_an_unserved_domain_1(tmp_path):
    assert command("list", write(tmp_path, "trait: {}"), "--target", "gfx942").exit_code == 2
    assert command("list", write(tmp_path, "must_serve: true"), "--target", "gfx942").exit_code == 1


@pytest.mark.parametrize(
    ("name", "key"), [("blueprint", "kernels"), ("library", "extends"), ("tuning", "target")]
)
def test_a_schema_has_the_loaders_keys_and_no_dangling_reference(name, key):
    text = command("schema", name).stdout
    schema = json.loads(text)
    assert key in schema["properties"] and schema["additionalProperties"] is False
    assert set(re.findall(r'"#/\$defs/(\w+)"', text)) <= schema["$defs"].keys()


def test_explain_takes_the_profilers_options_and_exits_1_on_a_miss(build_library):
    only = "operator == 'add_rmsnorm2d_rdquant' and dtype == 'fp16' and quant == 'int8'"
    words = (
        "explain",
        "add_rmsnorm2d_rdquant",
        "--lib",
        build_library("compact", only=only),
        "--m=4",
        "--n=64",
    )
    served, missed = command(*words, "--prec=fp16"), command(*words, "--prec=bf16")
    assert (served.exit_code, missed.exit_code) == (0, 1)
    assert "runs\n  add_rmsnorm2d_rdquant_fp16_int8" in served.stdout
    assert "which has dtype=fp16" in missed.stdout and "--only leaves it out" in missed.stdout


def test_an_operator_may_be_empty_on_one_target_but_not_on_all(tmp_path):
    config = write(tmp_path, "choices: {block: 32}")
    partly = command("list", config, "--target", "gfx942", "--target", "sm_80")
    assert partly.exit_code == 0 and "rows serves no call on gfx942" in partly.stderr
    wholly = command("list", config, "--target", "gfx942", "--target", "gfx90a")
    assert wholly.exit_code == 2 and "mine.yaml:5: no instance of rows is left" in wholly.stderr
