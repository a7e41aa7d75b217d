"""Runs each build in a process of its own, to keep its imports, threads and memory out of the program.

Misses come in bursts, so each build starts the next one's process, which does its imports meanwhile.
"""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kernelmill.errors import KernelmillError

# Each with what it inherited, since a fork or a change to any of that makes it useless.
_spares: list[tuple[object, subprocess.Popen[str]]] = []


def build_in_child(config: Path) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    inherited = (os.getpid(), Path.cwd(), environment)
    spare = _take_spare(inherited)
    child = spare or _start(environment)
    _spares.append((inherited, _start(environment)))
    messages = _finish(child, config)
    if child.returncode < 0 and spare:  # it gave up waiting
        child = _start(environment)
        messages = _finish(child, config)
    if child.returncode:
        raise KernelmillError(f"building {config} failed:\n{messages.strip()}")


def _start(environment: dict[str, str]) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "kernelmill.on_demand.child"],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )


def _finish(child: subprocess.Popen[str], config: Path) -> str:
    with child:
        try:
            return child.communicate(json.dumps(str(config)) + "\n")[1]
        finally:
            child.kill()  # after an interrupt, it must not write on without the folder's lock


@atexit.register
def _take_spare(inherited: object = None) -> subprocess.Popen[str] | None:
    """One that is still waiting, and inherited this. It ends those that it passes over."""
    with suppress(IndexError):
        while True:
            own, child = _spares.pop()
            if child.poll() is None and own == inherited:
                return child
            with child:
                child.kill()
    return None
