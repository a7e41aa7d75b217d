"""Values from the whole range of a type, for property tests."""

import ml_dtypes
import numpy as np

SPECIALS = (np.nan, np.inf, -np.inf)


def exponents(dtype):
    """The lowest and highest powers of two that are normal numbers."""
    limits = ml_dtypes.finfo(dtype)
    return int(limits.minexp), int(limits.maxexp) - 1


def around(random, powers, shape, dtype, spread=3):
    """Normal numbers of either sign within 2^spread of 2^powers, if the type has them. A few are zero."""
    lowest, highest = exponents(dtype)
    powers = np.clip(powers + random.uniform(-spread, spread, shape), lowest, highest)
    return (np.exp2(powers) * random.choice([-1, 0, 1], shape, p=[0.45, 0.1, 0.45])).astype(dtype)


def assert_right(found, expected, tolerance):
    """Finite values are within the tolerance, and the others are the same infinity, or NaN too."""
    found, finite = np.asarray(found, np.float64), np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    wrong = finite & ~(np.abs(found - np.where(finite, expected, 0)) <= tolerance)
    assert not wrong.any(), f"at {np.argwhere(wrong)[0]}: {found[wrong][0]} for {expected[wrong][0]}"


def assert_rounded(found, exact, noise):
    """`found` is `exact` give or take `noise`, rounded to found's type, which may overflow."""
    with np.errstate(all="ignore"):
        low, high = ((exact + sign * noise).astype(found.dtype).astype(np.float64) for sign in (-1, 1))
    found, finite = found.astype(np.float64), np.isfinite(exact)
    np.testing.assert_array_equal(found[~finite], exact[~finite])
    wrong = finite & ~((low <= found) & (found <= high))
    assert not wrong.any(), f"at {np.argwhere(wrong)[0]}: {found[wrong][0]} for {exact[wrong][0]}"
