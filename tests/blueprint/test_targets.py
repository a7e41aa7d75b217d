"""Targets as people name them, and those that a config defines."""

import pytest
from space.samples import space_of, stored, write

from kernelmill.blueprint.targets import find_targets
from kernelmill.errors import InputError
from kernelmill.space.config.load import load_config


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gfx90a:xnack-;GFX942;", ["gfx90a:xnack-", "gfx942"]),
        ("gfx942, sm_80 gfx942", ["gfx942", "sm_80"]),
        ("gfx90a:xnack+:sramecc-,gfx90a:xnack-", ["gfx90a:sramecc-:xnack+", "gfx90a:xnack-"]),
        ("emu-gfx942:xnack+", ["emu-gfx942"]),
    ],
)
def test_a_pasted_list_gives_its_targets(text, names):
    assert [target.name for target in find_targets([text])] == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gfx942:xnack", "no suffix 'xnack'; did you mean"),
        ("gfx1100:xnack-", "it takes none"),
        ("gfx942:xnack+:xnack-", "both on and off"),
        ("gfx942;gfx906", r"unknown target 'gfx906'.*\{name: gfx906, like"),
        (";", "unknown target ';'"),
    ],
)
def test_a_wrong_target_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        find_targets([text])


def test_a_suffix_changes_neither_rules_nor_the_instances(tmp_path):
    config = write(tmp_path, "where: target.name == 'gfx942'")
    assert list(space_of(config, "gfx942:xnack+").instances()) == list(space_of(config).instances())


def test_a_config_defines_a_target_like_a_shipped_one(tmp_path):
    own = "targets: [gfx90a, {name: gfx1153, like: gfx1100}, {name: narrow, like: gfx942, wave_size: 32}]"
    config = write(tmp_path, "choices: all", own)
    assert load_config(config).targets == ("gfx90a", "gfx1153", "narrow")
    for name, architecture in (("gfx1153", "gfx1153"), ("narrow", "gfx942"), ("emu-narrow", "gfx942")):
        snapshot = stored(space_of(config, name), tmp_path / name)
        assert snapshot.targets[name].architecture == architecture
        assert {i["block"] for i in snapshot.operator_space("rows", name).instances} == {32, 64}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{name: gfx1153}", "key 'like' is missing"),
        ("{name: gfx1153, like: gfx11000}", "did you mean 'gfx1100'"),
        ("{name: sm_87, like: gfx942}", "sm_87 is not a GPU of amd"),
        ("{name: mine, like: gfx942, features: [tmaa]}", "unknown feature 'tmaa'"),
        ("{name: mine, like: gfx942, lds: 1}", "unknown key 'lds'"),
        ("{name: ../mine, like: gfx942}", "lower-case letters"),
    ],
)
def test_a_wrong_target_of_ones_own_names_its_line(tmp_path, entry, message):
    with pytest.raises(InputError, match=f"mine.yaml:6: .*{message}"):
        load_config(write(tmp_path, top=f"targets: [{entry}]"))
