"""The catalogue's entries as C++, and the compilers that tests of it need."""

import os
import subprocess
from pathlib import Path

import jinja2
import pytest

from kernelmill import paths
from kernelmill.blueprint.catalogue import load_warp_gemms
from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.flags import device_flags
from kernelmill.build.compilers.toolchain import MissingCompilerError, find_compiler
from kernelmill.render.text import template

PROJECT = Path(__file__).parent / "project"
# The other targets repeat these ones' instructions.
GPUS = {
    name: load_targets()[name]
    for name in ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_80", "sm_90a")
}
AMD_GPUS = [name for name, target in GPUS.items() if target.vendor == "amd"]


def entries_of(target):
    return [(gemm, operands) for gemm in load_warp_gemms().values() for operands in gemm.operands_on(target)]


def render(name, **context):
    """A template of the test project, which may include those that instances are made from."""
    product = template("member.hip").environment
    loader = jinja2.ChoiceLoader([jinja2.FileSystemLoader(PROJECT), product.loader])
    return product.overlay(loader=loader, cache_size=0).get_template(f"{name}.j2").render(context)


def render_entries(targets):
    return render("entries.h", targets=[(target, entries_of(target)) for target in targets])


def compiler_for(target):
    try:
        return find_compiler(target)
    except MissingCompilerError as error:
        if target.vendor == "amd":
            raise
        pytest.skip(str(error))


def compile_for(target, source, output, flags=None, include_dirs=()):
    compiler = compiler_for(target)
    includes = (f"-I{folder}" for folder in (paths.INCLUDE, PROJECT, *include_dirs))
    argv = [*compiler.argv, *(flags or device_flags(target)), *includes, source, "-o", output]
    finished = subprocess.run(argv, env=os.environ | compiler.environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[:4000]
