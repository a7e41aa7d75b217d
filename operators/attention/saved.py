"""The forward's o and lse, as inputs for verifying the backward."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kernelmill.profile import Sampler

from . import reference
from .checks import sampled_heads
from .problems import visible_keys
from .sequences import Formula, Sequences

_BLOCK_ROWS = 256
# Past this standard deviation a few scores make up a row's sum, and an estimate of it could overflow fp16.
_WIDEST_SCORES = 2.5


def fill_saved(inputs: Mapping[str, Any], sample: Sampler, formula: Formula | None = None) -> None:
    """Writes `inputs["o"]` and `inputs["lse"]`.

    The backward is a function of whatever o and lse it is given, and so is its reference. A large problem
    therefore keeps the o that it has and gets an estimate of lse, which costs nothing like a forward pass.
    """
    sequences = Sequences(inputs, formula)
    unusual = formula or inputs.get("chunk") or inputs.get("cache_leftpad") is not None
    if sample.everything or unusual or not _estimate_lse(sequences):
        for sequence, key_head in sampled_heads(sequences, sample):
            for head in range(key_head * sequences.group, (key_head + 1) * sequences.group):
                _run_forward(sequences, sequence, head)


def _run_forward(sequences: Sequences, sequence: int, h: int) -> None:
    head, place = sequences.head(sequence, h), sequences.place(sequence)
    for start in range(0, len(head.q), _BLOCK_ROWS):
        rows = head.rows[start : start + _BLOCK_ROWS]
        o, lse = reference.forward(head, rows)
        index = (place.entry, h, place.queries.start + rows)
        sequences.inputs["o"][index], sequences.inputs["lse"][index] = o.value, lse


def _estimate_lse(sequences: Sequences) -> bool:
    """Takes the scores as independent and normal. Returns whether they are narrow enough for that."""
    inputs = sequences.inputs
    q, k = (np.asarray(inputs[name][:1, 0, :_BLOCK_ROWS], dtype=np.float64) for name in ("q", "k"))
    k = np.where(np.isfinite(k), k, 1)  # a key that no row sees may hold anything
    scores = (inputs.get("scale") or q.shape[2] ** -0.5) * q @ k.swapaxes(1, 2)
    variance = (float(np.mean(scores**2)) if scores.size else 0) + (inputs.get("bias") is not None)
    for sequence in range(sequences.count):
        entry, queries, keys, _ = sequences.place(sequence)
        seen = visible_keys(inputs["mask"], queries.stop - queries.start, keys.stop - keys.start)
        with np.errstate(divide="ignore"):
            estimate = np.log(seen) + variance / 2
        # A true lse is above each of its scores, and kernels rely on weights of about 1 at most.
        inputs["lse"][entry, :, queries] = np.where(
            seen > 0, np.maximum(estimate, 5 * variance**0.5), estimate
        )
    if inputs.get("sinks") is not None:
        inputs["lse"][...] = np.logaddexp(inputs["lse"], inputs["sinks"][:, None])
    return variance <= _WIDEST_SCORES**2
