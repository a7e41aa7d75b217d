"""Masks, spelled as CK spells them."""

import re
from functools import lru_cache
from typing import NamedTuple

UNBOUNDED = -1
_CORNERS = {"t": "top_left", "1": "top_left", "b": "bottom_right", "2": "bottom_right"}


class Window(NamedTuple):
    """The keys that a row sees: `left` before the diagonal from `corner`, and `right` after it."""

    corner: str
    left: int = UNBOUNDED
    right: int = UNBOUNDED


@lru_cache(maxsize=256)
def parse_mask(text: str) -> Window:
    window = _window(text)
    if window is None or not UNBOUNDED <= min(window.left, window.right) <= max(window[1:]) < 2**62:
        raise ValueError(
            f"{text!r} is no mask. Use 0, t, b, t:LEFT,RIGHT, b:LEFT,RIGHT (-1 for no bound), "
            "xt:WIDTH, xb:WIDTH or g:Y,X"
        )
    return window


def _window(text: str) -> Window | None:
    if text == "0":
        return Window("none")
    if text in _CORNERS:
        return Window(_CORNERS[text], right=0)
    if match := re.fullmatch(r"([tb]):(-?\d+),(-?\d+)", text):
        return Window(_CORNERS[match[1]], int(match[2]), int(match[3]))
    if match := re.fullmatch(r"x([tb]):(-?\d+)", text):
        corner, width = _CORNERS[match[1]], int(match[2])
        return Window(corner, width // 2, width - 1 - width // 2) if width > 0 else Window(corner, right=0)
    if match := re.fullmatch(r"g:(\d+),(\d+)", text):
        return Window("top_left", int(match[1]) - 1, int(match[2]) - 1)
    return None
