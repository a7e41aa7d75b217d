"""The tuning table: which instance was fastest for which calls, as `tune` writes it and a build reads it."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from kernelmill.blueprint.field_types import AxisValue, Count, Name
from kernelmill.blueprint.yaml_file import Document, Section, read_yaml

_ONE_LINE = 10_000


class Measured(Section):
    sizes: dict[Name, Count] = Field(description="Each of the blueprint's `size` facts.")
    instance: str = Field(description="The winner. Its choices go to every instance with the same traits.")


class TunedCalls(Section):
    traits: dict[Name, AxisValue] = Field({}, description="Demanded values; a trait left out matches all.")
    winners: list[Measured]


class TunedKernel(Section):
    operator: Name
    source: str = Field(description="The hash of the kernel's source when it was measured.")
    calls: list[TunedCalls] = Field([])
    keep: list[str] | None = Field(None, description="Build these, and others only where calls need them.")


class TuningTable(Section):
    """The fastest instances on one target."""

    version: Literal[1]
    target: str
    device: str = Field("", description="What it was measured on.")
    kernels: dict[Name, TunedKernel]


def read_tuning_table(path: Path) -> tuple[TuningTable, Document]:
    document = read_yaml(path)
    return document.validate(TuningTable), document


class _Line(dict[str, Any]):
    """A mapping that is written on one line, so that a changed winner is a one-line diff."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    _Line, lambda dumper, line: dumper.represent_mapping("tag:yaml.org,2002:map", line, True)
)


def _kernel_data(kernel: TunedKernel) -> dict[str, Any]:
    calls = [
        {
            "traits": _Line(entry.traits),
            "winners": [
                _Line(w) for w in sorted(entry.winners, key=lambda w: (*w.sizes.values(), w.instance))
            ],
        }
        for entry in sorted(kernel.calls, key=lambda entry: repr(entry.traits))
    ]
    keep = {} if kernel.keep is None else {"keep": sorted(kernel.keep)}
    return {"operator": kernel.operator, "source": kernel.source, "calls": calls, **keep}


def tuning_table_text(table: TuningTable) -> str:
    """The same text for the same winners, in whatever order they were found."""
    data = dict(table) | {
        "kernels": {name: _kernel_data(table.kernels[name]) for name in sorted(table.kernels)}
    }
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_ONE_LINE)
