"""Python writes the dispatch table and C++ reads it, so the compiler checks that they agree."""

import subprocess

from kernelmill import paths
from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.render import host, kernel_table, table_layout, tables
from kernelmill.render.text import camel_case


def test_the_runtime_reads_the_layout_that_is_written():
    facts = [
        f"kAnyValue == {kernel_table.ANY_VALUE}",
        f"kMaxEach == {host.MAX_EACH}",
        f"KM_MAX_LAUNCHED_KERNELS == {host.MAX_LAUNCHED_KERNELS}",
        *(f"int(Vendor::{vendor}) == {number}" for number, vendor in enumerate(tables.VENDORS)),
    ]
    layouts = {camel_case(k): v for k, v in vars(table_layout).items() if isinstance(v, table_layout.Layout)}
    assert len(layouts) > 10
    for name, layout in layouts.items():
        facts.append(f"sizeof({name}) == {layout.size}")
        facts += [f"offsetof({name}, {member}) == {offset}" for member, offset in layout.offsets().items()]
    asserts = "\n".join(f'static_assert({fact}, "{fact}");' for fact in facts)
    source = f'#include "signature.h"\n#include "table.h"\nnamespace km::host::table {{\n{asserts}\n}}'
    argv = [*find_compiler(None).argv, "-std=c++17", "-fsyntax-only", f"-I{paths.RUNTIME}", "-x", "c++", "-"]
    finished = subprocess.run(argv, input=source, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
