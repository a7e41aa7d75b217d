"""`kernelmill.load`: the calls as a user writes them, with the library's own dispatch."""

import ctypes
import inspect
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import kernelmill
from operators.attention.calls import Attention
from operators.harness import AMD, GPU, Trial
from operators.norm.cases import Norm
from operators.versus_torch import errors_beside_torch, to_torch, verify_corner

CALL = Attention((70,), (139,), heads=(2, 1), mask="b")
CASES = [CALL.case("fwd", "user"), CALL.case("bwd", "user"), Norm(3, 1000).case("user")]
pytestmark = pytest.mark.parametrize("cases", [CASES], ids=[""])
emulated = pytest.mark.parametrize("target", [AMD])


def normal(*shape, dtype=np.float16):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(dtype)


Q, K, V = normal(1, 70, 2, 64).swapaxes(1, 2), normal(1, 1, 139, 64), normal(1, 1, 139, 64)[..., ::-1].copy()


@pytest.fixture
def lib(bench, cases):
    return kernelmill.load(bench.library.folder)


@emulated
def test_results_are_allocated_in_the_order_of_their_inputs(lib):
    o, lse = lib.fmha_fwd(Q, K, V, None, "b")
    dq, dk, dv, dbias = lib.fmha_bwd(o, Q, K, V, o, lse, mask="b")
    assert (o.dtype, o.strides[1:], lse.dtype, lse.shape) == (Q.dtype, Q.strides[1:], np.float32, (1, 2, 70))
    assert (dq.strides[1:], dk.shape, dv.shape, dbias) == (Q.strides[1:], K.shape, V.shape, None)
    qy, yscale, x = lib.add_rmsnorm2d_rdquant(normal(3, 1000), normal(3, 1000), normal(1000))
    assert (qy.dtype, np.abs(qy).max(axis=1).tolist(), yscale.shape, x) == (np.int8, [127] * 3, (3,), None)


@emulated
def test_outputs_can_be_given_lse_skipped_and_a_prepared_call_run_again(lib):
    expected, out, v = lib.fmha_fwd(Q, K, V, mask="b")[0], np.zeros(Q.shape, Q.dtype), np.zeros_like(V)
    call = lib.fmha_fwd.prepare(Q, K, v, mask="b", out=out, lse=False)
    assert not call.run()[0].any()
    v[...] = V
    o, lse = call.run()
    assert (o is out, lse) == (True, None)
    assert np.allclose(out, expected, atol=2e-3)
    assert len(call.time(warmup=0, repeats=2)) == 2


@emulated
@pytest.mark.parametrize("flag", [int, np.bool_])
def test_an_optional_output_is_asked_for_by_any_kind_of_flag(lib, flag):
    o, lse = lib.fmha_fwd(Q, K, V, mask="b", lse=flag(True))
    assert lse.shape == (1, 2, 70)
    assert lib.fmha_fwd(Q, K, V, mask="b", lse=flag(False))[1] is None
    assert lib.fmha_bwd(o, Q, K, V, o, lse, mask="b", dbias=flag(False))[3] is None
    asked = lib.fmha_bwd.prepare(o, Q, K, V, o, lse, bias=normal(70, 139), dbias=flag(True))
    assert asked.result[3].shape == (1, 2, 70, 139)


@emulated
def test_an_operator_shows_its_own_signature(lib):
    with pytest.raises(TypeError, match=r"fmha_fwd\(\) got an unexpected keyword argument 'causal'"):
        lib.fmha_fwd(Q, K, V, causal=True)
    assert list(inspect.signature(lib.fmha_fwd).parameters)[:5] == ["q", "k", "v", "scale", "mask"]
    assert inspect.signature(lib.add_rmsnorm2d_rdquant).parameters["eps"].default == 1e-5


@emulated
def test_selecting_runs_nothing_and_an_instance_can_be_forced(lib, bench):
    out = np.zeros(Q.shape, Q.dtype)
    (name,) = lib.fmha_fwd.select(Q, K, V, mask="b", out=out)
    assert not out.any()
    assert [name] == bench.variants[CASES[0].key][0]
    assert name in lib.fmha_fwd.prepare(Q, K, V).candidates()
    assert lib.fmha_fwd.select(Q, K, V, instances=[name]) == [name]
    with pytest.raises(kernelmill.NoInstanceError, match=name):
        lib.fmha_fwd(Q, K, V, bias=normal(70, 139), instances=name)
    with pytest.raises((ValueError, kernelmill.NoInstanceError), match="no_such"):
        lib.fmha_fwd(Q, K, V, instances=["no_such"])


@emulated
def test_a_miss_is_explained(lib):
    wide = normal(1, 1, 70, 255, dtype=ml_dtypes.bfloat16)
    options = {"alibi_slopes": np.ones(1, np.float32), "randval": np.empty((1, 1, 70, 70), np.uint8)}
    with pytest.raises(
        kernelmill.NoInstanceError, match=r"(?s)no instance on emu-gfx942.*nearest.*library.yaml"
    ):
        lib.fmha_fwd(wide, wide, wide.swapaxes(2, 3).copy().swapaxes(2, 3), **options)


def int32(*values):
    return np.array(values, np.int32)


WRONG = {
    "k has shape": {"k": K[..., :32]},
    "v has shape": {"v": V[:, :, :100]},
    "q has shape": {"q": Q[0]},
    "q is float32": {"q": Q.astype(np.float32)},
    "k is float64": {"k": K.astype(np.float64)},
    "v is >f2": {"v": V.astype(">f2")},
    "v must be a NumPy array": {"v": V.tolist()},
    "no multiple of heads_k": {"q": normal(1, 3, 70, 64), "k": normal(1, 2, 9, 64), "v": normal(1, 2, 9, 64)},
    "hdim_v is 257": {"v": normal(1, 1, 139, 257)},
    "is no mask": {"mask": "causal"},
    "does not broadcast": {"bias": normal(3, 70, 139)},
    "bias must be float16": {"bias": normal(70, 139, dtype=np.float64)},
    "not both": {"bias": normal(70, 139), "alibi_slopes": normal(2, dtype=np.float32)},
    "dropout is 1": {"dropout": 1.0},
    "dropout needs a seed": {"dropout": 0.5},
    "seed must fit": {"seed": -1},
    "seed must be": {"seed": 1.5},
    "scale must fit": {"scale": "large"},
    "scale is inf": {"scale": np.inf},
    "num_splits must fit": {"num_splits": 2**63},
    "needs both seqstart": {"seqstart_q": int32(0, 70)},
    "seqstart_k must be int32": {"seqstart_q": int32(0, 70), "seqstart_k": np.array([0, 139])},
    "seqstart_k has shape": {"seqstart_q": int32(0, 70), "seqstart_k": int32(0, 9, 139)},
    "seqstart_q must be contiguous": {"seqstart_q": int32(0, 0, 70)[::2], "seqstart_k": int32(0, 139)},
    "seqlen_k has shape": {"seqlen_k": int32(1, 2)},
    "rise from 0 to at most 139": {"seqstart_q": int32(0, 70), "seqstart_k": int32(0, 10**9)},
    "is 20, but prefix sums": {"seqstart_q": int32(0, 50, 20), "seqstart_k": int32(0, 9, 139)},
    "is 140, but that sequence has room for 139": {"seqlen_k": int32(140)},
    r"block_table\[0, 1\] is 1, but k has 1": {"block_table": int32((0, 1)), "seqlen_k": int32(140)},
    "out is read-only": {"out": np.broadcast_to(np.float16(0), Q.shape)},
    "out is a broadcast array": {"out": np.ndarray(Q.shape, Q.dtype, bytearray(128), 0, (0, 0, 0, 2))},
    "multiples of its element size": {"q": np.ndarray(Q.shape, Q.dtype, bytearray(Q.nbytes + 1), 1)},
}


@emulated
@pytest.mark.parametrize("message", WRONG)
def test_a_wrong_argument_is_a_value_error(lib, message):
    with pytest.raises(ValueError, match=message):
        lib.fmha_fwd(**{"q": Q, "k": K, "v": V} | WRONG[message])


@emulated
def test_wrong_folders_targets_and_operators_are_named(lib, tmp_path):
    with pytest.raises(ValueError, match="is not a built library"):
        kernelmill.load(tmp_path)
    with pytest.raises(ValueError, match="did you mean 'emu-gfx942'"):
        kernelmill.load(lib.folder, "gfx942")
    with pytest.raises(AttributeError, match="did you mean 'fmha_fwd'"):
        lib.fmha_fw  # noqa: B018


@emulated
def test_the_structs_have_the_sizes_of_the_c_header(lib, tmp_path):
    from kernelmill.library import native

    sizes = {f"km_{name}_args": len(lib.operator(name).struct.pack({})) for name in lib.operators}
    twins = {
        "stream_config": native.StreamConfig,
        "selection": native.Selection,
        "device_info": native.DeviceInfo,
    }
    sizes |= {f"km_{name}": ctypes.sizeof(twin) for name, twin in twins.items()}
    source = "".join(f"static_assert(sizeof({name}) == {size});" for name, size in sizes.items())
    command = [
        "c++",
        "-std=c++17",
        "-fsyntax-only",
        "-include",
        lib.folder / "include/kernelmill.h",
        "-xc++",
        "-",
    ]
    subprocess.run(command, input=source, text=True, check=True)


@emulated
def test_loading_imports_neither_the_yaml_reader_nor_torch(lib):
    script = "import sys, kernelmill; kernelmill.load(sys.argv[1]).fmha_fwd; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, lib.folder], text=True).split()
    assert {"pydantic", "pandas", "torch", "yaml"} & set(modules) == set()


@emulated
def test_an_emulator_takes_torch_tensors_on_the_cpu(bench, cases, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(bench, "device", "cpu")
    for case in cases:
        Trial(bench.library, case, "cpu").verify(bench.variants[case.key])
    assert all(ours <= 2 * theirs for ours, theirs in errors_beside_torch(bench, *cases[:2]).values())
    verify_corner(
        bench, cases[0], **{name: to_torch(x, "cpu") for name, x in {"q": Q, "k": K, "v": V}.items()}
    )


@pytest.mark.parametrize("target", [pytest.param(GPU, marks=pytest.mark.gpu)])
def test_a_gpu_call_runs_on_the_current_stream_and_copies_nothing(lib):
    import torch

    q, k, v = (to_torch(array, "cuda") for array in (Q, K, V))
    expected, late = lib.fmha_fwd(q, k, v, mask="b")[0], torch.zeros_like(v)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        o = lib.fmha_fwd(q, k, late.copy_(v), mask="b")[0]
    torch.cuda.synchronize()
    assert torch.equal(o, expected)
    with pytest.raises(ValueError, match="Nothing is copied"):
        lib.fmha_fwd(Q, K, V, mask="b")
    with pytest.raises(ValueError, match="k is on cpu"):
        lib.fmha_fwd(q, k.cpu(), v)
