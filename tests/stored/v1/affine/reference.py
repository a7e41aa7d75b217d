"""What affine must compute, in float64."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelmill.profile import Check, Sampler, rounding_error


def checks(inputs: Mapping[str, Any], outputs: Mapping[str, Any], sample: Sampler) -> Iterator[Check]:
    """`outputs` holds each output's element type. Of a large problem, `sample` picks a few rows."""
    rows = sample.rows(len(inputs["x"]))
    scaled = inputs["alpha"] * inputs["x"][rows].astype(np.float64)
    bias = inputs["bias"].astype(np.float64)
    y = scaled + bias
    # The kernel computes in float32, then rounds to the output's type.
    noise = 2.0**-22 * (np.abs(scaled) + np.abs(bias))
    yield Check("y", (rows,), y, tolerance=noise + rounding_error(np.abs(y) + noise, outputs["y"]))
