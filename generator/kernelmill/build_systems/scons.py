"""An SCons tool: `Environment(tools=["default", generate])` gains the method `KernelmillLibrary`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import SCons.Action
import SCons.Errors
import SCons.Script

from kernelmill.build.request import BuildRequest
from kernelmill.build.scheduling.graph import Environment, Node
from kernelmill.build.scheduling.scons import library
from kernelmill.errors import KernelmillError
from kernelmill.render.host import library_file
from kernelmill.space.config.load import load_config


class Built(NamedTuple):
    library: Node
    header: Node

    @property
    def flags(self) -> dict[str, list[Any]]:
        """For `env.Append(**flags)`, so that a program compiles, links and runs with the library."""
        return {"CPPPATH": [self.header.dir], "LIBS": [self.library], "RPATH": [self.library.dir.abspath]}


def generate(env: Environment) -> None:
    env.AddMethod(_add_library, "KernelmillLibrary")


def _add_library(
    env: Environment, out: str, config: str, targets: str | Sequence[str] = (), only: str | None = None
) -> Built:
    """Its compiles become nodes of the caller's graph, so they share its -j."""
    option, folder, source = SCons.Script.GetOption, env.Dir(out), env.File(config).srcnode()
    request = BuildRequest(
        source.abspath if source.exists() else config,
        out=Path(folder.abspath),
        targets=tuple(env.Split(targets) if isinstance(targets, str) else targets),
        only=only,
        jobs=option("num_jobs"),
        use_cache=not option("cache_disable"),
        keep_going=bool(option("keep_going")),
    )
    try:
        loaded = load_config(request.config)
    except KernelmillError as error:
        raise SCons.Errors.UserError(str(error)) from None
    built = Built(folder.File(f"lib/{library_file(loaded)}"), folder.File(f"include/{loaded.name}.h"))

    # Declaring the graph renders the instances, which is too much for a run that builds nothing.
    builds = not any(map(option, ("clean", "no_exec", "help")))
    published = SCons.Action.Action(lambda target, source, env: None, cmdstr=None)
    files = env.Command(list(built), [library(env, request)] if builds else [], published)
    env.AlwaysBuild(files)
    env.Precious(files)  # or SCons would delete them just after they were published
    env.NoCache(files)
    return built
