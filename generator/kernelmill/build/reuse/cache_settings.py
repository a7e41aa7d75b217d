"""Where the cache is, and how large it may grow. Quick to import, for programs that build nothing."""

import os
import re
from pathlib import Path

from kernelmill.errors import InputError, Location

FORMAT = "v1"
DEFAULT_SIZE = "5G"


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("KERNELMILL_CACHE") or f"{base}/kernelmill").expanduser().absolute() / FORMAT


def cache_cap() -> int:
    text = os.environ.get("KERNELMILL_CACHE_SIZE") or DEFAULT_SIZE
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?", text.strip().upper())):
        raise InputError(f"'{text}' is not a size such as 500M or 20G", Location("KERNELMILL_CACHE_SIZE"))
    return int(float(size[1]) * (1 << 10 * " KMGT".index(size[2] or " ")))
