"""What `load(..., build_missing=True)` returns."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from kernelmill.errors import InputError, KernelmillError, did_you_mean
from kernelmill.library.built import first_array
from kernelmill.library.calls import Operator, PreparedCall
from kernelmill.library.loader import Library
from kernelmill.library.memory import Array
from kernelmill.on_demand.builder import DEFAULT_EMULATOR, Builder
from kernelmill.on_demand.configs import shipped_operators


class BuildingOperator:
    """A shipped operator. It runs from `given` where that serves the call, and else builds what it needs."""

    def __init__(self, name: str, given: Library | None, target: str | None, builder: Builder) -> None:
        self.name, self._given, self._target, self._builder = name, given, target, builder

    def __call__(self, *args: Any, instances: Sequence[str] = (), **kwargs: Any) -> Any:
        return self.prepare(*args, **kwargs).run(instances)

    def select(self, *args: Any, instances: Sequence[str] = (), **kwargs: Any) -> list[str]:
        return self.prepare(*args, **kwargs).select(instances)

    def prepare(self, *args: Any, **kwargs: Any) -> PreparedCall:
        array = first_array((*args, *kwargs.values()))
        operator = self.first_for(array)
        call = operator.prepare(*args, **kwargs)
        if operator.library is self._given:
            if call.trace_line()["served"]:
                return call
            host = self._builder.host_library(call.memory.target.name)
            call = host.operator(self.name).prepare(*args, **kwargs)
        return self._builder.served(call)

    def first_for(self, array: Array) -> Operator:
        """The operator that checks a call on such arrays, and allocates its results."""
        on_gpu = getattr(array, "is_cuda", False)
        target = self._given_target(array, on_gpu)
        if target and self._given and self.name in self._given.operators:
            return self._given.operator(self.name)
        target = target or self._target or (None if on_gpu else DEFAULT_EMULATOR)
        return self._builder.host_library(target).operator(self.name)

    def _given_target(self, array: Array, on_gpu: bool) -> str | None:
        if self._given is None:
            return None
        if self._target:
            return self._target if self._target in self._given.snapshot.targets else None
        try:
            target = self._given.memory_of([array]).target
        except KernelmillError:  # it was built for other devices
            return None
        return target.name if target.emulated != on_gpu else None


class BuildingLibrary:
    def __init__(self, folder: str | PathLike[str] | None = None, target: str | None = None) -> None:
        self.given = None if folder is None else Library(folder)
        if self.given and target in self.given.snapshot.targets:
            self.given = Library(self.given.folder, target)
        self._target, self._builder = target, Builder()

    @property
    def operators(self) -> list[str]:
        return list(dict.fromkeys([*(self.given.operators if self.given else ()), *shipped_operators()]))

    def operator(self, name: str, given: Library | None = None) -> Operator | BuildingOperator:
        """`given` takes the place of the folder that was loaded."""
        given = given or self.given
        if name in shipped_operators():
            return BuildingOperator(name, given, self._target, self._builder)
        if given is None or name not in given.operators:
            raise InputError(f"there is no operator '{name}'{did_you_mean(name, self.operators)}")
        return given.operator(name)

    def __getattr__(self, name: str) -> Operator | BuildingOperator:
        if "_builder" not in vars(self):
            raise AttributeError(name)
        try:
            return self.operator(name)
        except InputError as error:
            raise AttributeError(str(error)) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.operators]
