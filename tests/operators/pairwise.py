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
    pool = [(each, pairs_of(each)) for each in generator.sample(valid, min(len(valid), 1000))]
    missing, chosen = set().union(*(pairs for _, pairs in pool)), []
    while missing:
        combination, pairs = max(pool, key=lambda entry: len(entry[1] & missing))
        chosen.append(combination)
        missing -= pairs
    return chosen
