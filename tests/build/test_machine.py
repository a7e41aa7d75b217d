"""Compilers, GPUs, cores and memory are found as the docs say."""

import sys

import pytest
from click.testing import CliRunner

from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers import process
from kernelmill.build.compilers.gpus import Gpu, amd_gpus, default_targets
from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.toolchain import MissingCompilerError, candidates, find_compiler
from kernelmill.build.scheduling.machine import Capacity, capacity
from kernelmill.cli.main import main

MIB = 1 << 20
HOLD = """import os, sys, time
held = b"x" * int(sys.argv[1])
open(sys.argv[2], "w").close()
while os.path.exists(sys.argv[2]):
    time.sleep(0.02)
"""


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)


def clang(lacks="nothing"):
    return (
        f'#!/bin/sh\ncase "$*" in *{lacks}*) echo "unsupported {lacks}" >&2; exit 1;; esac\necho clang 1.0\n'
    )


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    for name in ("KERNELMILL_AMD_CLANG", "KERNELMILL_CXX", "CXX", "ROCM_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if "/opt/rocm" in find_compiler(load_targets()["gfx942"]).argv[0]:
        pytest.skip("ROCm is installed, and would be found first")


def test_the_amd_compiler_is_the_setting_then_rocm_then_a_system_clang_then_the_wheel(
    bare_path, tmp_path, monkeypatch
):
    def found(target):
        return find_compiler(load_targets()[target]).argv[0].removeprefix(f"{tmp_path}/")

    write_tree(tmp_path, {"bin/clang++-14": clang(), "bin/clang++-19": clang(lacks="gfx950")})
    assert found("gfx942") == "bin/clang++-19"
    assert found("gfx950").endswith("ziglang/zig")
    write_tree(
        tmp_path, {"bin/clang++-22": clang(), "rocm/llvm/bin/clang++": clang(), "mine": clang("gfx950")}
    )
    assert found("gfx942") == "bin/clang++-22"
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    assert found("gfx942") == "rocm/llvm/bin/clang++"
    monkeypatch.setenv("KERNELMILL_AMD_CLANG", str(tmp_path / "mine"))
    assert found("gfx942") == "mine"
    with pytest.raises(MissingCompilerError, match=r"KERNELMILL_AMD_CLANG=.*mine: unsupported gfx950"):
        found("gfx950")


def test_a_setting_may_be_a_command_and_is_never_passed_over(bare_path, tmp_path, monkeypatch):
    write_tree(
        tmp_path, {"bin/c++": clang(), "bin/launcher": '#!/bin/sh\nexec "$@"\n', "my tools/cc": clang()}
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CXX", "launcher 'my tools/cc' -m64")
    assert find_compiler(None).argv == (f"{tmp_path}/bin/launcher", f"{tmp_path}/my tools/cc", "-m64")
    monkeypatch.setenv("CXX", "absent c++")
    with pytest.raises(MissingCompilerError, match=r"CXX=absent c\+\+: no such program"):
        find_compiler(None)
    monkeypatch.setenv("KERNELMILL_CXX", "my tools/cc")
    assert find_compiler(None).argv == (f"{tmp_path}/my tools/cc",)


def test_nvcc_is_looked_for_in_nvidias_wheel_last(tmp_path, monkeypatch):
    write_tree(tmp_path, {"nvidia/cu13/bin/nvcc": clang(), "home/bin/nvcc": clang(lacks="sm_120")})
    monkeypatch.delitem(sys.modules, "nvidia", raising=False)
    monkeypatch.delenv("KERNELMILL_NVCC", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    first, *_, last = candidates("nvidia")
    assert (first, last) == (f"{tmp_path}/home/bin/nvcc", f"{tmp_path}/nvidia/cu13/bin/nvcc")
    assert find_compiler(load_targets()["sm_80"]).argv == (first,)
    assert find_compiler(load_targets()["sm_120"]).argv != (first,)  # one that is too old is passed over


def test_a_missing_compiler_says_what_to_install(bare_path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    monkeypatch.setenv("KERNELMILL_NVCC", "no-such-nvcc")
    advice = {"gfx942": "`toolchain` extra", "emu-gfx942": "C++17 compiler", "sm_90a": "CUDA toolkit"}
    for target, words in advice.items():
        result = CliRunner().invoke(
            main, ["build", "quickstart", "--target", target, "--out", tmp_path / "out"]
        )
        assert (
            result.exit_code == 1 and f"no compiler for {target}" in result.stderr and words in result.stderr
        )
    assert not (tmp_path / "out").exists()
    doctor = CliRunner().invoke(main, ["doctor"])
    assert doctor.exit_code == 0 and all(words in doctor.stdout for words in advice.values())


def test_default_targets_follow_the_gpus(tmp_path):
    nodes = {0: 0, 1: 90010, 2: 90402, 3: 90402, 4: 100100}  # the last is no target
    files = {
        f"sys/class/kfd/kfd/topology/nodes/{n}/properties": f"gfx_target_version {v}\n"
        for n, v in nodes.items()
    }
    write_tree(tmp_path, files)
    assert default_targets(list(amd_gpus(tmp_path))) == ("emu-gfx942", "gfx942")  # the device is not ours
    write_tree(tmp_path, {"dev/kfd": ""})
    assert default_targets(list(amd_gpus(tmp_path))) == ("gfx90a", "gfx942")
    assert default_targets([Gpu("Orin", ("sm_87a", "sm_87", "sm_86", "sm_80"))]) == ("sm_86",)


CGROUP_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/step/cpu.max": "max 100000\n",
    "sys/fs/cgroup/job/memory.max": f"{100 * MIB}\n",
    "sys/fs/cgroup/job/memory.current": f"{70 * MIB}\n",
    "sys/fs/cgroup/job/memory.stat": f"anon 1\ninactive_file {20 * MIB}\n",
    "sys/fs/cgroup/job/cpu.max": "50000 100000\n",
}
CGROUP_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{100 * MIB}\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": f"{70 * MIB}\n",
    "sys/fs/cgroup/memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {20 * MIB}\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize("files", [CGROUP_1, CGROUP_2])
def test_cgroup_limits_bind(tmp_path, files):
    write_tree(tmp_path, files)
    assert capacity(tmp_path) == Capacity(cores=1, free_bytes=50 * MIB)


@pytest.fixture
def hold(tmp_path, monkeypatch):
    """`hold(size)` is a command that holds that much memory until the build has seen it."""
    look = process._largest_peak

    def look_and_tell(pid):
        holders = list(tmp_path.glob("holding.*"))
        peak = look(pid)
        for path in holders:
            if int(path.suffix[1:]) == pid:
                path.unlink()
        return peak

    monkeypatch.setattr(process, "_largest_peak", look_and_tell)
    (tmp_path / "hold.py").write_text(HOLD)
    return lambda size: f"{sys.executable} -S {tmp_path}/hold.py {size} {tmp_path}/holding.$$"


def test_the_job_count_follows_free_memory_and_recorded_peaks(project, before_compiling, hold, monkeypatch):
    monkeypatch.setattr(
        "kernelmill.build.session.capacity", lambda: Capacity(cores=64, free_bytes=4000 * MIB)
    )
    before_compiling("clear_1", f"{hold(700 * MIB)}; exit 137")
    assert "6 at once" in project.run("--only", "kernel == 'clear' and value == 1").stderr  # a first guess
    # Even a compile that was killed teaches its peak.
    assert "4 at once" in project.run("--only", "kernel == 'clear' and value == 2").stderr
    assert Capacity(cores=8, free_bytes=MIB).jobs(100 * MIB) == 1


def test_a_small_compilers_peak_is_not_taken_for_our_own(tmp_path):
    # It is cancelled only after its memory has been looked at.
    finished = run_process(["sleep", "600"], tmp_path, {}, timeout=600, cancelled=lambda: True)
    assert 0 < finished.peak_bytes < 10 * MIB


def test_peaks_seen_during_a_build_hold_its_later_compiles_back(
    project, before_compiling, hold, monkeypatch, tmp_path
):
    monkeypatch.setattr("kernelmill.build.session.capacity", lambda: Capacity(cores=2, free_bytes=150 * MIB))
    monkeypatch.setattr(
        "kernelmill.build.scheduling.budget.UNKNOWN_PEAK_BYTES", MIB
    )  # a guess that proves far too low
    before_compiling(".hip", f"echo start >> {tmp_path}/log; {hold(100 * MIB)}; echo end >> {tmp_path}/log")
    project.build(only="kernel == 'fill' and value == 1")
    assert (tmp_path / "log").read_text().split()[4:] == ["start", "end"] * 2  # after the first two
