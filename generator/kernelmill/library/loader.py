"""An open library, with its operators as attributes."""

from os import PathLike

from kernelmill.errors import InputError, did_you_mean
from kernelmill.library.built import BuiltFolder
from kernelmill.library.calls import Operator


class Library(BuiltFolder):
    def __init__(self, folder: str | PathLike[str], target: str | None = None) -> None:
        super().__init__(folder, target)
        self._operators: dict[str, Operator] = {}

    @property
    def operators(self) -> list[str]:
        return list(self.snapshot.blueprints)

    def operator(self, name: str) -> Operator:
        if name not in self._operators:
            if name not in self.snapshot.blueprints:
                raise InputError(
                    f"{self.folder} has no operator '{name}'{did_you_mean(name, self.operators)}"
                )
            self._operators[name] = Operator(self, self.snapshot.blueprints[name])
        return self._operators[name]

    def __getattr__(self, name: str) -> Operator:
        if "_operators" not in vars(self):
            raise AttributeError(name)
        if name not in self.snapshot.blueprints:
            raise AttributeError(
                f"{self.folder} has no operator '{name}'{did_you_mean(name, self.operators)}"
            )
        vars(self)[name] = operator = self.operator(name)
        return operator

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.operators]
