"""What a host function's template sees, and what its kernels can share."""

import subprocess

import pytest
from space.samples import space_of

from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.errors import InputError
from kernelmill.render.instances import instance_sources
from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library

LONG = "w" * 150
FILES = {
    "library.yaml": "version: 1\noperators: {relay: {blueprint: relay.yaml}}\n",
    "relay.yaml": f"""\
version: 1
operator: relay
host: relay.cpp
arguments:
  theirs: {{struct: Theirs}}
kernels:
  relay_put:
    host_function:
      template: put.j2
      instance_flags: [{{when: count == 6, flags: [-DSIGN=-1]}}, {{when: count == 7, flags: [-DSIGN=1]}}]
    choices:
      tile: {{values: {{{LONG}: {{n: 3, shape: [4, 5], type: "long long"}}}}}}
    let: {{count: 2 * tile.n}}
  relay_get:
    host_function: {{template: get.j2}}
""",
    "frame.j2": """\
struct Theirs { long long seen[3]; long long* out; };
struct {{ name }} {
  using Plan = km::host::relay::Plan;
  static const char* refusal(const km_relay_args&) { return nullptr; }
  static size_t workspace_size(const km_relay_args&, const Plan& plan) { return 8 * plan.relay_put->tile.n; }
  static const char* launch(const km_relay_args& args, const Plan& plan, void* workspace, void*) {
    {% block body %}{% endblock %}
    return nullptr;
  }
};
""",
    "put.j2": """\
{% extends "frame.j2" %}
{% block body %}
    const {{ tile.type }} shape[] = { {{ tile.shape }} };
    const long long values[] = {SIGN * {{ count }}, shape[1], {{ target.wave_size }}};
    memcpy(workspace, values, sizeof values);
{% endblock %}
""",
    "get.j2": '{% extends "frame.j2" %}{% block body %}{% include "parts/copy.j2" %}{% endblock %}',
    "parts/copy.j2": "memcpy(args.theirs->out, workspace, 8 * plan.relay_put->tile.n);\n",
    "relay.cpp": """\
#include "relay_host.h"
namespace km::host::relay {
Status describe(const Args&, const Device&, Call&) { return Status::ok(); }
size_t workspace_size(const Args&, const Device&, const Plan&) { return 0; }
Status launch(const Args&, const Device&, const Plan& plan, Launcher& launcher) {
  KM_TRY(launcher.call(*plan.relay_put));
  return launcher.call(*plan.relay_get);
}
}
""",
    "main.c": """\
#include <stdio.h>
#include "kernelmill.h"
struct Theirs { long long seen[3]; long long* out; };
int main(void) {
  static _Alignas(256) char workspace[256];
  for (int target = 1; target <= 2; ++target) {
    struct Theirs theirs = {{0}, theirs.seen};
    km_relay_args args = {sizeof args, &theirs};
    km_stream_config config = {sizeof config, .workspace = workspace, .workspace_size = 256};
    config.target = target;
    size_t bytes = 0;
    if (km_relay_workspace_size(&args, &config, &bytes) || km_relay(&args, &config)) return 1;
    printf("%zu %lld %lld %lld\\n", bytes, theirs.seen[0], theirs.seen[1], theirs.seen[2]);
  }
}
""",
}


@pytest.fixture
def project(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_two_kernels_share_a_workspace_a_struct_and_a_tile_on_each_target(project, build_library):
    built = build_library(project / "library.yaml", ("emu-gfx942", "emu-sm_80"))
    link = [f"-I{built}/include", f"-L{built}/lib", "-lkernelmill", f"-Wl,-rpath,{built}/lib"]
    compile_c = [*find_compiler(None).argv, "-x", "c", "-Werror", project / "main.c", "-o", project / "main"]
    subprocess.run([*compile_c, *link], check=True)
    assert subprocess.check_output(project / "main", text=True).splitlines() == ["24 -6 5 64", "24 -6 5 32"]


def test_included_templates_are_inputs_and_only_a_file_that_differs_has_sections(project):
    config = load_config(project / "library.yaml")
    assert {project / "frame.j2", project / "parts/copy.j2"} <= set(config.sources)
    sources = instance_sources(enumerate_library(config, ["gfx942,gfx90a,sm_80"]).instances().values())
    assert "#if KM_TARGET_GFX942 || KM_TARGET_GFX90A\n" in sources[f"relay_put_{LONG}.hip"]
    assert "#if" not in sources["relay_get.hip"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "\n{{ tiel }}",
            "copy.j2:2: cannot render relay_get: 'tiel' is undefined; the names are name, target",
        ),
        ('{% include "frame.j3" %}', "copy.j2:1: .*did you mean 'frame.j2'"),
        ('{% include "../x" %}', "copy.j2:1: name a template in quotes"),
        ("{% include name %}", "copy.j2:1: name a template in quotes"),
        ('{% include "parts/copy.j2" %}', "cannot render relay_get: maximum recursion"),
        ("{% if %}", "copy.j2:1: not valid Jinja"),
    ],
)
def test_a_fault_in_an_included_template_names_its_line(project, text, message):
    (project / "parts/copy.j2").write_text(text)
    with pytest.raises(InputError, match=message):
        instance_sources(space_of(project / "library.yaml").instances().values())
