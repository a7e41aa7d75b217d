"""Problems from a CSV or YAML file of shapes, or from a trace."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelmill.errors import InputError, Location, spell
from kernelmill.library.calls import Operator
from kernelmill.profile.options import Option
from kernelmill.profile.sheets import folded, read_sheet
from kernelmill.profile.words import MAX_PROBLEMS, OptionSet, Sweep, parse_value, parses
from kernelmill.space.tuning.trace import check_traced, read_trace

MAX_CSV_MEGABYTES = 16
_REMARKS = ("", "#", "name", "note", "notes", "comment", "comments", "remark", "remarks", "description")

Entries = Iterator[tuple[Sweep, Location]]


def read_problems(path: Path, options: OptionSet) -> Entries:
    return _from_yaml(path, options) if path.suffix.lower() in (".yaml", ".yml") else _from_csv(path, options)


def traced_problems(path: Path, operator: Operator, options: OptionSet) -> Entries:
    if not hasattr(operator.module, "from_trace"):
        raise InputError(f"{operator.blueprint.python} has no from_trace, so --trace cannot be used")
    for traced in read_trace(path):
        if traced.operator != operator.name:
            continue
        traced = check_traced(operator.blueprint, traced)
        try:
            problem = operator.module.from_trace(traced.arguments, traced.call.facts)
        except (LookupError, TypeError):
            raise InputError("the call's arguments are incomplete; trace again", traced.location) from None
        yield (
            _sweep(options, {name: (value, traced.location) for name, value in problem.items()}),
            traced.location,
        )


def _sweep(options: OptionSet, entry: dict[Any, tuple[Any, Location]]) -> Sweep:
    sweep: Sweep = {}
    for name, (value, location) in entry.items():
        if spell(name).lower() in _REMARKS or value is None:
            continue
        option, values = options.find(spell(name), location), value if isinstance(value, list) else [value]
        if option.name in sweep:
            raise InputError(f"{option.name} is given twice", location)
        if not values or any(isinstance(each, list | dict) for each in values):
            raise InputError(f"{option.name} must be a value, or a list of values to sweep", location)
        sweep[option.name] = [parse_value(option, spell(each), location) for each in values]
    return sweep


def _from_yaml(path: Path, options: OptionSet) -> Entries:
    from kernelmill.blueprint.yaml_file import read_yaml

    document = read_yaml(path)
    match document.data:
        case {"version": 1, "problems": list(), **others} if not others:
            problems = document / "problems"
        case {"version": "1"}:
            raise InputError("version is the text '1'; write it without quotes", document.at("version"))
        case list():
            problems = document
        case _:
            raise InputError("expected `version: 1` and `problems:`, a list, and nothing else", document.at())
    for index, entry in enumerate(problems.data):
        if not isinstance(entry, dict):
            raise InputError("a problem is a mapping of options to values", problems.at(index))
        located = {name: (value, problems.at(index, name)) for name, value in entry.items()}
        yield _sweep(options, located), problems.at(index)


def _from_csv(path: Path, options: OptionSet) -> Entries:
    sheet = read_sheet(path, lambda name: options.get(name) is not None, MAX_CSV_MEGABYTES)
    if sheet is None:
        names = ", ".join(option.name for option in options.options)
        cause = f"has no header row that names options of {options.owner} ({names})"
        raise InputError(f"{cause}; from a spreadsheet, save it as CSV UTF-8", Location(str(path)))
    if len(sheet.rows) > MAX_PROBLEMS:
        raise InputError(f"has more than {MAX_PROBLEMS:,} problems; split it", Location(str(path)))
    location = Location(str(path), sheet.header_line)
    columns = [None if folded(name) in _REMARKS else options.find(name, location) for name in sheet.header]
    if twice := [option.name for option in columns if option and columns.count(option) > 1]:
        raise InputError(f"two columns give {twice[0]}", location)
    for line, row in sheet.rows.items():
        cells, location = [cell.strip() for cell in row], Location(str(path), line)
        if not cells:
            raise InputError("a quote is not closed", location)
        given = [(option, cell) for option, cell in zip(columns, cells, strict=False) if option and cell]
        # In a column of names, "#1 layer" is a name. Anywhere else a # starts a remark.
        if cells[0].startswith("#") and (columns[0] or not any(parses(*each) for each in given)):
            continue
        if any(cells[len(columns) :]):
            raise InputError("the row has more cells than the header; quote a value with a comma", location)
        if cells[0].lower().rstrip(":") in ("total", "sum"):
            raise InputError("a row of totals is no problem; delete it, or rename it", location)
        if given:
            yield {option.name: [_cell(option, cell, location)] for option, cell in given}, location


def _cell(option: Option, text: str, location: Location) -> Any:
    if re.fullmatch(r"[1-9]\d{0,2}(\s\d{3})+", text) and " " not in text:  # a spreadsheet's no-break spaces
        text = "".join(text.split())
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text):
        fix = f"write {text.replace(',', '')} for one number, or [{text}] for a list"
        raise InputError(f"{option.name}: '{text}' is ambiguous; {fix}", location)
    return parse_value(
        option, text.replace(",", ".") if isinstance(option.default, float) else text, location
    )
