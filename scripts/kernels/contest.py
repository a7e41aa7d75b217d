"""One call of kernelmill against its peers, checked and then timed."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

import torch

from kernelmill.library.calls import PreparedCall

WARMUP = 3
# What is measured in bytes is short, so it needs more repeats against the clock's jitter.
REPEATS = {"TFLOP/s": 15, "GB/s": 101}
# Long enough for the host to queue the timed work behind it, so that no launch overhead is timed.
LEAD_CYCLES = 400_000


@dataclass(frozen=True)
class Contest:
    shape: str
    work: float  # FLOPs or bytes
    unit: str
    call: PreparedCall
    peers: Mapping[str, Callable[[], object]]
    # The relative error of the call's results against a peer's, and the most that is accepted.
    error: Callable[[], float]
    tolerance: float = 0.01
    peer_work: Mapping[str, float] = field(default_factory=dict)  # where it differs

    def rate(self, label: str, milliseconds: float) -> float:
        return self.peer_work.get(label, self.work) / milliseconds / (1e9 if self.unit == "TFLOP/s" else 1e6)


def random(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16)


def relative_error(result: torch.Tensor, expected: torch.Tensor) -> float:
    error = (result.float() - expected.float()).norm() / expected.float().norm()
    return float(error.nan_to_num(nan=torch.inf))


@cache
def _cache_filler() -> torch.Tensor:
    return torch.zeros(256 << 20, device="cuda", dtype=torch.uint8)


def median_times(contenders: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Milliseconds with a cold cache. The contenders take turns, so that all meet the same clocks."""
    events: dict[str, list[tuple[torch.cuda.Event, torch.cuda.Event]]] = {name: [] for name in contenders}
    for _ in range(WARMUP + repeats):
        for name, run in contenders.items():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            _cache_filler().zero_()
            torch.cuda._sleep(LEAD_CYCLES)
            start.record()
            run()
            end.record()
            events[name].append((start, end))
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(end) for start, end in pairs[WARMUP:])
        for name, pairs in events.items()
    }
