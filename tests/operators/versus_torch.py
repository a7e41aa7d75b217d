"""Runs attention on plain torch tensors: beside PyTorch's own, and on tensors too large to copy back."""

import importlib

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np

from kernelmill.profile import Sampler
from kernelmill.profile.checks import compare, worst
from operators.buffers import Buffers


def to_torch(array, device):
    import torch

    return torch.from_numpy(array.astype(np.float32, order="C")).to(device, getattr(torch, array.dtype.name))


def to_numpy(tensor):
    return tensor.detach().float().cpu().numpy().astype(str(tensor.dtype).removeprefix("torch."))


def errors_beside_torch(bench, forward, backward):
    """(our largest error, PyTorch's) against float64, for each result of each pipeline, from end to end."""
    library = bench.library
    inputs = backward.make(Buffers(library.current_target(), backward.seed), library.fmha_bwd.module)
    exact, visible = _float64(library.fmha_bwd.module, inputs)
    q, k, v, do = (to_torch(inputs[name], bench.device) for name in ("q", "k", "v", "do"))

    def error(name, tensor):
        return np.abs(to_numpy(tensor).astype(np.float64) - exact[name]).max()

    finite = (tensor.nan_to_num(0, 0, 0) for tensor in (k, v))  # PyTorch multiplies the keys that no row sees
    theirs = {name: error(name, tensor) for name, tensor in _torch_results(q, *finite, do, visible).items()}
    errors = {}
    for instances in bench.variants[forward.key]:
        o, lse = library.fmha_fwd(q, k, v, mask=inputs["mask"], instances=instances)
        errors["o", instances[0]] = error("o", o), theirs["o"]
    for instances in bench.variants[backward.key]:
        gradients = library.fmha_bwd(do, q, k, v, o, lse, mask=inputs["mask"], instances=instances)
        for name, gradient in zip(("dq", "dk", "dv"), gradients, strict=False):
            errors[name, instances[1]] = error(name, gradient), theirs[name]
    return errors


def _float64(module, inputs):
    """For one sequence with one key head."""
    reference, sequences = (
        importlib.import_module(f"{module.__package__}.{n}") for n in ("reference", "sequences")
    )
    call, results = sequences.Sequences(inputs), {"o": [], "dq": [], "dk": [], "dv": []}
    for h in range(call.heads_q):
        head = call.head(0, h)
        o, lse = reference.forward(head, head.rows)
        backward = reference.Backward(head, call.query_rows("do", 0, h), o.value, lse)
        parts = o, backward.dq(head.rows), backward.dk(head.keys), backward.dv(head.keys)
        for each, part in zip(results.values(), parts, strict=True):
            each.append(part.value)
    exact = {
        name: np.sum(each, axis=0) if name in ("dk", "dv") else np.stack(each)
        for name, each in results.items()
    }
    return exact, np.isfinite(head.scores(head.rows, head.keys))


def _torch_results(q, k, v, do, visible):
    """From its fused kernels: the one written in plain tensor operations computes in float32."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    q, k, v = (tensor.clone().requires_grad_() for tensor in (q, k, v))
    causal = visible.shape[0] == visible.shape[1] and np.array_equal(
        visible, np.tri(*visible.shape, dtype=bool)
    )
    mask = None if causal or visible.all() else torch.from_numpy(visible).to(q.device)
    keys, values = (tensor.repeat_interleave(q.shape[1], dim=1) for tensor in (k, v))
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
        o = torch.nn.functional.scaled_dot_product_attention(
            q, keys, values, attn_mask=mask, is_causal=causal
        )
    return dict(zip(("o", "dq", "dk", "dv"), (o, *torch.autograd.grad(o, (q, k, v), do)), strict=True))


def verify_corner(bench, case, **tensors):
    """Checks the first and the last batch entry, for each pipeline."""
    import torch

    operator = bench.library.operator(case.operator)
    call = operator.prepare(**tensors)
    written = [argument.name for argument in operator.blueprint.arguments if argument.kind == "output"]
    outputs = {name: call.arguments[name].array for name in written if call.arguments.get(name)}

    def corners(named):
        return {name: to_numpy(torch.stack([tensor[0], tensor[-1]])) for name, tensor in named.items()}

    types = {name: array.dtype for name, array in corners(outputs).items()}
    checks = list(operator.module.checks(corners(tensors), types, Sampler(everything=True)))
    for instances in bench.variants[case.key]:
        for output in outputs.values():
            output.fill_(float("nan"))
        call.run(instances)
        found = corners(outputs)
        deviation = worst(compare(check, found[check.output][check.index]) for check in checks)
        assert deviation.ratio <= 1, f"{instances}: {deviation.where}"
