import codecs
import shutil
import time

import numpy as np
import pytest
from click.testing import CliRunner

import kernelmill
from kernelmill.build.output.built import BuiltFolder
from kernelmill.build.predict import predict
from kernelmill.build.selection import select_space
from kernelmill.cli.main import main
from kernelmill.errors import InputError, KernelmillError

WITH_KERNELS = """#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
__global__ void shares(int* out) {
  __shared__ volatile int words[1024];
  words[threadIdx.x] = *out;
  *out = words[*out];
}
__global__ void spills(int* out) {
  volatile int words[100];
  words[threadIdx.x] = *out;
  *out = words[*out];
}
struct {{ name }} {
  static const char* refusal(const km_negate_args&) { return nullptr; }
  static size_t workspace_size(const km_negate_args&) { return 0; }
  static const char* launch(const km_negate_args&, void*, void*) { return nullptr; }
};
"""


def test_only_a_change_to_the_template_or_the_flags_compiles_again(built, project):
    assert project.build().compiled == 0
    assert predict(select_space(project.folder / "library.yaml", (), None)).total.cached == 4
    before, new = project.parts(), time.time_ns()  # new to a cache that is kept between runs, too
    project.edit("negate.cpp.j2", "#include", f'{{% if step == "wide" %}}\n// {new}\n{{% endif %}}\n#include')
    assert project.build().compiled == 1
    project.edit("blueprint.yaml", "-DSIGN=-1", f"-DSIGN=-{new % 10**9}")
    assert project.build().compiled == 3
    assert len(project.parts()) == 1
    assert project.parts() != before


def test_a_plan_says_that_it_has_no_basis_for_a_host_function(project, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELMILL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache/v1/history/emu-gfx942").mkdir(parents=True)
    (tmp_path / "cache/v1/history/emu-gfx942/negate.jsonl").write_text("[[], 0.1, 1e6, 1e3]\n")  # a namesake
    plan = CliRunner().invoke(main, ["plan", str(project.folder / "library.yaml")]).stdout
    assert "no basis for a prediction: negate never compiled" in plan and "about" not in plan


@pytest.mark.parametrize(("target", "compiler"), [("gfx90a", "hipcc"), ("sm_80", "nvcc")])
def test_a_host_functions_kernels_are_measured_and_limited(project, target, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    (project.folder / "negate.cpp.j2").write_text(WITH_KERNELS)
    project.edit("library.yaml", "operators", "resources: {lds_bytes: {max: 1000, action: warn}}\noperators")
    result = project.build(targets=(target,), only="kernel == 'negate' and step == 'wide'")
    (row,) = BuiltFolder(project.out).rows
    assert (row["lds_bytes"], row["occupancy"]) == ("4096", "")
    assert int(row["registers"]) > 0 and int(row["spill_bytes"]) >= 400
    assert "lds_bytes above 1000" in result.warnings[0]


def test_a_template_may_have_a_byte_order_mark_and_crlf(built, project):
    template = project.folder / "negate.cpp.j2"
    template.write_bytes(codecs.BOM_UTF8 + template.read_bytes().replace(b"\n", b"\r\n"))
    assert project.build().compiled == 0


def test_instances_too_large_for_one_link_are_split(project):
    # Memory that is never touched costs nothing, but the code must reach it all: 3.6 GB in one link fails.
    project.edit("negate.cpp.j2", "struct", "static volatile char ballast[1200000000];\nstruct")
    project.edit(
        "negate.cpp.j2", "    return nullptr;\n  }\n};", "    ballast[0] = 1;\n    return nullptr;\n  }\n};"
    )
    project.build()
    assert len(project.parts()) == 3
    negate = kernelmill.load(project.out).negate
    assert [negate(np.ones(n, np.float32))[0] for n in (8, 4, 2)] == [-1, -1, -1]


def test_each_target_has_parts_of_its_own(project):
    project.build(targets=("emu-gfx942", "emu-sm_80"), only="step == 'wide'")
    assert [part.name.split(".")[1] for part in project.parts()] == ["emu-gfx942", "emu-sm_80"]
    assert kernelmill.load(project.out, "emu-sm_80").negate(np.ones(8, np.float32))[0] == -1


def test_an_undefined_symbol_fails_the_build_and_not_the_call(project):
    project.edit("negate.cpp.j2", "struct", "const char* nowhere();\nstruct")
    project.edit("negate.cpp.j2", '"it went wrong"', "nowhere()")
    with pytest.raises(KernelmillError, match=r"(?s)the linker.*nowhere"):
        project.build(only="step == 'wide'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ stpe }}", r"j2:3: .*'stpe' is undefined; the names are name, target, step"),
        ("{% if %}", "j2:3: not valid Jinja"),
        ("{{ name.__class__.__mro__ }}", "j2:3: .*unsafe"),
        ("{% include 'absent.j2' %}", "j2:3: .*absent.j2 does not exist"),
        ("{{ 1 // 0 }}", "j2:3: .*zero"),
        ("{% for i in range(100000) %}{{ name * 100 }}{% endfor %}", "renders more than"),
        ("{{" + "(" * 5000 + "}}", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_template_is_named_with_its_line(project, text, message):
    project.edit("negate.cpp.j2", "struct", f"{text}\nstruct")
    with pytest.raises(InputError, match=message):
        project.build()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("negate.cpp.j2", "negate.cu.j2", r"yaml:21: .*did you mean 'negate\.cpp\.j2'"),
        (
            "flags: [-DSIGN=-1]",
            "include_dirs: ['python:absent/include']",
            "yaml:22: .*'absent' is not installed",
        ),
        ("    host_function:", "    type: Clear\n    host_function:", "yaml:20: type is for a device kernel"),
        ("    header: clear.h\n", "", "yaml:16: key 'header' is missing"),
    ],
)
def test_a_bad_blueprint_is_named_with_its_line(project, old, new, message):
    project.edit("blueprint.yaml", old, new)
    with pytest.raises(InputError, match=message):
        project.build()


def test_a_missing_hipcc_says_what_to_install(project, monkeypatch):
    monkeypatch.setenv("KERNELMILL_HIPCC", str(project.folder / "absent"))
    with pytest.raises(KernelmillError, match="Host functions need hipcc"):
        project.build(targets=("gfx90a",))
