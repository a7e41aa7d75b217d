"""An SCons tool: `Environment(tools=["default", generate])` gains the method `KernelmillLibrary`.

A library is one step of the caller's graph, which runs `kernelmill build` as the CMake module does.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import SCons.Action
import SCons.Errors
import SCons.Script

from kernelmill.build.output.ledger import own_files
from kernelmill.build.request import output_folders
from kernelmill.errors import KernelmillError, unknown

SETTINGS = ("config", "target", "only", "out", "cluster")

# SCons has no type annotations.
Environment = Any
Node = Any


class Built(NamedTuple):
    library: Node
    header: Node

    @property
    def flags(self) -> dict[str, list[Any]]:
        """For `env.Append(**flags)`, so that a program compiles, links and runs with the library."""
        flags: dict[str, list[Any]] = {"CPPPATH": [self.header.dir], "LIBS": [self.library]}
        folder = self.library.dir.abspath
        if re.fullmatch(r"[\w/.+-]*", folder):
            return flags | {"RPATH": [folder]}
        # SCons expands RPATH twice, and the compiler then splits it at commas.
        return flags | {"RPATH": [], "LINKFLAGS": ["-Xlinker", _shell_word(f"-rpath={folder}")]}


def _shell_word(text: str) -> str:
    """For a variable that SCons expands and a shell then reads. SCons itself quotes a word with a space."""
    escaped = re.sub(r'[\\"`$]', r"\\\g<0>", text).replace("$", "$$")
    return escaped if re.search(r"[ \t]", text) else f'"{escaped}"'


def generate(env: Environment) -> None:
    env.AddMethod(_add_library, "KernelmillLibrary")


def library_from_command_line(env: Environment) -> Node:
    """For `scons config=C target=T only=EXPR`: each of the SETTINGS is an option of `kernelmill build`."""
    settings = SCons.Script.ARGUMENTS
    for name in settings.keys() - SETTINGS:
        raise SCons.Errors.UserError(str(unknown("setting", name, SETTINGS)))
    config = settings.get("config", "quickstart")
    options = [f"--{name}={value}" for name, value in SCons.Script.ARGLIST if name != "config"]
    step = env.Alias("library", [], _build(config, options, _given_jobs()))
    _run_always(env, step, output_folders(config, Path(settings["out"]) if "out" in settings else None)[0])
    return step


def _add_library(
    env: Environment, out: str, config: str, targets: str | Sequence[str] = (), only: str | None = None
) -> Built:
    from kernelmill.render.package import library_names
    from kernelmill.space.config.load import load_config

    folder, source = env.Dir(out), env.File(config).srcnode()
    config = source.abspath if source.exists() else config
    try:
        loaded = load_config(config)
    except KernelmillError as error:
        raise SCons.Errors.UserError(str(error)) from None
    built = Built(
        folder.File(f"lib/{library_names(loaded).to_link}"), folder.File(f"include/{loaded.name}.h")
    )
    names = targets.split() if isinstance(targets, str) else targets
    options = [f"--out={folder.abspath}", f"--only={only or ''}", *(f"--target={name}" for name in names)]
    files = env.Command(list(built), [], _build(config, options, SCons.Script.GetOption("num_jobs")))
    _run_always(env, files, Path(folder.abspath))
    env.Precious(files)  # or SCons would delete them before each build
    env.NoCache(files)
    env.NoClean(files)  # they may be the user's own; `_run_always` names those that are not
    return built


def _build(config: str, options: list[str], jobs: int | None) -> Any:
    option = SCons.Script.GetOption
    argv = [sys.executable, "-m", "kernelmill", "build", *options, *([f"--jobs={jobs}"] if jobs else [])]
    argv += ["--no-cache"] * bool(option("cache_disable")) + ["--keep-going"] * bool(option("keep_going"))
    # This package may have been found only through the SConstruct's own sys.path.
    package_folder = str(Path(__file__).parents[2])
    search = filter(None, [package_folder, os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search)}

    def action(target: object, source: object, env: object) -> int:
        return subprocess.run([*argv, "--", config], env=environment, stdout=subprocess.DEVNULL).returncode

    return SCons.Action.Action(action, cmdstr=None)


def _run_always(env: Environment, nodes: Node, out: Path) -> None:
    """Only kernelmill knows all that a library depends on, and which files `scons -c` may remove."""
    env.AlwaysBuild(nodes)
    if SCons.Script.GetOption("clean"):
        env.Clean(nodes, [env.fs.File(str(path)) for path in own_files(out)])


def _given_jobs() -> int | None:
    """SCons reports 1 both for -j1 and for no -j, but only the second yields to SetOption."""
    before: int = SCons.Script.GetOption("num_jobs")
    SCons.Script.SetOption("num_jobs", before + 1)
    return before if SCons.Script.GetOption("num_jobs") == before else None
