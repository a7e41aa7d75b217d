"""What dispatch sees of a problem. It needs no device."""

from collections.abc import Sequence
from pathlib import Path

from kernelmill.errors import InputError, KernelmillError, NoInstanceError
from kernelmill.library.calls import PreparedCall
from kernelmill.library.loader import Library
from kernelmill.profile.problems import Problems
from kernelmill.space.model import Call


def open_library(folder: Path, target: str | None) -> Library:
    """Without `target`: this machine's, or else the library's first."""
    if target is None:
        library = Library(folder)
        try:
            target = library.current_target().name
        except KernelmillError:
            target = next(iter(library.snapshot.targets))
    return Library(folder, target)


def open_problems(folder: Path, operator: str, target: str | None) -> Problems:
    library = open_library(folder, target)
    return Problems(library.operator(operator), library.current_target())


def described_calls(
    folder: Path, operator: str, words: Sequence[str], target: str | None
) -> list[tuple[str, PreparedCall, Call]]:
    """For each problem that `words` give: its options, its call and what dispatch sees of that."""
    problems = open_problems(folder, operator, target)
    calls = [(problems.brief(problem), problems.blank_call(problem)) for problem in problems.read(words)[0]]
    try:
        return [(options, call, call.describe()) for options, call in calls]
    except InputError as error:
        raise NoInstanceError(str(error)) from None
