#!/usr/bin/env python3
"""Measures, on an NVIDIA GPU, what a call from C costs beyond the bare driver launch of the same kernel.

It needs a library with add_rmsnorm2d_rdquant and fmha_fwd in bf16, such as `quickstart`, and exits 1 if a
call costs over 1.5 µs more.
"""

import ctypes
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
from figures import Table
from random_calls import Arguments, dense

import kernelmill
from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.library.memory import View
from kernelmill.library.native import CURRENT_TARGET, Selection, StreamConfig
from kernelmill.paths import RUNTIME

ROUNDS = 200
MEMORY_BYTES = 1 << 20
SEQUENCE, HDIM, WIDTH = 128, 64, 1024

CALLS: dict[str, Arguments] = {
    "add_rmsnorm2d_rdquant": {
        "dtype": "bf16",
        "quant": "int8",
        "m": 1,
        "n": WIDTH,
        "eps": 1e-5,
        **dict.fromkeys(["a", "b", "qy", "x"], dense(1, WIDTH)),
        "gamma": dense(WIDTH),
        "yscale": dense(1),
    },
    "fmha_fwd": {
        "dtype": "bf16",
        "batch": 1,
        "heads_q": 1,
        "heads_k": 1,
        "scale": 1.0,
        "num_splits": 1,
        "seqlen_q": SEQUENCE,
        "seqlen_k": SEQUENCE,
        "hdim_q": HDIM,
        "hdim_v": HDIM,
        **dict.fromkeys(["q", "k", "v", "o"], dense(1, 1, SEQUENCE, HDIM)),
        "lse": dense(1, 1, SEQUENCE),
    },
}


def compile_timer(cuda: Path) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, timer = Path(__file__).with_name("native") / "call_overhead.cpp", Path(folder, "timer.so")
        flags = ["-std=c++17", "-O2", "-shared", "-fPIC", f"-I{RUNTIME}", f"-I{cuda / 'include'}"]
        subprocess.run([*find_compiler(None).argv, *flags, source, "-o", timer], check=True)
        ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
        return ctypes.CDLL(str(timer)).measure


def on_device(library: Any, arguments: Arguments) -> Arguments:
    def allocate() -> int | None:
        pointer, size = ctypes.c_void_p(), ctypes.c_size_t(MEMORY_BYTES)
        library.native.checked("device_alloc")(CURRENT_TARGET, size, ctypes.byref(pointer))
        library.native.checked("device_memset")(CURRENT_TARGET, pointer, 0, size)
        return pointer.value

    return {k: v._replace(pointer=allocate()) if isinstance(v, View) else v for k, v in arguments.items()}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--lib", required=True, type=click.Path(exists=True, path_type=Path), help="A build's --out.")
@click.option("--cuda", default="/usr/local/cuda", envvar="CUDA_HOME", type=Path, help="Has include/cuda.h.")
def main(lib: Path, cuda: Path) -> None:
    library, measure, table = kernelmill.load(lib), compile_timer(cuda), Table()
    click.echo(library.native.query(CURRENT_TARGET).name.decode())
    for name, arguments in CALLS.items():
        operator, selection = library.operator(name), Selection()
        packed, config = (
            operator.struct.pack(on_device(library, arguments)),
            StreamConfig(ctypes.sizeof(StreamConfig)),
        )
        if status := operator.selection(packed, config, selection):
            raise click.ClickException(str(library.native.error(status)))
        call, bare = (ctypes.c_double * ROUNDS)(), (ctypes.c_double * ROUNDS)()
        if error := measure(operator.launch, packed, ctypes.byref(config), ROUNDS, call, bare):
            raise click.ClickException(f"measuring {name} failed with code {error}")
        click.echo(selection.instances[0].decode())
        table.row("  the bare launch", statistics.median(bare) / 1000, "µs")
        table.row("  the call", statistics.median(call) / 1000, "µs")
        extra = statistics.median(ours - theirs for ours, theirs in zip(call, bare, strict=True))
        table.row("  more", extra / 1000, "µs", at_most=1.5)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
