"""What one library adds to and removes from another, and the calls that it no longer serves."""

from collections.abc import Mapping
from dataclasses import dataclass

from kernelmill.space.model import OperatorSpace
from kernelmill.space.serving.coverage import CallGroup, lost_calls


@dataclass(frozen=True)
class Difference:
    operator: str
    target: str
    added: list[str]
    removed: list[str]
    lost: list[CallGroup]


def differences(
    old: Mapping[tuple[str, str], OperatorSpace], new: Mapping[tuple[str, str], OperatorSpace]
) -> list[Difference]:
    found = []
    for key in {**new, **old}:
        before, after = (
            {i.name for i in side[key].instances} if key in side else set() for side in (old, new)
        )
        lost = lost_calls(old[key], new.get(key)) if before else []
        if before or after:
            found.append(Difference(*key, sorted(after - before), sorted(before - after), lost))
    return found
