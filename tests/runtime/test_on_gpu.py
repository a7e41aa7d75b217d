"""What only a real driver can show: graph capture, threads that have no context, and tensor maps."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from toy.calls import SCALE_LIBRARY, SUCCESS, CLibrary, scale_args, stream_config

import kernelmill

pytestmark = pytest.mark.gpu

DROPOUT_ONLY = (
    "kernel == 'fmha_fwd' and dtype == 'bf16' and hdim == 64 and mode == 'batch' and not mask and lse"
    " and bias == 'none' and dropout == 'on' and v_layout == 'row' and pad_seqlen_q and pad_seqlen_k"
    " and not (pad_hdim_q or pad_hdim_v or unaligned)"
)
ONE_PRODUCT = (
    "kernel == 'gemm' and dtype == 'bf16' and a_layout == 'row' and b_layout == 'col'"
    " and pipeline == 'wgmma' and tile == '128x128x64'"
)


@pytest.fixture(scope="module")
def torch():
    torch = pytest.importorskip("torch", reason="the GPU tests need torch")
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a GPU of target sm_90a")
    return torch


@pytest.fixture
def library(torch, build_library, tmp_path):
    """A copy in which nothing has been loaded."""
    shutil.copytree(
        build_library(SCALE_LIBRARY, "sm_90a", "block == 64 and rows == 16") / "lib", tmp_path / "lib"
    )
    return CLibrary(tmp_path)


class TwoLaunches:
    def __init__(self, torch, library):
        self.library = library
        self.x, self.y, self.workspace = torch.rand(3, 4, 1024, device="cuda")
        torch.cuda.synchronize()

    def run(self, stream):
        args = scale_args(4, 1024, x=self.x.data_ptr(), y=self.y.data_ptr(), staged=True)
        config = stream_config(stream=stream, workspace=self.workspace.data_ptr(), workspace_size=4 * 4096)
        assert self.library("scale", args, config) == SUCCESS, self.library.message


@pytest.mark.parametrize("preload", [False, True])
def test_a_first_call_can_be_captured_and_replayed(torch, library, preload):
    call, graph = TwoLaunches(torch, library), torch.cuda.CUDAGraph()
    if preload:
        assert library("preload", 0) == SUCCESS, library.message
    with torch.cuda.graph(graph):
        call.run(torch.cuda.current_stream().cuda_stream)
    assert not torch.equal(call.y, 2 * call.x)
    for _ in range(2):
        call.x.uniform_()
        graph.replay()
        assert torch.equal(call.y, 2 * call.x)


@pytest.mark.parametrize("own_stream", [False, True])
def test_a_new_thread_joins_torchs_context(torch, library, own_stream):
    call, stream = TwoLaunches(torch, library), torch.cuda.Stream()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(call.run, stream.cuda_stream if own_stream else None).result()
    torch.cuda.synchronize()
    assert torch.equal(call.y, 2 * call.x)


def test_each_replay_reads_the_dropout_seed_and_offset_anew(torch, build_library):
    attention = kernelmill.load(build_library("full", "sm_90a", DROPOUT_ONLY)).fmha_fwd
    q, k, v = torch.randn(3, 1, 2, 200, 64, device="cuda", dtype=torch.bfloat16)
    seed, offset = (torch.zeros(1, dtype=torch.int64, device="cuda") for _ in range(2))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured, _ = attention(q, k, v, dropout=0.3, seed=seed, offset=offset, num_splits=1)
    replays = []
    for numbers in [{"seed": 1, "offset": 0}, {"seed": 2, "offset": 0}, {"seed": 2, "offset": 5}]:
        seed.fill_(numbers["seed"])
        offset.fill_(numbers["offset"])
        graph.replay()
        assert torch.equal(captured, attention(q, k, v, dropout=0.3, num_splits=1, **numbers)[0])
        assert not any(torch.equal(captured, earlier) for earlier in replays)
        replays.append(captured.clone())


def test_a_buffer_that_comes_again_in_another_shape_gets_another_tensor_map(torch, build_library):
    library = kernelmill.load(build_library("compact", "sm_90a", ONE_PRODUCT))
    buffers = torch.randint(-1, 2, (3, 1 << 17), device="cuda").bfloat16()
    # Each differs from the first in one length or in the stride, and sums of 256 such terms are exact.
    shapes = [
        (200, 136, 192, 256),
        (264, 136, 192, 256),
        (200, 72, 192, 256),
        (200, 136, 256, 256),
        (200, 136, 192, 320),
    ]
    for m, n, k, stride in 2 * shapes:
        a, b, c = (
            buffer.as_strided(shape, (stride, 1))
            for buffer, shape in zip(buffers, [(m, k), (n, k), (m, n)], strict=True)
        )
        buffers[2].fill_(torch.nan)
        library.gemm(a, b.T, c=c)
        assert (c.double().cpu().numpy() == a.double().cpu().numpy() @ b.double().cpu().numpy().T).all()
        assert int((~buffers[2].isnan()).sum()) == m * n
