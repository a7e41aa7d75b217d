"""How long LDS takes over a wave's addresses. Lanes conflict if, in one phase, they reach different words of
one bank.
"""

import numpy as np

from kernelmill.audit.wave import Lanes

Phases = list[list[int]]


def _runs(length: int) -> Phases:
    return [list(range(first, first + length)) for first in range(0, 64, length)]


def _quads(*phases: tuple[int, ...]) -> Phases:
    """Each phase by the first lanes of its groups of four. The wave's upper half repeats the lower."""
    return [[half + first + i for first in phase for i in range(4)] for half in (0, 32) for phase in phases]


# By the bytes of a lane.
WRITE_PHASES = {4: _runs(32), 8: _runs(16), 16: _runs(8)}
READ_PHASES = WRITE_PHASES | {16: _quads((0, 20), (4, 16), (8, 28), (12, 24))}
WIDE_READ_PHASES = {4: _runs(64), 8: _runs(32), 16: _quads((0, 12, 20, 24), (4, 8, 16, 28))}


def lds_cycles(addresses: Lanes, size: int, reads: bool, wide: bool) -> tuple[int, int]:
    """The cycles of one access, and the least it could take. `wide` is for the reads that see 64 banks."""
    size = 4 if size <= 4 else 8 if size == 8 else 16
    phases = (WIDE_READ_PHASES if wide else READ_PHASES if reads else WRITE_PHASES)[size]
    words = addresses.astype(np.int64)[:, None] // 4 + np.arange(size // 4)
    depths = (np.bincount(np.unique(words[phase]) % (64 if wide else 32)).max() for phase in phases)
    return int(sum(depths)), len(phases)
