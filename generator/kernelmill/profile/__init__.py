"""Verifies and times a built library. An operator's Python uses the names below."""

from kernelmill.profile.checks import Check, Sampler, rounding_error
from kernelmill.profile.maker import Maker
from kernelmill.profile.options import (
    ForeignOption,
    Option,
    Problem,
    Work,
    choice,
    flag,
    integer,
    lacking,
    number,
)

__all__ = [
    "Check",
    "ForeignOption",
    "Maker",
    "Option",
    "Problem",
    "Sampler",
    "Work",
    "choice",
    "flag",
    "integer",
    "lacking",
    "number",
    "rounding_error",
]
