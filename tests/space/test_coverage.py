"""Guard classes, the smallest set, must-serve domains and lost calls, against brute force and against C."""

import functools
import itertools
import json
import operator
import random

import pytest
from space.samples import names, rows_of, space_of, write
from toy.calls import DTYPES, TOY, CLibrary, scale_args

from kernelmill.blueprint.model import Fact
from kernelmill.errors import KernelmillError
from kernelmill.space.model import Atom, Call
from kernelmill.space.serving import set_cover
from kernelmill.space.serving.class_set import ClassSet
from kernelmill.space.serving.coverage import drop_where_served, lost_calls
from kernelmill.space.serving.dispatch import build_table, serving
from kernelmill.space.serving.guard_classes import GuardClasses
from kernelmill.space.serving.keys import demanded, key_of
from kernelmill.space.serving.service import Service, classes_for

CALLS = [
    Call({"dtype": dtype, "mask": mask, "bias": bias}, {"n": n, "d": d})
    for dtype, mask, bias, n, d in itertools.product(
        ["fp16", "bf16"], [False, True], ["no", "on"], [5, 16, 64], [1, 32, 33, 64, 65]
    )
]


def served(space):
    return [bool(serving(space, "rows", call)) for call in CALLS]


def test_every_value_of_a_fact_falls_in_exactly_one_class():
    rng = random.Random(0)
    for _ in range(100):
        atoms = [Atom("n", rng.choice(["%", "%", "<=", ">=", "=="]), rng.randint(1, 24)) for _ in range(5)]
        classes = GuardClasses({"n": Fact("n", 0, 600, (), True, "")}, atoms, [])
        answers = {tuple(atom.holds(n) for atom in atoms): n for n in range(601)}
        assert sorted(classes.like({"n": n}).bits for n in answers.values()) == [
            1 << i for i in range(classes.count)
        ]


def test_class_sets_combine_as_sets_do_and_equal_ones_are_one_object():
    rng, every = random.Random(0), ClassSet.every(6)
    known = {frozenset([n]): every.with_bits(1 << n) for n in range(6)} | {frozenset(range(6)): every}
    for _ in range(3000):
        operation = rng.choice([operator.and_, operator.or_, operator.sub])
        left, right = rng.choices(list(known), k=2)
        members, result = operation(left, right), operation(known[left], known[right])
        assert (result.bits, bool(result)) == (sum(1 << n for n in members), bool(members))
        assert known.setdefault(members, result) is result


def test_a_cover_that_is_called_exact_is_the_smallest():
    rng = random.Random(0)
    for _ in range(100):
        sets = [rng.getrandbits(12) & rng.getrandbits(12) for _ in range(9)]
        universe = functools.reduce(operator.or_, sets)
        covers = (c for size in range(1, 10) for c in itertools.combinations(sets, size))
        best = next(c for c in covers if functools.reduce(operator.or_, c) == universe)
        chosen, exact = set_cover.smallest_cover(sets, universe)
        assert functools.reduce(operator.or_, (sets[i] for i in chosen)) == universe
        assert (len(chosen), exact) == (len(best), True)


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    greedy_trap = [0b000111, 0b111000, 0b011011]
    assert sorted(set_cover.smallest_cover(greedy_trap, 0b111111)[0]) == [0, 1]
    monkeypatch.setattr(set_cover, "MAX_BRANCHES", 1)
    assert set_cover.smallest_cover(greedy_trap, 0b111111) == ([2, 0, 1], False)


def test_the_smallest_set_serves_the_same_calls(tmp_path):
    smallest, kept = rows_of(tmp_path, "smallest: true"), rows_of(tmp_path, "smallest: {keep: [hdim]}")
    assert served(smallest) == served(kept) == served(rows_of(tmp_path))
    assert (len(smallest.instances), len(kept.instances), smallest.cover) == (3, 6, "exact")


def test_a_domain_and_only_narrow_what_the_smallest_set_serves(tmp_path):
    domain = "must_serve: {traits: {dtype: bf16, bias: no}, where: not mask and d <= 20 and n % 32 == 0}"
    assert names(rows_of(tmp_path, f"smallest: true\n{domain}")) == ["rows_bf16_d32_no_small_t64"]
    narrowed = rows_of(tmp_path, "smallest: true", only="dtype == 'bf16' and hdim == 32")
    assert names(narrowed) == ["rows_bf16_d32_mask_no_pn_small_t64"]


def test_an_unserved_domain_fails_with_an_example(tmp_path):
    unpadded = "traits: {pad_n: false}\nmust_serve: {traits: {dtype: fp16}, where: n %% %d == 0}"
    assert rows_of(tmp_path, unpadded % 48).instances
    with pytest.raises(KernelmillError, match=r"mine.yaml:6: calls that must be served(?s:.*)n=8 ") as caught:
        rows_of(tmp_path, unpadded % 8)
    assert caught.value.exit_code == 1


def test_lost_calls_are_those_of_brute_force(tmp_path):
    old, new = rows_of(tmp_path), rows_of(tmp_path, "where: bias == 'no' and (hdim == 32 or not pad_n)")
    groups = lost_calls(old, new)
    lost = [call for call, a, b in zip(CALLS, served(old), served(new), strict=True) if a and not b]
    assert sum(g.combinations for g in groups) == len({str(demanded(old.blueprint, call)) for call in lost})
    assert all(serving(old, "rows", g.example) and not serving(new, "rows", g.example) for g in groups)
    assert {g.every_size: g.traits["bias"] for g in groups} == {True: ("on",), False: ("no",)}
    assert lost_calls(new, old) == []


def test_an_instance_is_dropped_only_where_others_serve(tmp_path):
    space = space_of(write(tmp_path))
    spare, needed = "rows_bf16_d32_no_small_t64", "rows_bf16_d64_mask_no_pn_small_t64"
    left = drop_where_served(space, {"gfx942": {spare, needed}}).instances()
    assert space.instances().keys() - left.keys() == {spare}


@pytest.mark.parametrize("seed", range(3))
def test_the_coverage_check_agrees_with_the_c_dispatcher(build_library, tmp_path, seed):
    rng, target = random.Random(seed), "emu-gfx942"
    everything = space_of(TOY / "library.yaml", target).instances()
    chosen = {"blueprint": str(TOY / "scale.yaml"), "instances": rng.sample(sorted(everything), 7)}
    config = tmp_path / "subset.yaml"
    config.write_text(json.dumps({"version": 1, "operators": {"scale": chosen}}))
    library, space = CLibrary(build_library(config)), space_of(config, target).operators["scale", target]
    table = build_table(space)
    service = Service(table, classes_for([table]))
    claimed, outcomes = service.served(), set()
    classes = service.classes
    every_class = [classes.example(classes.all.with_bits(1 << index)) for index in range(classes.count)]
    random_sizes = [
        {"m": rng.randint(1, 32), "n": rng.choice([1, 32, 64]) * rng.randint(1, 12)} for _ in range(100)
    ]
    for facts in every_class + random_sizes:
        for dtype, shifted, staged in itertools.product(range(2), [False, True], [False, True]):
            call = Call({"dtype": DTYPES[dtype], "shifted": shifted, "staged": staged}, facts)
            traits = demanded(space.blueprint, call)
            covered = bool(
                traits and claimed[key_of(space.blueprint.keyed, traits)] & service.classes.like(facts)
            )
            args = scale_args(facts["m"], facts["n"], dtype=dtype, shift=shifted, staged=staged)
            assert (library.select(args) is not None) == covered, call
            outcomes.add(covered)
    assert outcomes == {False, True}
