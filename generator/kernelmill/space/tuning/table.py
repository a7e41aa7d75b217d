"""The tuning table: which instance was fastest for which calls, as `tune` writes it and a build reads it."""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, field_validator

from kernelmill.blueprint.field_types import AxisValue, Counts, Name
from kernelmill.blueprint.model import LARGEST_FACT
from kernelmill.blueprint.yaml_file import Document, Section, read_yaml

VERSION = 2  # it added `fit`; a table without one is still written as version 1
REACH = 2  # how many times smaller or larger than those measured a call's facts may be, for a fit to hold
_ONE_LINE = 10_000


class Measured(Section):
    sizes: dict[Name, Counts] = Field(description="Each of the blueprint's tuned sizes. One may be a list.")
    instance: str = Field(description="The winner. Its choices go to every instance with the same traits.")
    source: str | None = Field(None, description="Where it was measured on other source than the kernel's.")

    @field_validator("sizes")
    @classmethod
    def _one_list(cls, sizes: dict[str, list[int]]) -> dict[str, list[int]]:
        if sum(len(values) > 1 for values in sizes.values()) > 1:
            raise ValueError("should have one list at most; give the other size's values a line each")
        return sizes

    def shapes(self, names: Iterable[str]) -> Iterator[tuple[int, ...]]:
        return product(*(self.sizes[name] for name in names))


Bounds = Annotated[
    list[Annotated[int, Field(ge=-LARGEST_FACT, le=LARGEST_FACT)]], Field(min_length=2, max_length=2)
]
Factor = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Fit(Section):
    """The constants of a kernel's cost, as they were fitted to some calls."""

    facts: dict[Name, Bounds] = Field(description="The least and the most that each was in those calls.")
    factors: dict[str, dict[Name, Factor]] = Field(description="By instance, for each part of its cost.")
    source: str | None = Field(None, description="Where it was measured on other source than the kernel's.")


class TunedCalls(Section):
    traits: dict[Name, AxisValue] = Field({}, description="Demanded values; a trait left out matches all.")
    fit: Fit | None = Field(None, description="With one, each winner is for its own shape alone.")
    winners: list[Measured] = Field([])


class TunedKernel(Section):
    operator: Name
    source: str = Field(description="The hash of the kernel's source when it was measured.")
    calls: list[TunedCalls] = Field([])
    keep: list[str] | None = Field(None, description="Build these, and others only where calls need them.")


class TuningTable(Section):
    """The fastest instances on one target."""

    version: Literal[1, 2]
    target: str
    device: str = Field("", description="What it was measured on.")
    kernels: dict[Name, TunedKernel]


def read_tuning_table(path: Path) -> tuple[TuningTable, Document]:
    document = read_yaml(path)
    return document.validate(TuningTable, VERSION), document


class _Line(dict[str, Any]):
    """A mapping that is written on one line, so that a diff shows whole winners."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    _Line, lambda dumper, line: dumper.represent_mapping("tag:yaml.org,2002:map", line, True)
)


Shape = dict[str, int]


def _without(shape: Shape, name: str | None) -> tuple[int, ...]:
    return tuple(size for other, size in shape.items() if other != name)


def _winner_lines(winners: list[Measured]) -> list[_Line]:
    """A winner's shapes share a line along the size that was swept the most."""
    shapes = [(dict(zip(w.sizes, one, strict=True)), w) for w in winners for one in w.shapes(w.sizes)]
    names = winners[0].sizes if winners else {}
    swept = min(names, key=lambda name: len({_without(shape, name) for shape, _ in shapes}), default=None)
    lines: dict[tuple[tuple[int, ...], str, str | None], list[Shape]] = {}
    for shape, winner in sorted(shapes, key=lambda each: (_without(each[0], swept), *each[0].values())):
        lines.setdefault((_without(shape, swept), winner.instance, winner.source), []).append(shape)
    return [
        _Line(
            sizes=own[0] | ({swept: [s[swept] for s in own]} if swept and own[1:] else {}),
            instance=instance,
            **({"source": source} if source else {}),
        )
        for (_, instance, source), own in lines.items()
    ]


def _fit_data(fit: Fit) -> dict[str, Any]:
    factors = {name: _Line(own) for name, own in fit.factors.items()}
    return {"facts": _Line(fit.facts), "factors": factors} | ({"source": fit.source} if fit.source else {})


def _kernel_data(kernel: TunedKernel) -> dict[str, Any]:
    calls = [
        {"traits": _Line(entry.traits)}
        | ({"fit": _fit_data(entry.fit)} if entry.fit else {})
        | {"winners": _winner_lines(entry.winners)}
        # The order of fits matters, since dispatch tries the earlier first.
        for entry in sorted(kernel.calls, key=lambda entry: "" if entry.fit else repr(entry.traits))
    ]
    keep = {} if kernel.keep is None else {"keep": sorted(kernel.keep)}
    return {"operator": kernel.operator, "source": kernel.source, "calls": calls, **keep}


def tuning_table_text(table: TuningTable) -> str:
    """The same text for the same winners, in whatever order they were found."""
    fitted = any(calls.fit for kernel in table.kernels.values() for calls in kernel.calls)
    data = dict(table) | {
        "version": VERSION if fitted else 1,
        "kernels": {name: _kernel_data(table.kernels[name]) for name in sorted(table.kernels)},
    }
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_ONE_LINE)
