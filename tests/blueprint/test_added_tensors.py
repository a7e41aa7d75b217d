"""What an extending blueprint adds is checked, though the host code that it inherits does not know it."""

from pathlib import Path

import numpy as np
import pytest

import kernelmill
from kernelmill.blueprint.load import load_blueprint
from kernelmill.errors import InputError

FILL = Path(__file__).parent / "hooked" / "fill.yaml"
SHIFTED = f"""\
version: 1
operator: shifted
extends: {FILL}
arguments:
  count: {{type: int32}}
  offsets: {{input: 0, element: fp32, shape: [count]}}
  needed: {{input: 1}}
  spare: {{output: 0, optional: true}}
  later: {{input: 0, since: 2}}
value: {{header: shifted.h, type: Shifted}}
"""


def test_a_null_tensor_is_refused_unless_it_is_optional_or_empty(tmp_path, build_library):
    (tmp_path / "shifted.h").write_text(
        "struct Shifted { template <class Added> KM_DEVICE static float at(int i, const Added& added) {\n"
        "  return i + (added.count ? *static_cast<const float*>(added.offsets) : 0); } };\n"
    )
    (tmp_path / "shifted.yaml").write_text(SHIFTED)
    (tmp_path / "library.yaml").write_text("version: 1\noperators: {shifted: {blueprint: shifted.yaml}}\n")
    shifted = kernelmill.load(build_library(tmp_path / "library.yaml")).shifted
    out, seven = np.zeros(64, np.float32), np.float32([7])
    for given, name in [({}, "needed"), ({"needed": seven, "count": 1}, "offsets")]:
        with pytest.raises(ValueError, match=f"{name} is null"):
            shifted(out, **given)
    assert shifted.select(out) == ["shifted_row"]  # so that `explain` needs no Python for them
    assert shifted(out, needed=seven)[3] == 3
    assert shifted(out, needed=seven, count=1, offsets=seven)[3] == 10


def test_a_hook_may_stand_at_the_top_level(tmp_path):
    def hooks(text):
        (tmp_path / "decay.yaml").write_text(f"version: 1\noperator: decay_fwd\nextends: fmha_fwd\n{text}")
        return load_blueprint(tmp_path / "decay.yaml").kernels["decay_fwd"].hooks

    (hook,) = hooks("score: {header: decay.h, type: mine::Decay}")
    assert (hook.name, hook.header, hook.type) == ("score", "decay.h", "mine::Decay")
    for text, message in [
        ("score:\n  type: 2x", "decay.yaml:5: hooks.score.type"),
        ("score: {type: A}\nhooks: {score: {type: B}}", "decay.yaml:4: this file has 'hooks'"),
    ]:
        with pytest.raises(InputError, match=message):
            hooks(text)
