"""`kernelmill catalogue`."""

import pytest
from click.testing import CliRunner

from kernelmill.blueprint.catalogue import load_warp_gemms
from kernelmill.cli.main import main


def catalogue(*words):
    return CliRunner().invoke(main, ["catalogue", *words])


def first_words(result):
    return [line.split()[0] for line in result.stdout.splitlines()[1:]]


def test_it_lists_every_entry_or_one_targets():
    assert first_words(catalogue()) == list(load_warp_gemms())
    assert first_words(catalogue("--target", "sm_80")) == ["mma_16x8x16", "mma_i8_16x8x32"]


def test_it_draws_the_accumulator_of_mma_sync_as_the_ptx_manual_does():
    rows = [line.split()[1:] for line in catalogue("mma_16x8x16", "--matrix", "c").stdout.splitlines()[4:]]
    assert rows == [[f"{m % 8 * 4 + n // 2}:{m // 8 * 2 + n % 2}" for n in range(8)] for m in range(16)]


def test_a_drawing_follows_the_target():
    assert "2 lanes hold each element" in catalogue("wmma_16x16x16", "--target", "gfx1100").stdout
    assert "lanes hold" not in catalogue("wmma_16x16x16", "--target", "gfx1201").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mfma_32x32x9"], "mfma_32x32x8"),
        (["mma_16x8x32", "--target", "sm_80"], "sm_80 lacks mma_16x8x32; it is on sm_"),
        (["--target", "gfx94"], "gfx942"),
        (["--matrix", "a"], "needs the NAME"),
    ],
)
def test_wrong_input_exits_2(words, message):
    result = catalogue(*words)
    assert (result.exit_code, message in result.stderr) == (2, True)
