"""Which devices the runtime lets a target's code run on."""

import subprocess

from kernelmill import paths
from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.gpus import Gpu, default_targets, nvidia_architectures
from kernelmill.build.compilers.toolchain import find_compiler

RUNS = [
    ("gfx90a", "gfx90a:sramecc+:xnack-"),
    ("gfx90a:xnack-", "gfx90a:sramecc+:xnack-"),
    ("gfx942:sramecc+:xnack+", "gfx942:sramecc+:xnack+"),
    ("sm_90a", "sm_90"),
    ("sm_86", "sm_89"),
]
DOES_NOT_RUN = [
    ("gfx90a:xnack+", "gfx90a:sramecc+:xnack-"),
    ("gfx90a:xnack+", "gfx90a"),
    ("gfx1100", "gfx1101"),
    ("gfx110", "gfx1100"),
    ("sm_80", "sm_86"),
    ("sm_89", "sm_86"),
    ("sm_100a", "sm_103"),
    ("sm_100", "sm_120"),
    ("sm_80", "gfx942"),
]


def test_a_default_build_runs_on_its_device_and_the_nearest_code_is_taken(tmp_path):
    defaults = []
    for major, minor in ((8, 0), (8, 6), (8, 7), (8, 9), (9, 0), (10, 0), (10, 3), (12, 0), (12, 1)):
        (target,) = default_targets([Gpu("", nvidia_architectures(major, minor))])
        defaults.append((load_targets()[target].architecture, f"sm_{major}{minor}"))

    def fit(code, device):
        return f'km::host::{"amd" if code.startswith("gfx") else "nvidia"}_fit("{code}", "{device}")'

    facts = [f"{fit(*pair)} > 0" for pair in RUNS + defaults] + [
        f"{fit(*pair)} == 0" for pair in DOES_NOT_RUN
    ]
    facts.append(f"{fit('sm_89', 'sm_89')} > {fit('sm_86', 'sm_89')}")
    facts.append(f"{fit('gfx90a:xnack-', 'gfx90a:xnack-')} > {fit('gfx90a', 'gfx90a:xnack-')}")
    checks = "".join(f'if (!({fact})) puts(R"({fact} )");' for fact in facts)
    argv = [*find_compiler(None).argv, f"-I{paths.RUNTIME}", "-x", "c++", "-", "-o", tmp_path / "check"]
    subprocess.run(
        argv, input=f'#include "architectures.h"\nint main() {{ {checks} }}', text=True, check=True
    )
    assert subprocess.check_output(tmp_path / "check", text=True) == ""
