"""Finds the instances that each case would run in a shipped library, and builds just those, all at once."""

import itertools
import json
import re
from dataclasses import replace
from functools import cache
from operator import ne

import yaml

import kernelmill
from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest
from kernelmill.errors import KernelmillError
from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import KernelSpace
from kernelmill.space.serving.candidates import Tiers
from kernelmill.space.serving.dispatch import build_table, serving
from kernelmill.space.serving.keys import demanded
from operators.buffers import Buffers
from operators.harness import AMD

PROBE = "fmha_fwd_appendkv"  # the quickest to compile; any one instance brings all the host code
# A tenth of an emulator instance's compile goes to unwind tables and C++ libraries that it never uses.
QUICKER = ["-fno-exceptions", "-fno-asynchronous-unwind-tables", "-nodefaultlibs"]
shipped_config = cache(load_config)


@cache
def operator_space(config, operator, target, only=None):
    condition = f"operator == '{operator}'" + (f" and ({only})" if only else "")
    return enumerate_library(shipped_config(config), [target], condition).operators[operator, target]


@cache
def tiers_of(*which_space):
    return {name: Tiers(k.kernel, k.instances) for name, k in operator_space(*which_space).kernels.items()}


def every_choice(operator, target, traits):
    """All the choices, for one value of each of these traits."""
    config = shipped_config("full")
    entry = config.operators[operator]
    subsets = tuple(replace(subset, choices="all") for subset in entry.subsets)
    config = replace(config, operators={operator: replace(entry, subsets=subsets)})
    only = " and ".join(f"{name} == {json.dumps(value)}" for name, value in traits.items())
    return enumerate_library(config, [target], only or None).operators[operator, target]


def narrowed(space, call, tiers):
    """The space with only the instances that serve the call, and the tuned winners of its traits."""
    traits, kernels = demanded(space.blueprint, call), {}
    assert traits, f"nothing serves {call}"
    for name, whole in space.kernels.items():
        own = {axis.name: traits[axis.name] for axis in whole.kernel.keyed}
        near = sorted(itertools.chain(*tiers[name](tuple(own.values()))))
        winners = tuple(each for each in whole.winners if each.traits.items() <= own.items())
        kernels[name] = KernelSpace(whole.kernel, [whole.instances[index] for index in near], winners)
    return keeping(replace(space, kernels=kernels), lambda each: holds(each.guard, call))


def holds(guard, call):
    return all(atom.holds(call.facts[atom.fact]) for atom in guard)


def keeping(space, keep):
    kernels = {
        name: replace(kernel, instances=list(filter(keep, kernel.instances)))
        for name, kernel in space.kernels.items()
    }
    return replace(space, kernels=kernels)


def dispatch(space, call):
    return build_table(space).select(call)


def for_each_pipeline(space, call):
    first = dispatch(space, call)
    assert first, f"nothing serves {call}"
    variants = [first]
    for instance in (each for each in first if "pipeline" in each.axes):
        for pipeline in sorted({each["pipeline"] for each in space.kernels[instance.kernel.name].instances}):
            chosen = dispatch(
                keeping(space, lambda each, p=pipeline: each.axes.get("pipeline", p) == p), call
            )
            if chosen and chosen not in variants:
                variants.append(chosen)
    return variants


def choice_values(instance):
    values = ((axis.name, instance[axis.name]) for axis in instance.kernel.choices)
    return {(instance.kernel.name, name, value) for name, value in values if value is not None}


def for_each_choice(space, call, taken):
    """Variants of dispatch's choice that, between them, take each choice value not yet in `taken`."""
    first = dispatch(space, call)
    assert first, f"nothing serves {call}"
    variants = []
    for place, chosen in enumerate(first):
        keyed = {axis.name: chosen[axis.name] for axis in chosen.kernel.keyed}
        others = every_choice(
            space.blueprint.operator, space.target.name, {"kernel": chosen.kernel.name, **keyed}
        )
        pool = serving(others, chosen.kernel.name, call)
        pool.sort(key=lambda each, like=chosen: sum(map(ne, each.values, like.values)))
        while choice_values(best := max(pool, key=lambda each: len(choice_values(each) - taken))) - taken:
            taken |= choice_values(best)
            variants.append([*first[:place], best, *first[place + 1 :]])
    return variants or [first]


def build_instances(instances, target, folder):
    operators = {}
    for instance in {each.name: each for each in instances}.values():
        present = {name: [value] for name, value in instance.axes.items() if value is not None}
        subset = {"kernels": [instance.kernel.name]}
        for key, axes in (("traits", instance.kernel.traits), ("choices", instance.kernel.choices)):
            subset[key] = {axis.name: present[axis.name] for axis in axes if axis.name in present}
        operators.setdefault(instance.kernel.operator, {"subsets": []})["subsets"].append(subset)
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "library.yaml"
    # The other emulators run few cases for each instance, so a quicker compile outweighs a slower run.
    flags = QUICKER if target == AMD else [*QUICKER, "-Og"]
    config.write_text(yaml.safe_dump({"version": 1, "flags": {"emulator": flags}, "operators": operators}))
    return build(BuildRequest(config, out=folder / "out", targets=(target,), keep_going=True)).out


def plan(cases, target, folder):
    """Each case's variants. A call's traits and facts come from a library's own host code."""
    only = f"operator == '{PROBE}' and dtype == 'fp16' and vector == 1"
    built = build(BuildRequest("full", out=folder / "probe", targets=(target,), only=only))
    probe = kernelmill.load(built.out, target)
    variants, taken = {}, set()
    for case in cases:
        operator, buffers = (
            probe.operator(case.operator),
            Buffers(probe.current_target(), case.seed, blank=True),
        )
        call = operator.prepare(**case.make(buffers, operator.module)).describe()
        if not call.facts:
            variants[case.key] = [[]]
            continue
        which_space = (case.config, case.operator, target, case.only)
        space = narrowed(operator_space(*which_space), call, tiers_of(*which_space))
        if case.every_choice:
            variants[case.key] = for_each_choice(space, call, taken)
        else:
            variants[case.key] = for_each_pipeline(space, call)
    return variants


def plan_and_build(cases, target, folder):
    """The library's folder, each case's variants as lists of names, and why any instance is missing."""
    variants = plan(cases, target, folder)
    needed = [instance for each in variants.values() for variant in each for instance in variant]
    # An operator whose cases launch nothing needs an instance too, or the library would leave it out.
    for name in sorted({case.operator for case in cases} - {each.kernel.operator for each in needed}):
        needed.append(operator_space("full", name, target, None).instances[0])
    names = {
        key: [[instance.name for instance in variant] for variant in each] for key, each in variants.items()
    }
    broken = {}
    while True:
        try:
            working = [instance for instance in needed if instance.name not in broken]
            return str(build_instances(working, target, folder)), names, broken
        except KernelmillError as error:
            named = {instance.name for instance in working} & set(re.findall(r"\w+", str(error)))
            if not named:
                raise
            causes = dict.fromkeys(line.strip() for line in str(error).splitlines() if "error" in line)
            broken |= dict.fromkeys(named, "\n".join(list(causes)[:4]) or str(error))
