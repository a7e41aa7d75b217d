"""examples/ck_fmha against CK's own generator, where CK_ROOT gives one. Nothing is compiled."""

import itertools
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from space.samples import space_of

from kernelmill import paths
from kernelmill.errors import spell
from kernelmill.render.instances import instance_sources
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table

EXAMPLE = paths.DATA_ROOT / "examples/ck_fmha"
PADS = {"pad_q": "s", "pad_k": "sk", "pad_d": "d", "pad_dv": "dv"}
DROPOUTS = {"none": "ndropout", "on": "dropout_wg16", "stored": "dropout_wg16_storerandval"}


def example():
    return space_of(EXAMPLE / "library.yaml").operators["ck_fmha_bwd", "gfx942"]


def test_it_renders_receipt_3_from_under_200_lines(tmp_path, monkeypatch):
    for folder in ("include", "example/ck_tile/01_fmha"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("CK_ROOT", str(tmp_path))
    instances = example().instances
    assert list(Counter(instance.kernel.name for instance in instances).values()) == [48, 960, 48]
    stored = next(instance for instance in instances if instance.axes.get("dropout") == "stored")
    assert "BlockDropoutBwd<true, false, true>" in instance_sources([stored])[f"{stored.name}.hip"]
    files = [EXAMPLE / "blueprint.yaml", *EXAMPLE.glob("*.j2")]
    assert sum(len(path.read_text().splitlines()) for path in files) < 200


def ck_name(instance):
    axes, tile = instance.axes, instance.record("tile") if "tile" in instance.axes else {}
    pads = "".join(letters for pad, letters in PADS.items() if axes.get(pad))
    pads, head = f"p{pads}" if pads else "npad", f"d{axes['hdim']}_{axes['dtype']}"
    if instance.kernel.name.endswith("dot_do_o"):
        return f"fmha_bwd_dot_do_o_{head}_{axes['mode']}_o2_{pads}"
    if instance.kernel.name.endswith("convert_dq"):
        return f"fmha_bwd_convert_dq_{head}_b64x{tile['n']}_{axes['mode']}_o2_{pads}_ndeterministic"
    block = "x".join(map(str, [tile["m"], tile["n"], *tile["steps"], axes["hdim"], axes["hdim"]]))
    warps = f"r1x4x1_r4x1x1_r{'x'.join(map(str, tile['dq_warps']))}_w16x16x32_w16x16x16_o1"
    pipeline = "kr_ktr_vr_iglp" if instance.placements[0].lets["pipeline"].endswith("IGLP") else "kr_ktr_vr"
    features = (
        f"{'nbias' if axes['bias'] == 'none' else 'alibi'}_ndbias_{'mask' if axes['mask'] else 'nmask'}"
    )
    tail = f"{pipeline}_{pads}_{features}_{DROPOUTS[axes['dropout']]}_ndeterministic"
    return f"fmha_bwd_{head}_{axes['mode']}_b{block}_{warps}_{tail}"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    generator = Path(os.environ.get("CK_ROOT", ""), "example/ck_tile/01_fmha/generate.py")
    if not generator.exists():
        pytest.skip("needs CK_ROOT: csrc/composable_kernel of flash-attn 2.8.3's source package")
    folder = tmp_path_factory.mktemp("ck")
    subprocess.run([sys.executable, "-B", generator, "-d", "bwd", "--receipt", "3", "-o", folder], check=True)
    return folder


def test_its_instances_are_those_of_cks_generator(generated):
    theirs = sorted(path.stem for path in generated.iterdir() if path.name != "fmha_bwd_api.cpp")
    assert sorted(map(ck_name, example().instances)) == theirs


def ck_branches(generated):
    """The leaves of CK's dispatcher by dtype and head dim: each one's conditions, and its three instances."""
    branches = {}
    for line in (generated / "fmha_bwd_api.cpp").read_text().replace("&&\n", "&&").splitlines():
        if found := re.search(r'compare\("(\w+)"', line):
            dtype = found[1]
        elif found := re.search(r"t.hdim_q <= (\d+)", line):
            leaves = branches[dtype, int(found[1])] = []
        elif "t.is_group_mode" in line:
            leaves.append((re.findall(r"[ta]\.(\w+)(?: % (\d+))? ([=!])= ([\w:]+)", line), []))
        elif found := re.search(r"_traits_<(\d+), .*?((?:, (?:true|false))+)>;", line):
            switches = [word == "true" for word in found[2].split(", ")[1:]]
            pads = switches[1:3] if "dot_do_o" in line or "convert_dq" in line else switches[1:5]
            leaves[-1][1].append([int(found[1]), *pads])
    return branches


def ck_picks(branches, call):
    traits = call.traits
    members = {
        "is_group_mode": traits["mode"] == "group",
        "mask_type": "mask_enum::mask_top_left" if traits["mask"] else "mask_enum::no_mask",
        "bias_type": "bias_enum::no_bias" if traits["bias"] == "none" else "bias_enum::alibi",
        "has_dropout": traits["dropout"] != "none",
        "is_store_randval": traits["dropout"] == "stored",
        "has_dbias": False,
        "is_deterministic": False,
    }

    def holds(name, divisor, sign, value):
        return (spell(call.facts[name] % int(divisor) if divisor else members[name]) == value) == (
            sign == "="
        )

    leaves = branches[traits["dtype"], traits["hdim"]]
    return next(picks for conditions, picks in leaves if all(holds(*each) for each in conditions))


def test_dispatch_picks_what_cks_dispatcher_would(generated):
    branches = ck_branches(generated)
    table, rng = build_table(example()), random.Random(0)
    kinds = itertools.product(
        ("fp16", "bf16"), ("batch", "group"), (False, True), ("none", "alibi"), DROPOUTS
    )
    calls = []
    for dtype, mode, mask, bias, dropout in list(kinds) * 20:
        hdim = rng.choice([32, 64, 128, 256])
        dims = dict.fromkeys(("hdim_q", "hdim_v"), hdim - rng.choice([0, 8]))
        lengths = {name: rng.choice([1, 16, 32, 48, 64, 100, 128, 192]) for name in ("seqlen_q", "seqlen_k")}
        traits = {"dtype": dtype, "hdim": hdim, "mode": mode, "mask": mask, "bias": bias, "dropout": dropout}
        calls.append(Call(traits | {"bias_grad": False, "deterministic": False}, dims | lengths))
    for call in calls:
        chosen = table.select(call)
        assert all(i[name] == value for i in chosen for name, value in call.traits.items() if name in i.axes)
        picks = [[i["hdim"], *(i[pad] for pad in PADS if pad in i.axes)] for i in chosen]
        assert picks == ck_picks(branches, call), call
