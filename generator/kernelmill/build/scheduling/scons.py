"""Puts a library into the graph of a running `scons`."""

import atexit
from contextlib import ExitStack
from pathlib import Path

import SCons.Errors
import SCons.Script

from kernelmill.build.request import BuildRequest
from kernelmill.build.reuse.fingerprint import Fingerprint
from kernelmill.build.scheduling.graph import Environment, Node, declare
from kernelmill.build.scheduling.progress import visible_progress
from kernelmill.build.session import open_session
from kernelmill.errors import KernelmillError, unknown

SETTINGS = ("config", "target", "only", "out", "cluster")


def request_from_command_line() -> BuildRequest:
    """Reads the SETTINGS, of which `target` may be repeated, and SCons's -j, -k and --no-cache."""
    arguments, option = SCons.Script.ARGUMENTS, SCons.Script.GetOption
    for name in arguments.keys() - SETTINGS:
        raise SCons.Errors.UserError(str(unknown("setting", name, SETTINGS)))
    return BuildRequest(
        arguments.get("config", "quickstart"),
        out=Path(arguments["out"]) if "out" in arguments else None,
        targets=tuple(value for name, value in SCons.Script.ARGLIST if name == "target"),
        only=arguments.get("only"),
        jobs=_given_jobs(),
        use_cache=not option("cache_disable"),
        keep_going=bool(option("keep_going")),
        cluster=arguments.get("cluster"),
    )


def _given_jobs() -> int | None:
    """SCons reports 1 both for -j1 and for no -j, but only the second yields to SetOption."""
    before: int = SCons.Script.GetOption("num_jobs")
    SCons.Script.SetOption("num_jobs", before + 1)
    return before if SCons.Script.GetOption("num_jobs") == before else None


def library(env: Environment, request: BuildRequest) -> Node:
    """The node that builds `request`. The output folder stays locked until `scons` ends."""
    progress = visible_progress()
    if result := Fingerprint(request).unchanged_result():
        progress.finished(result)
        return env.Alias(str(result.out))
    cleanup = ExitStack()
    atexit.register(cleanup.close)
    try:
        session = cleanup.enter_context(open_session(request, progress))
    except (KernelmillError, OSError) as error:
        raise SCons.Errors.UserError(str(error)) from None
    SCons.Script.SetOption("num_jobs", session.jobs)  # a -j on the command line still wins
    return declare(env, session)
