"""Calls that build what they need. Most use fmha_fwd_appendkv, whose instances compile quickest."""

import inspect
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

import kernelmill
from kernelmill.build.reuse.cache_settings import cache_folder
from kernelmill.cli.main import main
from kernelmill.on_demand.store import store_folder


def appended(lib, rows=1, dtype="float16", width=8):
    caches, new = np.zeros((2, 1, 1, 64, width), dtype), np.ones((1, 1, rows, width), dtype)
    lib.fmha_fwd_appendkv(*caches, new, new, np.int32([0]))
    return int(caches[1, ..., 0].sum())


PROGRAM = f"""
import sys, numpy as np, kernelmill
{inspect.getsource(appended)}
rows = appended(kernelmill.load(), 3, width=int(sys.argv[1]))
print(rows, sorted({{"pydantic", "SCons"}} & set(sys.modules)))
"""


def start(width):
    command = [sys.executable, "-c", PROGRAM, str(width)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes)


@pytest.fixture(scope="module", autouse=True)
def empty_store(tmp_path_factory):
    """A cache in which nothing has been built on demand, and which shares the other tests' compiles."""
    cache, shared = tmp_path_factory.mktemp("cache"), cache_folder()
    shared.mkdir(parents=True, exist_ok=True)
    (cache / shared.name).symlink_to(shared)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELMILL_CACHE", str(cache))
        yield


def test_ranks_that_start_at_once_build_once_even_after_a_kill():
    killed = start(3)
    assert killed.stderr.readline().startswith("kernelmill: building fmha_fwd_appendkv (dtype=fp16) for emu-")
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    printed, said = zip(*(rank.communicate() for rank in [start(3) for _ in range(3)]), strict=True)
    assert [each[:2] for each in printed] == ["3 "] * 3
    assert "".join(said).count("\n") <= 1  # none if the kill came too late
    assert start(3).communicate() == ("3 []\n", "")


def test_a_thread_builds_once_for_all_lengths_and_again_if_the_folder_is_damaged(capfd):
    lib = kernelmill.load()
    before = set(store_folder().glob("*/call.trace"))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda rows: appended(lib, rows), range(1, 20))) == list(range(1, 20))
    assert capfd.readouterr().err.count("\n") == 1
    (trace,) = set(store_folder().glob("*/call.trace")) - before
    next(trace.parent.glob("lib/*.so")).unlink()
    assert appended(kernelmill.load()) == 1
    assert capfd.readouterr().err.count("\n") == 1


def test_a_folder_serves_what_it_can_and_is_never_written(tmp_path, build_library, capfd):
    (config := tmp_path / "library.yaml").write_text(
        "version: 1\noperators:\n  fmha_fwd_appendkv: {traits: {dtype: bf16}}\n"
    )
    folder = build_library(config)
    stamps = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    lib = kernelmill.load(folder, build_missing=True)
    capfd.readouterr()
    assert appended(lib, dtype=ml_dtypes.bfloat16) == 1
    assert capfd.readouterr().err == ""
    assert appended(lib, width=3) == 1
    assert lib.gemm(np.ones((0, 8), np.float16), np.ones((8, 8), np.float16)).shape == (0, 8)
    assert stamps == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with pytest.raises(kernelmill.NoInstanceError):
        appended(kernelmill.load(folder))


def test_mistakes_are_named_and_build_nothing(capfd):
    with pytest.raises(AttributeError, match="did you mean 'gemm'"):
        kernelmill.load().gem  # noqa: B018
    with pytest.raises(ValueError, match="did you mean 'emu-gfx942'"):
        appended(kernelmill.load(target="emu-gfx94"))
    with pytest.raises(ValueError, match="hdim_q is 300"):
        appended(kernelmill.load(), width=300)
    assert capfd.readouterr().err == ""


def test_freeze_gives_a_library_that_serves_the_same_calls(tmp_path, build_library):
    appended(kernelmill.load(), width=3)
    freeze = ["freeze", str(tmp_path / "it's mine.yaml")]
    assert CliRunner().invoke(main, freeze).exit_code == 0
    lib = kernelmill.load(build_library(freeze[1]))
    assert appended(lib, 7, width=5) == 7
    with pytest.raises(kernelmill.NoInstanceError):
        appended(lib, dtype=ml_dtypes.bfloat16)
    assert "exists; give another name" in CliRunner().invoke(main, freeze).output
    assert (
        "nothing has been built"
        in CliRunner().invoke(main, freeze, env={"KERNELMILL_CACHE": str(tmp_path)}).output
    )


def test_torch_builds_until_a_folder_is_named_also_while_compiling_and_in_the_backward(capfd):
    torch = pytest.importorskip("torch", reason="needs the torch extra")
    from torch_checks import assert_matches, random

    import kernelmill.torch

    def attend(q, k, v):
        starts = torch.tensor([0, 20], dtype=torch.int32)
        return kernelmill.torch.fmha_fwd(q, k, v, seqstart_q=starts, seqstart_k=starts)[0]

    kernelmill.torch.use()
    compiled = torch.compile(attend, backend="aot_eager", fullgraph=True)
    tensors = [random(1, 1, 20, 8, device="cpu") for _ in range(3)]
    assert_matches(compiled, torch.nn.functional.scaled_dot_product_attention, *tensors)
    assert [line.split()[2] for line in capfd.readouterr().err.splitlines()] == ["fmha_fwd", "fmha_bwd"]


@pytest.mark.gpu
def test_a_miss_during_a_graph_capture_builds():
    torch = pytest.importorskip("torch", reason="needs the torch extra")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    from torch_checks import assert_near, exact, random

    import kernelmill.torch

    kernelmill.torch.use()
    x, graph = random(1, 2, 100, 64, device="cuda").detach(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        o = kernelmill.torch.scaled_dot_product_attention(x, x, x)
    graph.replay()
    assert_near(o, torch.nn.functional.scaled_dot_product_attention(*[exact(x)] * 3))
