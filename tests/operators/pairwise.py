"""A few combinations of values that between them hold every pair."""

import itertools
import random


def pairs_of(combination):
    return set(itertools.combinations(sorted(combination.items(), key=lambda item: item[0]), 2))


def pairwise(axes, allowed, seed):
    """Greedy, from a seeded pool of the combinations that `allowed` accepts."""
    generator = random.Random(seed)
    every = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    valid = [combination for combination in every if allowed(**combination)]
    sample = generator.sample(valid, min(len(valid), 1000))
    # Sets of pairs are the bits of integers: every test run collects these cases, so this must be quick.
    bits = {}
    pool = [
        (each, sum(bits.setdefault(pair, 1 << len(bits)) for pair in itertools.combinations(each.items(), 2)))
        for each in sample
    ]
    missing, chosen = sum(bits.values()), []
    while missing:
        combination, pairs = max(pool, key=lambda entry: (entry[1] & missing).bit_count())
        chosen.append(combination)
        missing &= ~pairs
    return chosen + _for_rare_pairs(axes, valid, set(bits))


def _for_rare_pairs(axes, valid, covered):
    """The pool can lack a pair that few combinations have."""
    chosen = []
    for first, second in itertools.combinations(axes, 2):
        for one, other in itertools.product(axes[first], axes[second]):
            if ((first, one), (second, other)) not in covered:
                having = (each for each in valid if each[first] == one and each[second] == other)
                if found := next(having, None):
                    chosen.append(found)
                    covered.update(itertools.combinations(found.items(), 2))
    return chosen
