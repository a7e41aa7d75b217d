"""An operator's kernels in PyTorch's dispatcher, and the way round it for plain eager calls."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad, profiler

from kernelmill.torch.derivatives import Derivative, KernelmillOp
from kernelmill.torch.in_use import in_use
from kernelmill.torch.replay import run_repeatable
from kernelmill.torch.shapes import result_of

NAMESPACE = "kernelmill"

Arguments = dict[str, Any]  # by name, without those that are None

_C = torch._C
_PLAIN = (Tensor, torch.nn.Parameter)


class Registration:
    def __init__(self, name: str, schema: str) -> None:
        self.name, self.schema = name, schema
        self.repeatable = False
        self.complete: Callable[[Arguments], None] | None = None
        self.library = library = torch.library.Library(NAMESPACE, "FRAGMENT")
        library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
        self.op = getattr(getattr(torch.ops, NAMESPACE), name).default
        parameters = self.op._schema.arguments
        self.defaults = {parameter.name: parameter.default_value for parameter in parameters}
        self._written = [each.name for each in parameters if each.alias_info and each.alias_info.is_write]
        self.derivative = Derivative(self.op.name(), self.defaults)
        library.impl(name, _untraced(self._backend_kernel), "CompositeExplicitAutograd")
        library.impl(name, _untraced(self._autograd_kernel), "Autograd", with_keyset=True)
        torch.library.register_fake(self.op, self._fake_kernel, lib=library)
        torch.library.register_vmap(self.op, self._vmap_kernel, lib=library)

    def eager(self, arguments: Arguments, keyset: Any = None) -> Any:
        """Skips the dispatcher, which costs more than the call, unless something there would act on it.

        With a `keyset`, the call has come through the dispatcher as far as autograd.
        """
        if self.complete:
            self.complete(arguments)
        names, tensors, needs_gradient = [], [], False
        for name, value in arguments.items():
            if isinstance(value, Tensor):
                if type(value) not in _PLAIN or not _C._has_storage(value) or value.is_neg():
                    return self._dispatch(arguments, keyset)
                names.append(name)
                tensors.append(value)
                needs_gradient = needs_gradient or value.requires_grad
        if not tensors or tensors[0].is_meta or _is_watched():
            return self._dispatch(arguments, keyset)
        if needs_gradient and _C.is_grad_enabled():
            return KernelmillOp.apply((self.derivative, self._run, arguments, names), *tensors)
        return self._run(arguments)

    def _run(self, arguments: Arguments) -> Any:
        if self._written:
            torch.autograd.graph.increment_version([arguments[name] for name in self._written])
        if self.repeatable:
            return run_repeatable(self.name, arguments)
        return in_use.operator(self.name)(**arguments)

    def _named(self, given: Sequence[Any]) -> Arguments:
        """The dispatcher leaves out the last arguments where they have their defaults."""
        values = self.defaults | dict(zip(self.defaults, given, strict=False))
        return {name: value for name, value in values.items() if value is not None}

    def _completed(self, given: Sequence[Any]) -> Arguments:
        arguments = self._named(given)
        if self.complete:
            self.complete(arguments)
        return arguments

    def _backend_kernel(self, *given: Any) -> Any:
        return _without_none(self._run(self._completed(given)), given[0])

    def _fake_kernel(self, *given: Any) -> Any:
        return _without_none(result_of(in_use.operator(self.name), self._completed(given)), given[0])

    def _autograd_kernel(self, keyset: Any, *given: Any) -> Any:
        return _without_none(self.eager(self._named(given), keyset), given[0])

    def _dispatch(self, arguments: Arguments, keyset: Any) -> Any:
        if keyset is None:
            return self.op(**arguments)
        names = [name for name, value in arguments.items() if isinstance(value, Tensor)]
        tensors = [arguments[name] for name in names]
        below = partial(self._below_autograd, keyset)
        if not (_C.is_grad_enabled() and _C._any_requires_grad(*tensors)) and forward_ad._current_level < 0:
            return below(arguments)
        if _C._are_functorch_transforms_active():
            below = partial(_for_outer_transforms, below, _C.is_grad_enabled())
        with enable_single_level_autograd_function():
            return KernelmillOp.apply((self.derivative, below, arguments, names), *tensors)

    def _below_autograd(self, keyset: Any, arguments: Arguments) -> Any:
        with _C._AutoDispatchBelowAutograd():
            return self.op.redispatch(keyset & _C._after_autograd_keyset, *map(arguments.get, self.defaults))

    def _vmap_kernel(self, info: Any, dimensions: Sequence[Any], *given: Any) -> tuple[Any, Any]:
        """One call for each sample, which is right for every operator, and for dropout's seeds."""
        batched = [
            (value, dim if isinstance(dim, int) else None)
            for value, dim in zip(given, dimensions, strict=True)
        ]
        samples = [
            self.op(*(value if dim is None else value.select(dim, index) for value, dim in batched))
            for index in range(info.batch_size)
        ]
        if isinstance(samples[0], Tensor):
            return torch.stack(samples), 0
        return tuple(map(torch.stack, zip(*samples, strict=True))), (0,) * len(samples[0])


def _untraced(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo must not trace into a kernel. Importing it takes seconds, so a program without it is spared."""
    hidden = torch._disable_dynamo(partial(kernel))

    def call(*given: Any) -> Any:
        return hidden(*given) if "torch._dynamo" in sys.modules else kernel(*given)

    return call


def _is_watched() -> bool:
    """Whether a mode, a transform, a tracer or the profiler expects to see the op."""
    return bool(
        _C._len_torch_dispatch_stack()
        or _C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or _C._is_tracing()
        or profiler._is_profiler_enabled
    )


def _for_outer_transforms(run: Callable[[Arguments], Any], with_gradients: bool, arguments: Arguments) -> Any:
    """A function's forward runs with both modes of autograd off, which hides it from outer transforms."""
    with torch.set_grad_enabled(with_gradients), forward_ad._set_fwd_grad_enabled(True):
        return run(arguments)


def _without_none(result: Any, like: Tensor) -> Any:
    """An op cannot leave a result out."""
    if isinstance(result, tuple):
        return tuple(like.new_empty(0) if each is None else each for each in result)
    return result
