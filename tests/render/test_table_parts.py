import itertools
import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelmill.render.atoms import as_test
from kernelmill.render.blob import Blob
from kernelmill.render.kernel_table import _laid_out
from kernelmill.render.neighbours import FIRST_PLACE, PLACES, Grid
from kernelmill.render.packs import CodeObject, Pack
from kernelmill.render.trailing_zeros import COUNTS, failing_counts
from kernelmill.space.model import Atom
from kernelmill.space.serving.dispatch import Candidate, gap

INT64 = st.integers(-(2**63), 2**63 - 1)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.sampled_from(["%", "<=", ">=", "=="]), st.integers(1, 5000) | INT64, INT64, st.integers(-2, 2))
def test_an_atoms_test_holds_exactly_when_the_atom_does(op, constant, anywhere, nudge):
    atom = Atom("n", op, constant or 1)
    multiplier, addend, limit, rotation = as_test(atom)
    for fact in (anywhere, atom.constant + nudge, anywhere // atom.constant * atom.constant + nudge):
        if -(2**63) <= fact < 2**63:
            mixed = (fact * multiplier + addend) % 2**64
            assert ((mixed >> rotation | mixed << 64 - rotation) % 2**64 <= limit) == atom.holds(fact)


SMALL = st.integers(-70, 70)
DOMAINS = st.builds(range, SMALL, SMALL) | st.sets(SMALL, max_size=6).map(
    lambda values: tuple(sorted(values))
)


def trailing_zeros(value):
    return (value & -value).bit_length() - 1 if value else COUNTS - 1


@settings(max_examples=1000, derandomize=True, deadline=None)
@given(st.sampled_from(["%", "<=", ">=", "=="]), SMALL | st.sampled_from([1, 2, 4, 16, 64]), DOMAINS)
def test_trailing_zeros_decide_an_atom_rightly_or_not_at_all(op, constant, domain):
    atom = Atom("n", op, constant or int(op == "%"))
    failing = failing_counts(atom, domain)
    outcomes = {(trailing_zeros(value), atom.holds(value)) for value in domain}
    if failing is not None:
        assert all(holds == (count not in failing) for count, holds in outcomes)
    elif op != "%":
        assert any((count, not holds) in outcomes for count, holds in outcomes)


@pytest.mark.parametrize(
    ("atom", "domain", "failing"),
    [
        (Atom("n", "%", 8), range(2**63), (0, 1, 2)),
        (Atom("n", "%", 192), range(2**63), None),
        (Atom("n", "==", 4), range(1, 5), (0, 1)),
        (Atom("n", "==", 4), range(1, 13), None),
        (Atom("n", ">=", 4), (0, 2, 4, 16), (1, 63)),
    ],
)
def test_the_counts_at_which_an_atom_fails(atom, domain, failing):
    assert failing_counts(atom, domain) == failing


def leaf_points(table, grid, sizes):
    """In the order in which the runtime breaks ties."""
    (rulers, leaves), box = grid, 0
    for index, size in enumerate(sizes):
        box += struct.unpack_from("=H", table, rulers + 2 * (PLACES * index + size - FIRST_PLACE))[0]
    rows, groups = struct.unpack_from("=2I", table, leaves + 8 * box)
    group_bytes = 16 * (2 + len(sizes))
    winners = [struct.unpack_from("=8H", table, rows + group * group_bytes) for group in range(groups)]
    return [point for column in zip(*winners, strict=True) for point in column]


@pytest.mark.parametrize(("dimensions", "step"), [(0, 1), (1, 1), (2, 1), (3, 16), (3, 1), (5, 64)])
def test_the_grid_keeps_the_nearest_shape_and_the_first_of_a_tie(dimensions, step):
    rng, blob = random.Random(dimensions), Blob()
    points = [tuple(rng.randrange(2100, 2300, step) for _ in range(dimensions)) for _ in range(150)]
    grid = Grid(points).write(blob, range(len(points)))
    table = blob.finish((0, 0))
    for sizes in points + [[rng.randrange(2032, 2400, 4) for _ in range(dimensions)] for _ in range(200)]:
        distances = [sum(gap(a, b) for a, b in zip(point, sizes, strict=True)) for point in points]
        assert min(leaf_points(table, grid, sizes), key=distances.__getitem__) == distances.index(
            min(distances)
        )


def test_a_sweep_with_a_corner_missing_needs_one_group_anywhere():
    sweep = itertools.product(range(2100, 2200, 4), range(2150, 2230, 2), (2176, 2208))
    points, rng, blob = [p for p in sweep if p[0] + p[1] <= 4380], random.Random(1), Blob()
    grid = Grid(points).write(blob, range(len(points)))
    table = blob.finish((0, 0))
    for sizes in [[rng.randrange(2090, 2240) for _ in range(3)] for _ in range(150)]:
        distances, leaf = [sum(map(gap, point, sizes)) for point in points], leaf_points(table, grid, sizes)
        assert (len(leaf), min(leaf, key=distances.__getitem__)) == (8, distances.index(min(distances)))


def test_the_first_filter_ends_the_search_for_the_winners_that_fit_it():
    first, second, untuned = [
        tuple(Candidate(name, 0) for _ in range(count)) for name, count in enumerate([4, 30, 50])
    ]
    candidates, owners = _laid_out([first, second], untuned)
    for winner, own in enumerate([first, second]):
        open_to_it = [one for one, owner in zip(candidates, owners, strict=True) if winner in owner]
        assert tuple(open_to_it[: len(own) + 50]) == own + untuned
    assert candidates[:54] == first + untuned


def test_a_pack_stores_equal_code_once():
    code = [CodeObject(frame, 0, 0, 0, 0) for frame in (b"one", b"two", b"one")]
    pack = Pack(code)
    assert pack.content() == pack.header + b"onetwo"
    assert [pack.offset(one) - len(pack.header) for one in code] == [0, 3, 0]
