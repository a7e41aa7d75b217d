import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

import kernelmill
from kernelmill.cli.main import main


def new(folder):
    return CliRunner().invoke(main, ["new", str(folder)])


@pytest.fixture(scope="module")
def library(build_library, tmp_path_factory):
    """Two new projects in one library. `exp` is a function of libc too."""
    folder = tmp_path_factory.mktemp("new") / "my projects"
    assert [new(folder / name).exit_code for name in ("affine", "exp")] == [0, 0]
    (folder / "both.yaml").write_text(
        "version: 1\noperators:\n"
        "  affine: {blueprint: affine/blueprint.yaml}\n"
        "  exp: {blueprint: exp/blueprint.yaml, smallest: true}\n"
    )
    return kernelmill.load(build_library(folder / "both.yaml"))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    "view",
    [
        np.s_[:, :2048],
        np.s_[:, :2056],
        np.s_[:, :7],
        np.s_[:, 1:9],
        np.s_[::-1, :32:2],
        np.s_[:0],
        np.s_[:, :0],
    ],
    ids=str,
)
def test_the_new_operator_computes_every_view(library, dtype, view):
    random = np.random.default_rng(0)
    x = random.integers(-9, 9, (3, 2056)).astype(dtype)[view]
    bias = random.integers(-9, 9, x.shape[1]).astype(dtype)
    for operator in (library.affine, library.exp):
        np.testing.assert_array_equal(operator(x, bias, 2.0).astype(float), 2 * x.astype(float) + bias)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my-op", "as in my_op"),
        ("2d norm", "as in d_norm"),
        ('x"; y', "as in x_y"),
        ("größe", "cannot name an operator"),
        ("a" * 65, "the limit is 64"),
        *((word, "a word of C++, Python or YAML") for word in ("int", "lambda", "null", "True")),
        *((word, "runtime already uses") for word in ("max", "preload", "tensor", "Status", "table")),
    ],
)
def test_a_name_that_would_not_build_is_refused(tmp_path, name, message):
    result = new(tmp_path / name)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not any(tmp_path.iterdir())


def test_an_empty_folder_is_used_and_nothing_is_overwritten(tmp_path):
    (tmp_path / "mine").mkdir()
    assert new(tmp_path / "mine").exit_code == 0
    for kept, name in ((tmp_path / "mine/library.yaml", "mine"), (tmp_path / "file", "file")):
        kept.write_text("my work")
        result = new(tmp_path / name)
        assert (result.exit_code, kept.read_text()) == (2, "my work")
        assert "already exists" in result.stderr


def test_the_new_operator_verifies_and_a_write_past_its_output_does_not(library, build_library, tmp_path):
    assert CliRunner().invoke(main, ["verify", "--lib", str(library.folder), "--filter=exp_*"]).exit_code == 0
    new(tmp_path / "affine")
    kernel = tmp_path / "affine/include/affine/kernel.h"
    kernel.write_text(kernel.read_text().replace("column >= params.n", "column > params.n"))
    only = "dtype == 'fp16' and pad_n and threads == 256 and vector == 8"
    wrong = str(build_library(tmp_path / "affine/library.yaml", only=only))
    for words in (["verify"], ["profile", "affine", "-m=1", "-n=8"]):
        result = CliRunner().invoke(main, [*words, "--lib", wrong])
        assert (result.exit_code, "1 incorrect" in result.stdout) == (1, True)
        assert "it wrote out of bounds" in result.stdout
