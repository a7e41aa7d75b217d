"""Element types: the blueprints' names for them, and NumPy's and torch's."""

from functools import cache
from typing import Any

import ml_dtypes  # noqa: F401  (importing it teaches NumPy the names below)
import numpy as np

_COMMON = {
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    **{name: name for name in ("int8", "uint8", "int32", "int64", "uint64")},
}
# By a target's `fp8` field. NumPy and torch spell every type alike.
TYPE_NAMES = {
    "ocp": {**_COMMON, "fp8": "float8_e4m3fn", "bf8": "float8_e5m2"},
    "fnuz": {**_COMMON, "fp8": "float8_e4m3fnuz", "bf8": "float8_e5m2fnuz"},
}


@cache
def numpy_types(fp8: str) -> dict[str, np.dtype[Any]]:
    return {element: np.dtype(name) for element, name in TYPE_NAMES[fp8].items()}
