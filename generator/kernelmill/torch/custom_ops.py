"""What an operator's `torch_ops.py` uses: a custom op from a schema, and its gradient from a function."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from kernelmill.torch.derivatives import Derivative, Gradients
from kernelmill.torch.registration import Arguments, Registration

_registrations: dict[str, Registration] = {}


def define(
    name: str, schema: str, repeatable: bool = False, complete: Callable[[Arguments], None] | None = None
) -> Any:
    """Registers `torch.ops.kernelmill.<name>` and returns it.

    The schema's arguments go to the operator's `bind` by name, except those that are None. A result that is
    None becomes an empty tensor. `repeatable` promises that `bind` only checks and allocates, so that it need
    run only once for each layout. `complete` may add to the arguments before autograd records them.
    """
    known = _registrations.get(name)
    if known is None or known.schema != schema:
        if known:
            known.library._destroy()
        known = _registrations[name] = Registration(name, schema)
    known.repeatable, known.complete = repeatable, complete
    known.derivative = Derivative(known.op.name(), known.defaults)
    return known.op


def differentiate(
    op: Any, gradients: Gradients, keep: Sequence[str] = (), constant: Sequence[str] = (), zeros: bool = True
) -> None:
    """Gives `op` autograd.

    `gradients(call, *output_gradients)` returns gradients by argument name. `call` has each argument as an
    attribute, `call.results` holds the results named in `keep`, and `call.wanted` names the arguments that
    need a gradient. The results named in `constant` have no gradient. That of an unused result is all zeros,
    or None without `zeros`.
    """
    registration, place = _registrations[op._opname], [result.name for result in op._schema.returns].index
    places = (tuple(map(place, names)) for names in (keep, constant))
    registration.derivative = Derivative(
        op.name(), registration.defaults, gradients, next(places), next(places), zeros
    )


def eager(op: Any) -> Callable[[Arguments], Any]:
    """`op` as a function of a dict of its arguments, at a fraction of its host time.

    Leave out the arguments that are None. A result that is None may stay so.
    """
    direct, is_compiling = _registrations[op._opname].eager, torch.compiler.is_compiling

    def call(arguments: Arguments) -> Any:
        return op(**arguments) if is_compiling() else direct(arguments)

    return call


def may_differentiate(*tensors: Tensor) -> bool:
    """Under `vmap`, a tensor does not show that it needs a gradient."""
    if not torch.is_grad_enabled():
        return False
    for tensor in tensors:
        if tensor.requires_grad:
            return True
    return bool(torch._C._are_functorch_transforms_active())


def dense_rows(tensor: Tensor) -> Tensor:
    """Autograd hands on broadcast gradients, as that of a sum, which only the slowest instances can read."""
    return tensor if tensor.stride()[-1] == 1 else tensor.contiguous()
