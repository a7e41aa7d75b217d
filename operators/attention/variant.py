"""Makes the Python of a user's variant from that of the shipped forward and backward."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

from kernelmill.library import Binder, Binding
from kernelmill.profile import Maker, Option, Problem

from . import backward, forward
from .saved import fill_saved
from .sequences import Formula

_UNCHANGED = ("FOREIGN_OPTIONS", "settle", "work", "from_traits")


@dataclass(frozen=True)
class Variant:
    """`forward()` and `backward()` give the names that an operator's Python must define."""

    bind: Callable[..., Mapping[str, Any]]  # (call, the other arguments, its own ...)
    formula: Formula
    inputs: Callable[[Problem, Maker], Mapping[str, Any]]
    options: Sequence[Option] = ()

    def forward(self) -> dict[str, Any]:
        def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
            return {**forward.inputs(problem, make), **self.inputs(problem, make)}

        return self._names(forward) | {"inputs": inputs}

    def backward(self) -> dict[str, Any]:
        def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
            made = {**backward.inputs(problem, make), **self.inputs(problem, make)}
            if not make.blank:
                fill_saved(made, make.sample, self.formula)
            return made

        return self._names(backward) | {"inputs": inputs}

    def _names(self, plain: ModuleType) -> dict[str, Any]:
        if clash := [own.name for own in self.options for each in plain.OPTIONS if own.name == each.name]:
            raise ValueError(f"attention already has an option -{clash[0]}; rename the variant's")

        def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
            own = {each.name: arguments[each.name] for each in self.options if each.name in arguments}
            return {**plain.from_trace(arguments, facts), **own}

        return {name: getattr(plain, name) for name in _UNCHANGED} | {
            "bind": self._joined_bind(plain.bind),
            "OPTIONS": (*plain.OPTIONS, *self.options),
            "checks": partial(plain.checks, formula=self.formula),
            "from_trace": from_trace,
        }

    def _joined_bind(self, plain: Callable[..., Binding]) -> Callable[..., Binding]:
        """Takes the variant's own arguments as further keywords."""
        _, _, *own = inspect.signature(self.bind).parameters.values()

        def bind(call: Binder, /, *args: Any, **kwargs: Any) -> Binding:
            given = {each.name: kwargs.pop(each.name) for each in own if each.name in kwargs}
            arguments, result = plain(call, *args, **kwargs)
            return Binding({**arguments, **self.bind(call, arguments, **given)}, result)

        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in own]
        signature = inspect.Signature([*inspect.signature(plain).parameters.values(), *keywords])
        vars(bind)["__signature__"], bind.__doc__ = signature, plain.__doc__
        return bind


def define_torch_ops(name: str, added: str) -> tuple[Any, Any]:
    """The ops `<name>_fwd` and `<name>_bwd`. `added` is the schema of the variant's own arguments."""
    from .pytorch.variant import define_ops  # only this needs torch

    return define_ops(name, added)
