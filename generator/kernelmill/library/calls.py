"""An operator of an open library, and a call of it whose arguments are ready."""

import inspect
import json
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_float, c_size_t, sizeof
from typing import Any

from kernelmill.blueprint.model import Blueprint
from kernelmill.errors import InputError, NoInstanceError
from kernelmill.library.arguments import ArgumentStruct
from kernelmill.library.binder import Binder, Binding
from kernelmill.library.built import BuiltFolder
from kernelmill.library.memory import ALIGNMENT, Array, View
from kernelmill.library.modules import operator_module
from kernelmill.library.native import Selection, Status, StreamConfig
from kernelmill.space.model import Call

_CONFIG_SIZE = sizeof(StreamConfig)


class Operator:
    """Calling it runs the operator. The arguments are those of `bind` in the operator's Python."""

    def __init__(self, library: BuiltFolder, blueprint: Blueprint) -> None:
        self.library, self.blueprint, self.name = library, blueprint, blueprint.operator
        self.module = operator_module(blueprint)
        self.__doc__ = self.module.bind.__doc__
        self.module.bind.__qualname__ = self.name  # what a TypeError about its arguments calls it
        _, *parameters = inspect.signature(self.module.bind).parameters.values()
        own = {parameter.name for parameter in parameters}
        self._added = [argument for argument in blueprint.added_arguments if argument.name not in own]
        self.__signature__ = inspect.Signature(parameters)
        self.struct = ArgumentStruct(blueprint)
        self.launch = self._function("")
        self.workspace_size = self._function("_workspace_size", POINTER(c_size_t))
        self.selection = self._function("_select", POINTER(Selection))
        self.candidates = self._function("_candidates", POINTER(c_char_p), c_size_t, POINTER(c_size_t))
        self.description = self._function("_describe", POINTER(c_char_p))

    def __call__(self, *args: Any, instances: Sequence[str] = (), **kwargs: Any) -> Any:
        return self.prepare(*args, **kwargs).run(instances)

    def select(self, *args: Any, instances: Sequence[str] = (), **kwargs: Any) -> list[str]:
        """The instances that the same call would launch. Nothing runs."""
        return self.prepare(*args, **kwargs).select(instances)

    def prepare(self, *args: Any, **kwargs: Any) -> "PreparedCall":
        """Checks the arguments and allocates the outputs."""
        binder = Binder(self.blueprint, self.library.memory_of((*args, *kwargs.values())))
        return PreparedCall(self, binder, self.bind(binder, *args, **kwargs))

    def bind(self, binder: Binder, /, *args: Any, **kwargs: Any) -> Binding:
        """The operator's own `bind`. What a blueprint adds to the one that it extends is given by keyword."""
        added = [(each, kwargs.pop(each.name)) for each in self._added if each.name in kwargs]
        binding: Binding = self.module.bind(binder, *args, **kwargs)
        if not added:
            return binding
        bound = {each.name: binder.argument(each, value, binding.arguments) for each, value in added}
        return binding._replace(arguments={**binding.arguments, **bound})

    def _function(self, suffix: str, *parameters: Any) -> Callable[..., int]:
        return self.library.native.function(self.name + suffix, c_char_p, POINTER(StreamConfig), *parameters)


class PreparedCall:
    """Can be run any number of times. `instances` names some to run in place of dispatch's choice."""

    def __init__(self, operator: Operator, binder: Binder, binding: Binding) -> None:
        self.operator, self.binder, self.memory = operator, binder, binder.memory
        self.arguments, self.result = binding
        self._packed = operator.struct.pack(binding.arguments)
        self._target = operator.library.native.target_ids[binder.target.name]
        self._workspace: View | None = None

    def run(self, instances: Sequence[str] = (), workspace: Array | None = None) -> Any:
        self._launch(self._config(instances), workspace)
        return self.result

    def time(
        self,
        instances: Sequence[str] = (),
        warmup: int = 5,
        repeats: int = 20,
        flush: Array | None = None,
        workspace: Array | None = None,
    ) -> list[float]:
        """Each repeat's milliseconds. `flush`, a uint8 array, is overwritten first to empty the cache."""
        config, times = self._config(instances), (c_float * repeats)()
        config.warmup, config.repeats, config.repeat_milliseconds = warmup, repeats, times
        if flush is not None:
            view = self._bytes("flush", flush)
            config.flush_buffer, config.flush_size = view.pointer, view.shape[0]
        self._launch(config, workspace)
        return list(times)

    def select(self, instances: Sequence[str] = ()) -> list[str]:
        selection = Selection()
        self._invoke(self.operator.selection, self._config(instances), selection)
        return [name.decode() for name in selection.instances[: selection.count]]

    def candidates(self) -> list[str]:
        """Every instance that can be forced on this call."""
        config, count = self._config(()), c_size_t()
        self._invoke(self.operator.candidates, config, None, 0, count)
        names = (c_char_p * count.value)()
        self._invoke(self.operator.candidates, config, names, len(names), count)
        return [name.decode() for name in names if name]

    def workspace_size(self, instances: Sequence[str] = ()) -> int:
        size = c_size_t()
        self._invoke(self.operator.workspace_size, self._config(instances), size)
        return size.value

    def trace_line(self) -> dict[str, Any]:
        """The call as a trace holds it. It has no traits and no facts when it has nothing to do."""
        line = c_char_p()
        if status := self.operator.description(self._packed, self._config(()), line):
            raise self.operator.library.native.error(status)
        return dict(json.loads(line.value or b""))

    def describe(self) -> Call:
        """The keyed traits and facts that dispatch sees."""
        traced = self.trace_line()
        traits = {name: value for name, value in traced["traits"].items() if value is not None}
        return Call(traits, traced["facts"], traced["compute_units"])

    def on(self, operator: Operator) -> "PreparedCall":
        """The same call, with the same outputs, of another library's operator from the same blueprint."""
        return PreparedCall(operator, self.binder, Binding(self.arguments, self.result))

    def structs(self) -> tuple[bytes, bytes]:
        """The arguments and the stream config, as the C function takes them."""
        return self._packed, bytes(self._config(()))

    def explain(self) -> str:
        """What would run, or why nothing would."""
        from kernelmill.space.explain import explain, explain_choice
        from kernelmill.space.serving.dispatch import build_table

        operator, target, call = self.operator, self.memory.target.name, self.describe()
        snapshot = operator.library.snapshot
        may_refuse = any(kernel.host_function for kernel in operator.blueprint.kernels.values())
        if not (may_refuse and build_table(snapshot.operator_space(operator.name, target)).select(call)):
            return explain(snapshot, operator.name, target, call)
        # The tables allow the call, and only the library itself can ask its host functions about it.
        if status := operator.selection(self._packed, self._config(()), Selection()):
            return str(operator.library.native.error(status))
        return explain_choice(operator.blueprint, target, call, self.select())

    def _config(self, instances: Sequence[str]) -> StreamConfig:
        config = StreamConfig(_CONFIG_SIZE, None, None, 0, self._target)
        if instances:
            names = [instances] if isinstance(instances, str) else instances
            config.instance_count = len(names)
            config.instances = (c_char_p * len(names))(*(name.encode() for name in names))
        return config

    def _launch(self, config: StreamConfig, workspace: Array | None) -> None:
        memory, target = self.memory, self.memory.target
        if memory.on_host != target.emulated:
            takes = "NumPy arrays" if target.emulated else f"tensors on a GPU; NumPy needs emu-{target.name}"
            raise InputError(
                f"target {target.name} takes {takes}. Nothing is copied behind the caller's back"
            )
        previous = memory.enter()
        try:
            view = self._own_workspace(config) if workspace is None else self._bytes("workspace", workspace)
            if view is not None:
                config.workspace, config.workspace_size = view.pointer, view.shape[0]
            config.stream = memory.stream()
            self._invoke(self.operator.launch, config)
        finally:
            if previous is not None:
                memory.leave(previous)

    def _own_workspace(self, config: StreamConfig) -> View | None:
        size = c_size_t()
        self._invoke(self.operator.workspace_size, config, size)
        if size.value > (self._workspace.shape[0] if self._workspace else 0):
            # torch aligns CPU tensors to less than a workspace needs.
            room = self.memory.empty((size.value + ALIGNMENT,), (1,), "uint8", zeroed=False)
            self._workspace = room._replace(
                pointer=room.pointer + -room.pointer % ALIGNMENT, shape=(size.value,)
            )
        return self._workspace

    def _bytes(self, name: str, array: Array) -> View:
        view = self.memory.view(name, array, writable=True)
        if view.element != "uint8" or len(view.shape) != 1 or (view.shape[0] > 1 and view.strides != (1,)):
            raise InputError(f"{name} must be a contiguous uint8 array with one dimension")
        return view

    def _invoke(self, function: Callable[..., int], config: StreamConfig, *rest: Any) -> None:
        status = function(self._packed, config, *rest)
        if status == Status.NO_INSTANCE and not config.instance_count:
            raise NoInstanceError(self.explain())
        if status:
            raise self.operator.library.native.error(status)
