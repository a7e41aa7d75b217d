"""The library configs of what is built on demand."""

import json
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from kernelmill import paths


@cache
def shipped_operators() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in paths.BLUEPRINTS.glob("*.yaml")))


def host_config(targets: Sequence[str]) -> str:
    """Every operator's host code and no instance: enough to check a call, and to say what it needs."""
    operators: dict[str, Any] = {name: {"instances": []} for name in shipped_operators()}
    return _yaml(targets=list(targets), operators=operators)


def traced_config(targets: Iterable[str], operators: Collection[str], trace: str) -> str:
    """What `full` would run for the traced calls, at any size."""
    left_out = {name: False for name in shipped_operators() if name not in operators}
    keys = {"targets": sorted(targets), "traces": trace, "traced_sizes": "all"}
    return _yaml(extends="full", **keys, **({"operators": left_out} if left_out else {}))


def _yaml(**keys: Any) -> str:
    """JSON values are YAML too, and need no YAML library in the calling process."""
    return "".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in {"version": 1, **keys}.items()
    )
