"""An op in autograd. A derivative that it does not have is an error, never zero."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from torch import Tensor
from torch.autograd.function import _SingleLevelFunction

from kernelmill.errors import KernelmillError

Gradients = Callable[..., Mapping[str, Tensor | None]]


class MissingDerivativeError(KernelmillError, NotImplementedError):
    """It is a RuntimeError too, as PyTorch's own is."""


@dataclass(frozen=True)
class Derivative:
    """What `differentiate` was given, with results by their places."""

    op: str
    defaults: Mapping[str, Any]
    gradients: Gradients | None = None
    keep: Sequence[int] = ()
    constant: Sequence[int] = ()
    zeros: bool = True


class KernelmillOp(_SingleLevelFunction):  # type: ignore[misc]
    """Applied to (derivative, run, arguments, names of the tensors among them), and then those tensors.

    Unlike `torch.autograd.Function`, this base acts on one level of `torch.func`, as a built-in op does, so
    it can be used inside the dispatcher.
    """

    @staticmethod
    def forward(ctx: Any, call: tuple[Derivative, Any, dict[str, Any], list[str]], *tensors: Tensor) -> Any:
        derivative, run, arguments, names = call
        output = run(arguments)
        results = output if type(output) is tuple else (output,)
        if derivative.constant:
            ctx.mark_non_differentiable(*[results[place] for place in derivative.constant])
        if derivative.gradients:
            ctx.save_for_backward(*[results[place] for place in derivative.keep], *tensors)
        ctx.set_materialize_grads(derivative.zeros)
        scalars = arguments.copy()  # tensors are kept only as saved ones, which hooks may move or drop
        for name in names:
            del scalars[name]
        ctx.call = derivative, scalars, names
        return output

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        derivative, scalars, names = ctx.call
        if derivative.gradients is None:
            raise MissingDerivativeError(
                f"{derivative.op} has no derivative; if it computes a gradient, there is no second derivative"
            )
        saved, kept = ctx.saved_tensors, len(derivative.keep)
        wanted = [name for name, needed in zip(names, ctx.needs_input_grad[1:], strict=True) if needed]
        arguments = {**derivative.defaults, **scalars, **dict(zip(names, saved[kept:], strict=True))}
        call = SimpleNamespace(**arguments, results=saved[:kept], wanted=wanted)
        found = derivative.gradients(call, *output_gradients)
        if missing := [name for name in wanted if name not in found]:
            raise MissingDerivativeError(
                f"{derivative.op} has no gradient for {', '.join(missing)}: detach it"
            )
        return None, *[found[name] if name in wanted else None for name in names]

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Any:
        raise MissingDerivativeError(f"{ctx.call[0].op} has no forward-mode derivative")
