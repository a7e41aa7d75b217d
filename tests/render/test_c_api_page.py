import re
import sys

from runtime.tools import STRICT, run

from kernelmill.build.selection import select_space
from kernelmill.paths import DATA_ROOT
from kernelmill.render.c_interface import public_header


def test_the_argument_tables_are_current():
    run(sys.executable, DATA_ROOT / "scripts/document_arguments.py", "--check")


def test_the_example_and_the_shipped_operators_header_are_clean_c99(tmp_path):
    page = (DATA_ROOT / "docs/c-api.md").read_text(encoding="utf-8")
    (tmp_path / "example.c").write_text(re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "kernelmill.h").write_text(
        public_header(select_space("quickstart", ["gfx942"])), encoding="utf-8"
    )
    run("cc", "-std=c99", *STRICT, "-fsyntax-only", "-I.", "example.c", cwd=tmp_path)
    run("c++", "-std=c++11", *STRICT, "-fsyntax-only", "-xc++", "kernelmill.h", cwd=tmp_path)
