"""Programs that were compiled against an earlier header. `released/` holds that of the first release."""

import ctypes
import re
import shutil
from pathlib import Path

import pytest
from runtime.tools import PROGRAMS, run
from toy.calls import INVALID_ARGUMENT, TOY, CLibrary, ScaleArgs, scale_args

import kernelmill
from kernelmill.build.selection import select_space
from kernelmill.library.arguments import ArgumentStruct
from kernelmill.render.c_interface import public_header

RELEASED = Path(__file__).with_name("released")
ALL_OPERATORS = TOY.parent / "pytorch" / "library.yaml"


def test_a_program_of_the_first_release_runs(build_library, tmp_path):
    lib, program = build_library(ALL_OPERATORS) / "lib", tmp_path / "program"
    linking = (f"-L{lib}", f"-Wl,-rpath,{lib}", "-lkernelmill")
    run("cc", "-std=c99", f"-I{RELEASED}", PROGRAMS / "released_caller.c", *linking, "-o", program)
    results = ["fmha_fwd 1", "fmha_bwd 1", "gemm 16", "contraction 64", "add_rmsnorm2d_rdquant 2"]
    assert run(program).splitlines() == ["emu-gfx942", *results]


def test_released_constants_and_members_stay_where_they_are():
    def declared(header):
        text = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
        structs = re.findall(r"typedef struct (\w+) \{(.*?)\}", text, re.DOTALL)
        return set(re.findall(r"KM_\w+ = \d+", text)), {name: body.split() for name, body in structs}

    old_constants, old_structs = declared((RELEASED / "kernelmill.h").read_text())
    constants, structs = declared(public_header(select_space(ALL_OPERATORS, ["emu-gfx942"])))
    assert old_constants <= constants
    assert {name: structs[name][: len(old)] for name, old in old_structs.items()} == old_structs


@pytest.fixture(scope="module")
def grown(build_library, tmp_path_factory):
    """The toy operator, whose struct ends in padding, with two later versions."""
    project = shutil.copytree(TOY, tmp_path_factory.mktemp("grown") / "toy")
    later = "  flag: {type: bool, since: 2}\n  gain: {type: float, since: 3}\n  extra: {input: 1, since: 3}\n"
    blueprint = project / "scale.yaml"
    blueprint.write_text(blueprint.read_text().replace("\nfacts:", f"{later}\nfacts:"))
    return build_library(project / "library.yaml")


def test_members_that_an_earlier_struct_lacks_are_zero_whatever_its_padding_holds(grown):
    library, first = CLibrary(grown), ctypes.sizeof(ScaleArgs)
    used = ScaleArgs.staged.offset + ScaleArgs.staged.size

    def later_members(size):
        content = bytes(scale_args(struct_size=size))[:used].ljust(first + 64, b"\xff")
        arguments = library.describe(ctypes.create_string_buffer(content))["arguments"]
        return arguments["flag"], arguments["gain"], arguments["extra"]

    assert used < first
    assert later_members(first) == (False, 0, None)
    assert later_members(first + 8) == (True, 0, None)
    for size in (8, first - 8, first + 16, first + 40):
        assert library("scale", scale_args(struct_size=size), None) == INVALID_ARGUMENT


def test_python_lays_out_a_grown_struct_as_c_does(grown):
    struct = ArgumentStruct(kernelmill.load(grown).snapshot.blueprints["scale"])
    arguments = CLibrary(grown).describe(struct.pack({"flag": 1, "gain": 0.5}))["arguments"]
    assert (arguments["staged"], arguments["flag"], arguments["gain"]) == (False, True, 0.5)
