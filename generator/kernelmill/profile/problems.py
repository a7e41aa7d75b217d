"""From a command line and its files to the distinct problems of a sweep, and from a problem to its inputs."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError, Location, spell
from kernelmill.library.calls import Operator, PreparedCall
from kernelmill.profile.maker import Maker
from kernelmill.profile.options import Problem, Work
from kernelmill.profile.problem_files import read_problems, traced_problems
from kernelmill.profile.settings import FOREIGN_SETTINGS, SETTINGS, Settings, take_settings
from kernelmill.profile.words import MAX_PROBLEMS, OptionSet, Sweep, parse_value, parse_words
from kernelmill.space.model import Instance, OperatorSpace


class Problems:
    """An operator's problems, as its Python defines them."""

    def __init__(self, operator: Operator, target: Target) -> None:
        self.operator, self.target, self._module = operator, target, operator.module
        if missing := [name for name in ("OPTIONS", "inputs") if not hasattr(self._module, name)]:
            raise InputError(f"{operator.blueprint.python} needs {' and '.join(missing)} to make problems")
        self.options = OptionSet(operator.name, self._module.OPTIONS)
        if clash := [setting.name for setting in SETTINGS if self.options.get(setting.name)]:
            raise InputError(
                f"{operator.blueprint.python}: -{clash[0]} is the profiler's own option; rename it"
            )
        self._defaults = {option.name: option.default for option in self.options.options}
        self._fewest: dict[str, Problem] = {}

    def read(
        self, words: Sequence[str], files: Iterable[Path] = (), traces: Iterable[Path] = ()
    ) -> tuple[list[Problem], Settings]:
        """What `words` give replaces what a file gives."""
        foreign = (*FOREIGN_SETTINGS, *getattr(self._module, "FOREIGN_OPTIONS", ()))
        sweep = parse_words(OptionSet(self.operator.name, (*self.options.options, *SETTINGS)), words, foreign)
        settings = take_settings(sweep, self.target)
        sources = [(path, read_problems(path, self.options)) for path in files]
        sources += [(path, traced_problems(path, self.operator, self.options)) for path in traces]
        entries: list[tuple[Sweep, Location | None]] = [] if sources else [(sweep, None)]
        for path, source in sources:
            if not (found := [(entry | sweep, location) for entry, location in source]):
                raise InputError(f"has no problem of {self.operator.name}", Location(str(path)))
            entries += found
        if (count := sum(math.prod(map(len, entry.values())) for entry, _ in entries)) > MAX_PROBLEMS:
            raise InputError(f"the sweep has {count:,} problems; the most is {MAX_PROBLEMS:,}")
        problems = (
            self._settled(dict(zip(entry, values, strict=True)), location)
            for entry, location in entries
            for values in itertools.product(*entry.values())
        )
        return list({problem_text(problem): problem for problem in problems}.values()), settings

    def blank_call(self, problem: Problem) -> PreparedCall:
        """The call on arrays without contents: enough to ask the library about it."""
        try:
            make = Maker(self.operator.blueprint, self.target, "nf", 0, None)
            return self.operator.prepare(**self._module.inputs(problem, make))
        except (ValueError, MemoryError) as error:
            raise InputError(f"{self.operator.name} {self.brief(problem)}: {error}") from None

    def work(self, problem: Problem) -> Work | None:
        return Work(*self._module.work(problem)) if hasattr(self._module, "work") else None

    @cached_property
    def space(self) -> OperatorSpace:
        return self.operator.library.snapshot.operator_space(self.operator.name, self.target.name)

    @cached_property
    def instances(self) -> dict[str, Instance]:
        return {instance.name: instance for instance in self.space.instances}

    def brief(self, problem: Problem) -> str:
        """The shortest command line that gives the problem."""
        options = self.fewest_options(problem).items()
        return " ".join(f"-{name}={spell(value)}" for name, value in options) or "(the defaults)"

    def fewest_options(self, problem: Problem) -> Problem:
        if (text := problem_text(problem)) not in self._fewest:
            given = {name: value for name, value in problem.items() if value != self._defaults[name]}
            for name in list(given):
                fewer = {other: value for other, value in given.items() if other != name}
                with suppress(InputError):
                    given = fewer if self._settled(fewer, None) == problem else given
            self._fewest[text] = given
        return self._fewest[text]

    def from_texts(self, values: Mapping[str, Any]) -> Problem:
        """The problem with these options, each given as a user would type it."""
        options = {self.options.find(name): spell(value) for name, value in values.items()}
        return self._settled({o.name: parse_value(o, text, None) for o, text in options.items()}, None)

    def respelt(self, text: str) -> str:
        """A problem's text from before the operator gained options, as it is written today."""
        values = dict(word.partition("=")[::2] for word in text.split())
        with suppress(InputError):
            return problem_text(self.from_texts(values)) if values.keys() < self._defaults.keys() else text
        return text

    def _settled(self, given: dict[str, Any], location: Location | None) -> Problem:
        problem = self._defaults | given
        try:
            return dict(self._module.settle(problem)) if hasattr(self._module, "settle") else problem
        except ValueError as error:
            raise InputError(str(error), location) from None


def problem_text(problem: Problem) -> str:
    return " ".join(f"{name}={spell(value)}" for name, value in problem.items())
