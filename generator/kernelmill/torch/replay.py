"""Makes eager calls cheap: a call is checked and packed once for each layout of its arguments.

A layout is all of a call but its addresses: the scalars, and each tensor's shape, strides, type, device and
alignment. A later call with the same layout only allocates, and puts its addresses into a copy of the C
structs.
"""

from array import array
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any

import torch
from torch import Tensor

from kernelmill.library.calls import PreparedCall
from kernelmill.library.memory import ALIGNMENT, View
from kernelmill.library.native import StreamConfig
from kernelmill.torch.in_use import in_use

MOST_REPLAYS = 4096  # generation has a new layout for each token
_WORD = 8


def run_repeatable(name: str, arguments: Mapping[str, Any]) -> Any:
    layout: list[Any] = [name, *arguments]
    addresses = []
    for value in arguments.values():
        if isinstance(value, Tensor):
            addresses.append(address := value.data_ptr())
            layout += value.shape, value.stride(), value.dtype, value.device, address & 15
        else:
            layout.append(tuple(value) if type(value) is list else value)
    key = tuple(layout)
    if replay := in_use.replays.get(key):
        return replay.run(addresses)

    # Aliases, so that a tensor that is given twice can be told apart.
    given = {key: value.detach() if isinstance(value, Tensor) else value for key, value in arguments.items()}
    call = in_use.operator(name).prepare(**given)
    result = call.run()
    tensors = [value for value in given.values() if isinstance(value, Tensor)]
    if _follows_from_layout(call, tensors):
        if len(in_use.replays) >= MOST_REPLAYS:
            in_use.replays.clear()
        in_use.replays[key] = Replay(call, tensors)
    return result


def _results(call: PreparedCall) -> tuple[Tensor | None, ...]:
    return call.result if isinstance(call.result, tuple) else (call.result,)


def _follows_from_layout(call: PreparedCall, tensors: list[Tensor]) -> bool:
    """Whether `bind` read no values, and passed on the given tensors and its results, each whole and once."""
    views = [value for value in call.arguments.values() if isinstance(value, View)]
    passed = {id(view.array) for view in views if view.pointer == view.array.data_ptr()}
    results = {id(each) for each in _results(call) if each is not None}
    given = set(map(id, tensors))
    return not call.binder.has_read_values and len(passed) == len(views) and passed - given == results


class Replay:
    def __init__(self, call: PreparedCall, tensors: list[Tensor]) -> None:
        operator, self._memory = call.operator, call.memory
        self._native = operator.library.native
        self._launch = self._native.function(operator.name, c_void_p, c_void_p)
        self._is_tuple = isinstance(call.result, tuple)
        words = {
            id(view.array): offset // _WORD
            for name, offset in operator.struct.pointer_offsets.items()
            if (view := call.arguments.get(name))
        }
        self._inputs = [(words[id(each)], place) for place, each in enumerate(tensors) if id(each) in words]
        zeroed = {id(each) for each in call.binder.zeroed}
        self._result_count = len(_results(call))
        self._outputs = [
            (place, words[id(each)], (tuple(each.shape), each.stride(), each.dtype), id(each) in zeroed)
            for place, each in enumerate(_results(call))
            if each is not None
        ]
        # What torch.compile's code allocates with, on the current device. It is quicker than `empty_strided`.
        self._empty = getattr(torch._C._dynamo.guards, f"_empty_strided_{tensors[0].device.type}")

        arguments, config = call.structs()
        self._words, self._config = array("Q", arguments + config), len(arguments)
        self._stream = (self._config + StreamConfig.stream.offset) // _WORD
        self._workspace = (self._config + StreamConfig.workspace.offset) // _WORD
        self._workspace_bytes = call.workspace_size()
        self._words[(self._config + StreamConfig.workspace_size.offset) // _WORD] = self._workspace_bytes

    def run(self, addresses: list[int]) -> Any:
        words, memory, empty = self._words[:], self._memory, self._empty
        for word, place in self._inputs:
            words[word] = addresses[place]
        results: list[Tensor | None] = [None] * self._result_count
        previous = memory.enter()
        try:
            for place, word, layout, zeroed in self._outputs:
                results[place] = tensor = empty(*layout)
                words[word] = (tensor.zero_() if zeroed else tensor).data_ptr()
            if self._workspace_bytes:
                room = empty((self._workspace_bytes + ALIGNMENT,), (1,), torch.uint8)
                words[self._workspace] = -(-room.data_ptr() // ALIGNMENT) * ALIGNMENT
            words[self._stream] = memory.stream()
            start = words.buffer_info()[0]
            status = self._launch(start, start + self._config)
        finally:
            if previous is not None:
                memory.leave(previous)
        if status:
            raise self._native.error(status)
        return tuple(results) if self._is_tuple else results[0]
