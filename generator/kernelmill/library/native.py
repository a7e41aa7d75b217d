"""The part of the C interface that every library has (runtime/api.h), through ctypes."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

from kernelmill.errors import InputError, KernelmillError, NoInstanceError

CURRENT_TARGET = 0
MAX_LAUNCHED_KERNELS = 8


class Status(IntEnum):
    SUCCESS = 0
    INVALID_ARGUMENT = 1
    NO_INSTANCE = 2
    SHORT_WORKSPACE = 3


class StreamConfig(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_size", c_size_t),
        ("target", c_int32),
        ("instance_count", c_int32),
        ("instances", POINTER(c_char_p)),
        ("warmup", c_int32),
        ("repeats", c_int32),
        ("milliseconds", POINTER(c_float)),
        ("repeat_milliseconds", POINTER(c_float)),
        ("flush_buffer", c_void_p),
        ("flush_size", c_size_t),
    )


class Selection(ctypes.Structure):
    _fields_ = (("target", c_int32), ("count", c_int32), ("instances", c_char_p * MAX_LAUNCHED_KERNELS))


class DeviceInfo(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("target", c_int32),
        ("ordinal", c_int32),
        ("emulated", c_int32),
        ("compute_units", c_int32),
        ("cache_bytes", c_int64),
        ("name", c_char * 256),
        ("architecture", c_char * 256),
        ("bus_id", c_char * 32),
    )


_files_by_path: dict[Path, list[int]] = {}  # the inode of each file that has been opened there


def _open(path: Path) -> ctypes.CDLL:
    """Opens the file that is there now.

    `dlopen` answers a name that it has seen with the library that it loaded then, even after a rebuild. So
    each new file gets a spelling of the path of its own.
    """
    try:
        files, inode = _files_by_path.setdefault(path, []), path.stat().st_ino
        if inode not in files:
            files.append(inode)
        return ctypes.CDLL(f"{path.parent}/{'./' * (files.index(inode) + 1)}{path.name}")
    except OSError as error:
        raise InputError(f"{path} cannot be loaded; build the library again. {error}") from None


class Native:
    """An open shared library. Its functions are named here without their prefix."""

    def __init__(self, path: Path, prefix: str) -> None:
        self._library, self._prefix = _open(path), prefix
        self._last_error = self.function("last_error", returns=c_char_p)
        name = self.function("target_name", c_int32, returns=c_char_p)
        self.target_ids: dict[str, int] = {
            name(target).decode(): target for target in range(1, self.function("target_count")() + 1)
        }

    def function(self, name: str, *parameters: Any, returns: Any = c_int32) -> Callable[..., Any]:
        function = self._library[f"{self._prefix}_{name}"]
        function.argtypes, function.restype = parameters, returns
        return function

    def checked(self, name: str, *parameters: Any) -> Callable[..., None]:
        """A function that returns a status, made to raise instead."""
        function = self.function(name, *parameters)

        def call(*arguments: Any) -> None:
            if status := function(*arguments):
                raise self.error(status)

        return call

    def error(self, status: int) -> KernelmillError:
        """The exception for the status that this thread has just received."""
        message = self._last_error().decode(errors="replace")
        if status in (Status.INVALID_ARGUMENT, Status.SHORT_WORKSPACE):
            return InputError(message)
        return NoInstanceError(message) if status == Status.NO_INSTANCE else KernelmillError(message)

    def query(self, target: int) -> DeviceInfo:
        """The calling thread's device for that target."""
        info = DeviceInfo(ctypes.sizeof(DeviceInfo))
        self.checked("device_query", c_int32, POINTER(DeviceInfo))(target, info)
        return info
