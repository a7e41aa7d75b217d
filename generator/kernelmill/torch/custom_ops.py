"""What an operator's `torch_ops.py` uses: a custom op from a schema, and its gradient from a function."""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from kernelmill.errors import KernelmillError
from kernelmill.library.calls import Operator
from kernelmill.library.loader import Library
from kernelmill.torch.shapes import result_of

NAMESPACE = "kernelmill"

libraries: dict[str, Library] = {}  # the one in use for each operator

Gradients = Callable[..., Mapping[str, Tensor | None]]


def define(name: str, schema: str) -> Any:
    """Registers `torch.ops.kernelmill.<name>` and returns it.

    The schema's arguments go to the operator's `bind` by name, except those that are None. A result that is
    None becomes an empty tensor, because a custom op cannot leave one out.
    """
    parameters = torch._C.parse_schema(name + schema).arguments
    names = [parameter.name for parameter in parameters]
    defaults = [parameter.default_value for parameter in parameters]

    def through(call: Callable[[Operator, dict[str, Any]], Any]) -> Callable[..., Any]:
        def run(*given: Any) -> Any:
            values = zip(names, (*given, *defaults[len(given) :]), strict=True)
            result = call(_operator(name), {key: value for key, value in values if value is not None})
            if isinstance(result, tuple):
                return tuple(given[0].new_empty(0) if each is None else each for each in result)
            return result

        return run

    launch = through(lambda operator, arguments: operator(**arguments))
    op = torch.library.custom_op(f"{NAMESPACE}::{name}", launch, mutates_args=(), schema=schema)
    op.register_fake(through(result_of))
    return getattr(getattr(torch.ops, NAMESPACE), name).default


def differentiate(
    op: Any, gradients: Gradients, keep: Sequence[str] = (), constant: Sequence[str] = ()
) -> None:
    """Gives `op` autograd.

    `gradients(call, *output_gradients)` returns gradients by argument name. `call` has each argument as an
    attribute, `call.results` holds the results named in `keep`, and `call.wanted` names the arguments that
    need a gradient. The results named in `constant` have no gradient.
    """
    names = [argument.name for argument in op._schema.arguments]
    result_names = [result.name for result in op._schema.returns]

    def remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        results = dict(zip(result_names, output if isinstance(output, tuple) else [output], strict=True))
        ctx.mark_non_differentiable(*(results[name] for name in constant))
        arguments = dict(zip(names, inputs, strict=True))
        ctx.tensor_names = [name for name in names if isinstance(arguments[name], Tensor)]
        ctx.save_for_backward(*map(results.get, keep), *map(arguments.pop, ctx.tensor_names))
        ctx.others = arguments

    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        saved, given = ctx.saved_tensors, names[: len(ctx.needs_input_grad)]
        wanted = [name for name, needed in zip(given, ctx.needs_input_grad, strict=True) if needed]
        call = SimpleNamespace(**ctx.others, **dict(zip(ctx.tensor_names, saved[len(keep) :], strict=True)))
        call.results, call.wanted = saved[: len(keep)], wanted
        found = gradients(call, *output_gradients)
        if missing := [name for name in wanted if name not in found]:
            raise KernelmillError(f"{op.name()} has no gradient for {', '.join(missing)}: detach it")
        return tuple(found[name] if name in wanted else None for name in given)

    torch.library.register_autograd(op, backward, setup_context=remember)


def dense_rows(tensor: Tensor) -> Tensor:
    """Autograd hands on broadcast gradients, as that of a sum, which only the slowest instances can read."""
    return tensor if tensor.stride(-1) == 1 else tensor.contiguous()


def _operator(name: str) -> Operator:
    if name not in libraries:
        raise KernelmillError(
            f"no library in use holds {name}: build one that does, and call kernelmill.torch.use(its folder)"
        )
    return libraries[name].operator(name)
