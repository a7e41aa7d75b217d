"""Reads one kernel of a blueprint. What its pipelines declare becomes choices, rules and guards."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product

from kernelmill.blueprint import axes
from kernelmill.blueprint.expression import names_in
from kernelmill.blueprint.file_format import (
    CostSection,
    DefaultSection,
    KernelSection,
    PipelineSection,
    RuleSection,
)
from kernelmill.blueprint.host_function import read_host_function
from kernelmill.blueprint.model import (
    PIPELINE,
    Axis,
    Cost,
    Default,
    Expression,
    Kernel,
    Pipeline,
    Rule,
    Value,
)
from kernelmill.blueprint.pipeline_choices import read_choices
from kernelmill.blueprint.targets import load_features
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import InputError, spell, unknown

MAX_IN_A_DEFAULT = 100


def read_rules(sections: Mapping[str, RuleSection], document: Document) -> tuple[Rule, ...]:
    return tuple(
        Rule(name, Expression(section.require, document.at(name, "require")), section.because)
        for name, section in sections.items()
    )


def read_kernel(
    name: str,
    operator: str,
    section: KernelSection,
    traits: Mapping[str, Axis],
    operator_rules: Iterable[Rule],
    document: Document,
) -> Kernel:
    own = _traits(section, traits, document / "traits")
    choices, choices_by_pipeline = read_choices(section, traits, own, document)
    host_function = read_host_function(section, document)
    _check_header(section.header, own | choices, document)
    rules = [rule for rule in operator_rules if names_in(rule.require) & traits.keys() <= own.keys()]
    rules += [_only_rule(axis, axis.only) for axis in (own | choices).values() if axis.only]
    rules += read_rules(section.rules, document / "rules")
    defaults = list(_defaults(section.defaults, choices, document / "defaults"))
    pipelines = {}
    for key, declared in section.pipelines.items():
        entry, its_choices = document / "pipelines" / key, choices_by_pipeline[key]
        _check_header(declared.header, own | its_choices, entry)
        pipelines[key] = Pipeline(
            name=key,
            header=declared.header or section.header,
            type=declared.type or section.type,
            needs=tuple(declared.needs),
            choices=its_choices,
            lets=_lets(declared.let, entry / "let"),
            guards=_expressions(declared.guards, entry / "guards"),
        )
        rules += [
            replace(rule, name=f"{key}_{rule.name}", pipeline=key)
            for rule in _pipeline_rules(key, declared, own, entry)
        ]
        for default in _defaults(declared.defaults, its_choices, entry / "defaults"):
            defaults.append(replace(default, use={PIPELINE: key} | default.use))
    return Kernel(
        name=name,
        operator=operator,
        header=section.header,
        type=section.type,
        traits=tuple(own.values()),
        choices=tuple(choices.values()),
        lets=_lets(section.let, document / "let"),
        rules=tuple(rules),
        guards=_expressions(section.guards, document / "guards"),
        defaults=tuple(defaults),
        location=document.at(),
        host_function=host_function,
        pipelines=pipelines,
        costs=_costs(section, document),
    )


def _costs(section: KernelSection, document: Document) -> dict[str | None, Cost]:
    def read(written: CostSection, entry: Document, base: Cost) -> Cost:
        lets, parts = _lets(written.let, entry / "let"), _expressions(written.parts, entry / "parts")
        return Cost(base.lets | lets, base.parts | parts)

    shared = read(section.cost, document / "cost", Cost({}, {}))
    costs: dict[str | None, Cost] = {
        key: read(declared.cost, document / "pipelines" / key / "cost", shared)
        for key, declared in section.pipelines.items()
    } or {None: shared}
    lacking = [key for key, cost in costs.items() if not cost.parts]
    if len(lacking) == len(costs):
        return {}
    if lacking:
        cause = f"other pipelines have a cost and {lacking[0]} has none; give it or the kernel one"
        raise InputError(cause, document.at("pipelines", lacking[0]))
    return costs


def _traits(section: KernelSection, traits: Mapping[str, Axis], document: Document) -> dict[str, Axis]:
    axes.check_distinct(section.traits, document)
    for index, trait in enumerate(section.traits):
        if trait not in traits:
            raise unknown("trait", trait, traits, document.at(index))
    own = {trait: traits[trait] for trait in section.traits}
    for axis in own.values():
        fields = {value for record in axis.records.values() for value in record.values()}
        if needed := [other for other in traits if other in fields and other not in own]:
            raise InputError(f"{axis.name} names '{needed[0]}', so list that too", document.at())
    return own


def _check_header(header: str, known: Mapping[str, Axis], document: Document) -> None:
    for axis in re.findall(r"\{(\w+)\}", header):
        if axis not in known:
            raise unknown("axis", axis, known, document.at("header"))


def _expressions(texts: Mapping[str, str], document: Document) -> dict[str, Expression]:
    return {name: Expression(text, document.at(name)) for name, text in texts.items()}


def _lets(texts: Mapping[str, str], document: Document) -> dict[str, Expression]:
    for name in texts:
        axes.check_name(name, document.at(name))
    return _expressions(texts, document)


def _among(axis: Axis, values: Iterable[Value]) -> tuple[str, str]:
    """That an axis has one of these values, as an expression and in words."""
    return f"{axis.name} in {list(values)}", f"{axis.name}={'|'.join(map(spell, values))}"


def _only_rule(axis: Axis, values: tuple[Value, ...]) -> Rule:
    condition, words = _among(axis, values)
    return Rule(f"only_{axis.name}", Expression(condition, axis.location), f"the blueprint keeps {words}")


def _pipeline_rules(
    name: str, section: PipelineSection, traits: Mapping[str, Axis], document: Document
) -> Iterator[Rule]:
    for index, feature in enumerate(section.needs):
        if feature not in load_features():
            raise unknown("feature", feature, load_features(), document.at("needs", index))
    if section.needs:
        condition = " and ".join(f"target.{feature}" for feature in section.needs)
        because = f"the {name} pipeline needs a target with {' and '.join(section.needs)}"
        yield Rule("needs", Expression(condition, document.at("needs")), because)
    for trait in section.takes:
        if trait not in traits:
            raise unknown("trait of this kernel", trait, traits, document.at("takes", trait))
    limits = []
    for axis in traits.values():
        if not isinstance(written := section.takes.get(axis.name, axis.values[:1]), str):  # "all"
            taken = [axes.find_value(axis, value, document.at("takes", axis.name)) for value in written]
            limits += [_among(axis, taken)] if set(taken) != set(axis.values) else []
    if limits:
        conditions, words = zip(*limits, strict=True)
        because = f"the {name} pipeline takes only {' '.join(words)}"
        yield Rule("takes", Expression(" and ".join(conditions), document.at("takes")), because)
    yield from read_rules(section.rules, document / "rules")


def _defaults(
    sections: list[DefaultSection], choices: Mapping[str, Axis], listing: Document
) -> Iterator[Default]:
    for index, section in enumerate(sections):
        document, options = listing / index, []
        for name, written in section.use.items():
            if name not in choices:
                raise unknown("choice", name, choices, document.at("use", name))
            options.append(
                [axes.find_value(choices[name], value, document.at("use", name)) for value in written]
            )
        if math.prod(map(len, options)) > MAX_IN_A_DEFAULT:
            raise InputError(f"one entry stands for at most {MAX_IN_A_DEFAULT} defaults", document.at("use"))
        when, prefer = (
            document.expression("when", section.when),
            document.expression("prefer", section.prefer),
        )
        for values in product(*options):
            yield Default(
                dict(zip(section.use, values, strict=True)), when, prefer, document.at(), section.challenger
            )
