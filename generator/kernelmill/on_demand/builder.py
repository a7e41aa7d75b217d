"""Finds or builds the library for one call."""

import json
from typing import Any

from kernelmill.build.compilers.gpus import find_gpus
from kernelmill.errors import KernelmillError, spell, unknown
from kernelmill.library.calls import Operator, PreparedCall
from kernelmill.library.loader import Library
from kernelmill.on_demand.configs import host_config, shipped_operators, traced_config
from kernelmill.on_demand.store import CONFIG, TRACE, built_folder

DEFAULT_EMULATOR = "emu-gfx942"


class Builder:
    """Checks each folder against its sources once, when it first opens it."""

    def __init__(self) -> None:
        self._hosts: dict[str | None, Library] = {}
        self._kinds: dict[str, Operator] = {}

    def host_library(self, target: str | None) -> Library:
        """One with no instance, for this target or else for the machine's GPUs."""
        if target not in self._hosts:
            place = target or sorted({gpu.architectures for gpu in find_gpus()})
            folder = built_folder(
                [place, shipped_operators()], lambda: {CONFIG: host_config(_targets(target))}
            )
            self._hosts[target] = Library(folder, target)
        return self._hosts[target]

    def served(self, call: PreparedCall) -> PreparedCall:
        """A call of a host library, moved to the library for its kind of call."""
        line, blueprint = call.trace_line(), call.operator.blueprint
        if line["served"]:  # it has nothing to do
            return call
        facts = {name: value for name, value in line["facts"].items() if not blueprint.facts[name].size}
        kind = json.dumps([line["operator"], line["target"], line["traits"], facts])
        if kind not in self._kinds:
            self._kinds[kind] = _operator_for(kind, line)
        return call.on(self._kinds[kind])


def _operator_for(kind: str, line: dict[str, Any]) -> Operator:
    name, target = line["operator"], line["target"]
    files = {TRACE: json.dumps(line) + "\n", CONFIG: traced_config([target], [name], TRACE)}
    traits = (
        f"{key}={spell(value)}" for key, value in line["traits"].items() if value not in (False, "none")
    )
    announcement = f"building {name} ({', '.join(traits)}) for {target}; later runs find it in the cache"
    return Library(built_folder(kind, lambda: files, announcement), target).operator(name)


def _targets(target: str | None) -> list[str]:
    from kernelmill.blueprint.targets import load_targets  # slow to import, and only a build needs it

    known, gpus = load_targets(), find_gpus()
    if target is not None:
        if target not in known:
            raise unknown("target", target, known)
        return [target]
    if targets := sorted({found for gpu in gpus if (found := gpu.target(known))}):
        return targets
    found = ", ".join(gpu.architectures[0] for gpu in gpus) or "none"
    raise KernelmillError(
        f"kernelmill has no target for this machine's GPUs ({found}); see `kernelmill doctor`"
    )
