"""Resources are read from real code objects, and the gate acts on them."""

import io
import re
import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.code_object import Resources, occupancy
from kernelmill.build.output.built import BuiltFolder

HUNGRY = """
    int live[160];
    KM_UNROLL
    for (int i = 0; i < 160; ++i) live[i] = static_cast<volatile int*>(params.out)[i * km::thread_id()];
    KM_UNROLL
    for (int i = 0; i < 160; ++i) static_cast<volatile int*>(params.out)[i] = live[159 - i];
"""
ATOMIC_ADD = "const float one = 1; km::atomic_add<1>(reinterpret_cast<float*>(params.out), &one);"
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")


def make_hungry(project):
    """160 live values for each thread, in blocks so large that fewer registers are to be had."""
    project.replace("include/common.h", "kThreads = 64", "kThreads = 1024")
    project.replace("include/clear.h", "*params.out = 0;", HUNGRY)


def report_of(project, target, *flags):
    """What the compiler itself says of the instance."""
    from kernelmill.build.compilers.flags import device_flags
    from kernelmill.build.compilers.toolchain import find_compiler
    from kernelmill.paths import INCLUDE

    compiler = find_compiler(load_targets()[target])
    argv = [*compiler.argv, *device_flags(load_targets()[target]), *flags, "-o", project.folder / "object"]
    argv += [f"-I{INCLUDE}", f"-I{project.folder}/include", project.out / "instances/clear_1.hip"]
    environment = ["env", *(f"{name}={value}" for name, value in compiler.environment.items())]
    return subprocess.run([*environment, *argv], capture_output=True, text=True, check=True).stderr


def test_every_amd_target_builds_with_the_wheel_and_reports_its_resources(project):
    targets = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "emu-gfx942")
    project.build(targets=targets, only="kernel == 'fill' and value == 1 and twice and words == 4096")
    rows = {row["target"]: row for row in project.manifest()}
    assert {(row["lds_bytes"], row["threads"], row["twice"]) for row in rows.values()} == {
        ("16384", "64", "true")
    }
    assert all(float(row["compile_seconds"]) > 0 and int(row["code_bytes"]) > 0 for row in rows.values())
    assert [rows[target]["occupancy"] for target in targets] == ["4", "4", "10", "4", "4", ""]
    assert [rows[target]["spill_bytes"] for target in targets] == ["0"] * 5 + [""]
    assert rows["emu-gfx942"]["registers"] == ""


def test_amd_code_is_of_version_5_and_adds_floats_in_hardware(project):
    project.replace("include/clear.h", "*params.out = 0;", ATOMIC_ADD)
    project.build_one(targets=("gfx90a", "gfx942"))
    built = BuiltFolder(project.out)
    for target in ("gfx90a", "gfx942"):
        assert ELFFile(io.BytesIO(built.code("clear_1", target)))["e_ident"]["EI_ABIVERSION"] == 5 - 2
        assembly = built.assembly("clear_1", target)
        assert "atomic_add_f32" in assembly and "cmpswap" not in assembly


def test_amd_spills_agree_with_the_compilers_report(project):
    make_hungry(project)
    project.build(only="kernel == 'clear' and value == 1")
    (row,) = project.manifest()
    report = report_of(project, "gfx942", "-Rpass-analysis=kernel-resource-usage")
    said = {
        name: int(value)
        for name, value in re.findall(r" (VGPRs|AGPRs|ScratchSize|VGPRs Spill)[^:A-Z]*: (\d+)", report)
    }
    assert int(row["registers"]) == said["VGPRs"] + said["AGPRs"]
    assert int(row["spill_bytes"]) == max(said["ScratchSize"], 4 * said["VGPRs Spill"]) > 0


@needs_nvcc
def test_nvidia_resources_agree_with_ptxas_and_the_cubin_holds_no_path(project, new_project, tmp_path):
    other = new_project(tmp_path / "a $folder")
    for each in (project, other):
        make_hungry(each)
        # Not inlined, so that the cubin has a symbol from the instance's unnamed namespace.
        each.replace("include/clear.h", "KM_DEVICE static", "__attribute__((device, noinline)) static")
    other.append("include/clear.h", "// keeps it from being taken from the cache\n")
    for each in (project, other):
        each.build("sm_90a", only="kernel == 'clear' and value == 1")
    assert project.library.read_bytes() == other.library.read_bytes()
    (row,) = project.manifest()
    report = report_of(project, "sm_90a", "-Xptxas", "-v")
    assert row["registers"] == re.search(r"Used (\d+) registers", report)[1]
    assert int(row["spill_bytes"]) == max(map(int, re.findall(r"(\d+) bytes stack frame", report))) > 0
    project.build(
        targets=("sm_80", "sm_90a"), only="kernel == 'fill' and value == 1 and twice and words == 4096"
    )
    assert [row["lds_bytes"] for row in project.manifest()] == ["16384"] * 2


@pytest.mark.parametrize(
    ("target", "threads", "registers", "lds_bytes", "blocks"),
    [
        ("gfx942", 256, 128, 0, 4),
        ("gfx942", 256, 129, 0, 3),
        ("gfx942", 256, 32, 40000, 1),
        ("gfx942", 64, 16, 0, 32),
        ("sm_90a", 128, 168, 0, 3),
        ("sm_90a", 128, 169, 0, 2),
        ("sm_90a", 128, 32, 115712, 2),
        ("sm_90a", 128, 32, 115713, 1),
        ("sm_90a", 32, 16, 0, 32),
        ("gfx1100", 128, 97, 0, 6),
        ("gfx1030", 128, 112, 0, 4),
        ("gfx1030", 128, 80, 0, 6),
        ("gfx908", 256, 84, 0, 3),
    ],
)
def test_occupancy(target, threads, registers, lds_bytes, blocks):
    assert occupancy(Resources(threads, 0, 8, lds_bytes, registers, 0), load_targets()[target]) == blocks


def test_the_gate_warns_fails_and_drops_only_what_others_serve(project):
    def run(limit, *options):
        project.config.write_text(f"{plain}resources:\n  {limit}\n")
        return project.run("--only", *options or ["value == 1"])

    plain = project.config.read_text()
    failed = run("lds_bytes: {max: 1000, action: fail}")
    assert failed.exit_code == 1 and "2 instance(s) have lds_bytes above 1000" in failed.stderr
    assert "library.yaml:" in failed.stderr and not project.library.exists()

    warned = run("occupancy: {min: 5, action: warn}")
    assert warned.exit_code == 0 and "fill_1_w4096 for gfx942: 4" in warned.stderr
    assert len(project.manifest()) == 5

    dropped = run("lds_bytes: {max: 1000, action: drop}")
    assert "are dropped" in dropped.stderr
    assert {row["words"] for row in project.manifest()} == {"16", ""}
    assert b"w4096" not in project.library.read_bytes()

    needed = run("lds_bytes: {max: 1000, action: drop}", "value == 1 and words == 4096")
    assert needed.exit_code == 0 and "nothing else serves their calls" in needed.stderr
    assert "fill_1_twice_w4096" in {row["name"] for row in project.manifest()}
