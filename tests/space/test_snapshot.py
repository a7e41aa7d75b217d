"""A built folder whose stored files were damaged gets an error that says how to mend it."""

import gzip
import pickle
import random

import pytest
from space.samples import space_of, stored, write

from kernelmill.errors import InputError
from kernelmill.space.snapshot import CONFIG, FOLDER, load_snapshot

REBUILD = "is missing or damaged; build it again: kernelmill build mine.yaml --target gfx942 --out "


@pytest.fixture
def share(tmp_path):
    stored(space_of(write(tmp_path)), tmp_path)
    return tmp_path / FOLDER


def test_no_flipped_bit_is_read_as_another_config(share, tmp_path):
    content, draw = (share / CONFIG).read_bytes(), random.Random(0)
    for _ in range(50):
        damaged = bytearray(content)
        damaged[draw.randrange(10, len(content) - 9)] ^= 1 << draw.randrange(8)
        (share / CONFIG).write_bytes(damaged)
        try:
            load_snapshot(tmp_path)
        except InputError as error:
            assert REBUILD in str(error)
        else:
            assert gzip.decompress(damaged) == gzip.decompress(content)


@pytest.mark.parametrize("name", [CONFIG, "rows.gfx942.json"])
@pytest.mark.parametrize("content", [None, b"", b"{}", gzip.compress(pickle.dumps((1, 2)))], ids=range(4))
def test_a_missing_or_foreign_file_is_named(share, tmp_path, name, content):
    (share / name).unlink()
    if content is not None:
        (share / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} {REBUILD}"):
        load_snapshot(tmp_path).operator_space("rows", "gfx942")
