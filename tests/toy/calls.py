"""The toy operator through the bare C interface, with statuses left as they are."""

import ctypes
import json
from ctypes import byref, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from kernelmill.library.native import Selection, StreamConfig

TOY = Path(__file__).parent
SCALE_LIBRARY = TOY / "library.yaml"
SUCCESS, INVALID_ARGUMENT, NO_INSTANCE, SHORT_WORKSPACE, NO_DEVICE, BAD_PACK, DEVICE_ERROR = range(7)
DTYPES = ("fp32", "int32")
UNREAD_ADDRESS = 4096


class ScaleArgs(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dtype", c_int32),
        ("m", c_int64),
        ("n", c_int64),
        ("x", c_void_p),
        ("x_strides", c_int64 * 2),
        ("y", c_void_p),
        ("y_strides", c_int64 * 2),
        ("factor", c_float),
        ("shift", c_int32),
        ("staged", c_int32),
    )


def scale_args(m=2, n=64, **members):
    """Without x and y, good only for calls that launch nothing."""
    usual = {"struct_size": ctypes.sizeof(ScaleArgs), "x": UNREAD_ADDRESS, "y": UNREAD_ADDRESS, "factor": 2}
    return ScaleArgs(**{**usual, "m": m, "n": n, "x_strides": (n, 1), "y_strides": (n, 1), **members})


def problem(m=2, n=64, **members):
    """Returns the arguments, y, and what y should become."""
    x, y = np.arange(m * n, dtype=np.float32), np.zeros(m * n, np.float32)
    args = scale_args(m, n, x=x.ctypes.data, y=y.ctypes.data, **members)
    args.keep = x, y
    return args, y, args.factor * x + args.shift


def stream_config(force=(), **members):
    names = (c_char_p * len(force))(*(name.encode() for name in force))
    usual = {"struct_size": ctypes.sizeof(StreamConfig), "instances": names, "instance_count": len(force)}
    return StreamConfig(**{**usual, **members})


def write_config(folder, text=""):
    """The toy library with more keys."""
    path = folder / "library.yaml"
    path.write_text(f"version: 1\nextends: {json.dumps(str(SCALE_LIBRARY))}\n{text}")
    return path


class CLibrary:
    def __init__(self, folder, name="kernelmill", prefix="km"):
        self.library, self.prefix = ctypes.CDLL(str(folder / "lib" / f"lib{name}.so")), prefix

    def __call__(self, function, *arguments):
        by_reference = (byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments)
        return self.library[f"{self.prefix}_{function}"](*by_reference)

    @property
    def message(self):
        last_error = self.library[f"{self.prefix}_last_error"]
        last_error.restype = c_char_p
        return last_error().decode()

    def select(self, args, config=None):
        """The instances' names, or None for a miss."""
        selection = Selection()
        status = self("scale_select", args, config, selection)
        assert status in (SUCCESS, NO_INSTANCE), self.message
        return (
            [name.decode() for name in selection.instances[: selection.count]] if status == SUCCESS else None
        )

    def candidates(self, args):
        names, count = (c_char_p * 64)(), c_size_t()
        assert self("scale_candidates", args, None, names, c_size_t(64), byref(count)) == SUCCESS
        return [name.decode() for name in names[: count.value]]

    def describe(self, args):
        line = c_char_p()
        assert self("scale_describe", args, None, byref(line)) == SUCCESS, self.message
        return json.loads(line.value)
