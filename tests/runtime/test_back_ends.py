"""The HIP and CUDA back ends, against stand-in drivers that record what they are asked."""

import re
import shutil
import struct
import sys
from typing import NamedTuple

import pytest
from runtime.drivers import compile_stand_in
from runtime.tools import compile_caller, run
from toy.calls import SCALE_LIBRARY

from kernelmill.build.compilers.toolchain import MissingCompilerError

ONLY = "dtype == 'fp32' and rows == 16 and shifted and pad_n and block == 192"
SCALE = "scale_fp32_r16_shifted_pn_b192"


class Vendor(NamedTuple):
    driver: str
    targets: tuple[str, str]
    devices: tuple[str, str]
    stranger: str
    elf_machine: int


AMD = Vendor("hip", ("gfx942", "gfx90a"), ("gfx942:sramecc+:xnack-", "gfx90a"), "gfx9420", 224)
NVIDIA = Vendor("cuda", ("sm_90a", "sm_80"), ("sm_90", "sm_80"), "sm_75", 190)


@pytest.fixture(scope="module", params=[AMD, NVIDIA], ids=["hip", "cuda"])
def vendor(request):
    return request.param


@pytest.fixture(scope="module")
def steps(vendor, build_library, tmp_path_factory):
    """Runs the caller on a machine with the given devices, and returns its lines and the driver's."""
    folder = compile_stand_in(vendor.driver, tmp_path_factory.mktemp(vendor.driver))
    try:
        library = build_library(SCALE_LIBRARY, (*vendor.targets, "emu-gfx942"), ONLY)
    except MissingCompilerError as missing:
        pytest.skip(str(missing))
    caller = compile_caller(library, folder / "caller")

    def take(*steps, devices=vendor.devices[:1]):
        return run(caller, *steps, LD_LIBRARY_PATH=folder, STAND_IN_DEVICES=",".join(devices)).splitlines()

    return take


@pytest.fixture(scope="module")
def toy_on_rdna(build_library, tmp_path_factory):
    """The caller, and the folder of the stand-in driver."""
    folder = compile_stand_in("hip", tmp_path_factory.mktemp("rdna"))
    return compile_caller(build_library(SCALE_LIBRARY, "gfx1100", ONLY), folder / "caller"), folder


def kinds(lines):
    return [line.split()[0] for line in lines]


def launch_line(name, grid, threads, x, y, factor, shift):
    params = struct.pack("=QQqqqfi", x, y, 200, 200, 200, factor, shift).hex()
    return f"launch {name} grid={grid} block={threads},1,1 stream=0x50 params={params}"


def without_shared(lines):
    return [re.sub(r" shared=[01] ", " ", line) for line in lines]


def test_code_is_loaded_at_first_use_and_launched_with_the_right_geometry_and_bytes(steps, vendor):
    launch = launch_line(SCALE, "2,3,1", 192, 0x1000, 0x2000, 2, 5)
    load = f"load {SCALE} machine={vendor.elf_machine} device=0"
    assert without_shared(steps("call", "call")) == [load, launch, "ok", launch, "ok"]


def test_a_route_loads_all_its_kernels_before_it_launches_any(steps, vendor):
    lines = without_shared(steps("staged"))
    overlap = ["overlap"] if vendor is NVIDIA else []
    assert kinds(lines[:2]) == ["load", "load"]
    assert lines[2:] == [
        launch_line("scale_stage", "4,3,1", 64, 0x1000, 0x3000, 1, 0),
        *overlap,
        launch_line(SCALE, "2,3,1", 192, 0x3000, 0x2000, 2, 5),
        "ok",
    ]


def test_launches_overlap_only_from_hopper_on(steps, vendor):
    assert kinds(steps("staged", devices=vendor.devices[1:])) == ["load", "load", "launch", "launch", "ok"]


def test_each_device_gets_its_own_target_and_its_own_code(steps, vendor):
    lines = steps("0", "query", "call", "1", "query", "call", "0", "call", devices=vendor.devices)
    assert [line for line in lines if line.startswith(("device", "load", "status"))] == [
        line
        for ordinal, target in enumerate(vendor.targets)
        for line in (
            f"device {ordinal} 'Stand-in' {target} units=304 cache=4096",
            f"load {SCALE} machine={vendor.elf_machine} device={ordinal}",
        )
    ]
    assert kinds(lines).count("launch") == 3


def test_a_thread_without_a_context_takes_its_streams(steps, vendor):
    expected = 1 if vendor is NVIDIA else 0
    assert steps("call", devices=vendor.devices)[0].endswith(f"device={expected}")


def test_a_gpu_that_was_not_built_for_is_told_what_the_library_holds(steps, vendor):
    holds = f"{', '.join(vendor.targets)}, emu-gfx942"
    assert steps("call", devices=[vendor.stranger]) == [
        f"status 4: scale: device 0 is {vendor.stranger} (Stand-in); the library holds {holds}"
    ]


def test_without_a_gpu_the_emulator_runs(steps):
    assert steps("query", "compute", devices=[]) == [
        "device 0 'emulator' emu-gfx942 units=8 cache=0",
        "ok",
        "ok",
    ]


def test_after_a_preload_no_call_loads(steps):
    lines = [kind for kind in kinds(steps("preload", "staged")) if kind != "overlap"]
    assert lines == ["load", "load", "ok", "launch", "launch", "ok"]


def test_a_timed_call_flushes_outside_its_events_and_gives_the_median(steps):
    lines = steps("timed")
    repeat = ["fill", "record", "launch", "record"]
    assert kinds(lines) == ["load", "launch", *repeat * 3, *["wait"] * 3, "milliseconds", "ok"]
    assert lines[2] == "fill 0x4000 0 64 stream=0x50"
    assert lines[-2] == "milliseconds 5"  # of 1 - 0, 9 - 4 and 25 - 16


def test_a_drivers_failure_becomes_a_status(steps):
    assert re.fullmatch(r"status 6: (hipSetDevice|cuDeviceGet) failed with \w+.*", *steps("7"))


@pytest.mark.parametrize(("setting", "units"), [(None, 608), ("0", 304)])
def test_rdna_has_two_units_for_each_that_hip_counts(toy_on_rdna, monkeypatch, setting, units):
    caller, folder = toy_on_rdna
    monkeypatch.delenv("GPU_ENABLE_WGP_MODE", raising=False)
    mode = {"GPU_ENABLE_WGP_MODE": setting} if setting else {}
    assert f"units={units} " in run(
        caller, "query", LD_LIBRARY_PATH=folder, STAND_IN_DEVICES="gfx1100", **mode
    )


@pytest.mark.parametrize(
    ("variable", "inside"),
    [("ROCM_PATH", "lib"), ("VIRTUAL_ENV", "lib/python3.12/site-packages/_rocm_sdk_core/lib")],
)
def test_a_library_and_doctor_find_the_same_hip(toy_on_rdna, tmp_path, monkeypatch, variable, inside):
    caller, folder = toy_on_rdna
    (tmp_path / inside).mkdir(parents=True)
    hip = shutil.copy(folder / "libamdhip64.so", tmp_path / inside / "libamdhip64.so.7")
    for name in ("LD_LIBRARY_PATH", "ROCM_PATH"):
        monkeypatch.delenv(name, raising=False)
    settings = {variable: tmp_path, "STAND_IN_DEVICES": "gfx1100"}
    assert "Stand-in" in run(caller, "query", **settings)
    ask_doctor = "from kernelmill.cli.inspecting.doctor import hip_library; print(hip_library())"
    assert run(sys.executable, "-c", ask_doctor, **settings) == f"{hip}\n"
