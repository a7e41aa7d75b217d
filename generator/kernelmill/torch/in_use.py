"""Which library runs each op."""

from typing import Any

from kernelmill.errors import NoInstanceError
from kernelmill.library.calls import Operator
from kernelmill.library.loader import Library
from kernelmill.on_demand.library import BuildingLibrary, BuildingOperator


class InUse:
    def __init__(self) -> None:
        self.replays: dict[Any, Any] = {}  # by the layout of a call; see replay.py
        self._libraries: dict[str, Library] = {}
        self._building: BuildingLibrary | None = BuildingLibrary()

    def change(self, library: Library | None, building: BuildingLibrary | None) -> None:
        """Adds the operators of `library`, or without one forgets all."""
        self._libraries = self._libraries | dict.fromkeys(library.operators, library) if library else {}
        self._building = building
        self.replays.clear()

    def operator(self, name: str) -> Operator | BuildingOperator:
        library = self._libraries.get(name)
        if self._building:
            return self._building.operator(name, library)
        if library is None:
            raise NoInstanceError(
                f"no library in use holds {name}: call kernelmill.torch.use with the folder of one that does,"
                " or with build_missing=True"
            )
        return library.operator(name)


in_use = InUse()
