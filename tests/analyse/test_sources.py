"""Which changes to a kernel's source make a tuning table stale."""

import dataclasses
import shutil

import pytest

from kernelmill import paths
from kernelmill.space.config.load import load_config
from kernelmill.space.tuning.sources import source_hash

PORTABLE = "attention/forward/portable.h"


@pytest.mark.parametrize(
    ("header", "old", "new", "stale"),
    [
        (PORTABLE, "#pragma once", "// a remark\r\n  /* and\nanother */ #pragma once", set()),
        (PORTABLE, ";\n", " ;\r\n\r\n", set()),
        (PORTABLE, "constexpr", "const", {"sm_80", "sm_90a", "gfx942"}),
        (PORTABLE, "#pragma once", '#pragma once\n#define WHY "// text"', {"sm_80", "sm_90a", "gfx942"}),
        ("include/kernelmill/arch/amd/memory.h", "namespace", "inline namespace", {"gfx942"}),
        ("include/kernelmill/arch/emu/memory.h", "namespace", "inline namespace", set()),
        ("attention/forward/wgmma.h", "constexpr", "const", {"sm_90a"}),
    ],
    ids=["comments", "spacing", "code", "string", "vendor", "emulator", "pipeline"],
)
def test_only_code_that_a_target_compiles_counts(tmp_path, monkeypatch, header, old, new, stale):
    blueprint = load_config("full").operators["fmha_fwd"].blueprint
    folder = shutil.copytree(paths.OPERATORS / "attention", tmp_path / "attention")
    blueprint = dataclasses.replace(blueprint, include_dirs=(folder,))
    monkeypatch.setattr(paths, "INCLUDE", shutil.copytree(paths.INCLUDE, tmp_path / "include"))

    def hashes():
        kernel, targets = blueprint.kernels["fmha_fwd"], ("sm_80", "sm_90a", "gfx942")
        return {
            (name, source_hash.__wrapped__(blueprint, kernel, blueprint.targets[name])) for name in targets
        }

    before, path = hashes(), tmp_path / header
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert {name for name, _ in before - hashes()} == stale
