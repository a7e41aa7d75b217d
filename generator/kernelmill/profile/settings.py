"""How problems are run, as opposed to what they are. These options exist for every operator."""

from dataclasses import dataclass

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError
from kernelmill.profile.options import ForeignOption, Option, choice, flag, integer, lacking
from kernelmill.profile.words import Sweep

_INITS = choice(
    "nf",
    "uf",
    "ni",
    "ui",
    "tf",
    synonyms={"0": "ui", "1": "uf", "2": "tf", "3": "uf", "uf:q": "uf", "ufq": "uf"},
)

EVERY_ELEMENT = 3  # as the value of -v; CK's 1 and 2 both verify


def _verification(text: str) -> int:
    return EVERY_ELEMENT if text.lower() == "all" else integer(0, EVERY_ELEMENT)(text)


SETTINGS = (
    Option(
        "v",
        _verification,
        1,
        "0: do not verify; 1 or 2: verify; all: compare every element of a large problem too",
        ("verify",),
    ),
    Option("kname", flag, 0, "1: print each run's instances"),
    Option(
        "init",
        _INITS,
        "nf",
        "inputs: normal floats (nf), uniform in ±1 (uf, 1), small integers (ni; ui, 0) or sines (tf, 2)",
    ),
    Option("seed", integer(0, 2**64 - 1), 11939, "of the inputs and the sampled rows"),
    Option("warmup", integer(0, 10**6), 5, "runs before the timed ones; 0 on an emulator"),
    Option("repeat", integer(0, 10**6), 20, "timed runs; 3 on an emulator"),
    Option(
        "cutoff",
        integer(0, 10**6),
        0,
        "no more repeats for what is this many percent behind the fastest after two; 0: repeat all",
    ),
)
FOREIGN_SETTINGS = (
    lacking("timer", "timing by the host's clock", "gpu"),
    lacking("json", "JSON output (--csv writes the rows)"),
    ForeignOption("jsonfile", "matters only with -json=1"),
)
_EMULATOR_DEFAULTS = {"warmup": 0, "repeat": 3}


@dataclass(frozen=True)
class Settings:
    v: int
    kname: int
    init: str
    seed: int
    warmup: int
    repeat: int
    cutoff: int

    @property
    def timing(self) -> str:
        """The settings that a time depends on."""
        return f"warmup={self.warmup} repeat={self.repeat} cutoff={self.cutoff}" if self.repeat else ""


def take_settings(sweep: Sweep, target: Target) -> Settings:
    """Removes them from `sweep`."""
    defaults = {option.name: option.default for option in SETTINGS}
    values = {}
    for name, default in (defaults | _EMULATOR_DEFAULTS if target.emulated else defaults).items():
        values[name], *more = sweep.pop(name, [default])
        if more:
            raise InputError(f"--{name} takes one value: only a problem's options sweep")
    return Settings(**values)
