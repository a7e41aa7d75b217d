"""Profile CSVs as a frame of checked rows. docs/profiling.md describes their columns."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from kernelmill.analyse.numbers import parse_numbers
from kernelmill.errors import InputError, Location, unknown
from kernelmill.profile.columns import VERSION, axis_column, is_cut_short, read_profile_sheet
from kernelmill.profile.sheets import folded

STATUSES = ("passed", "incorrect", "not_verified", "not_supported", "failed")

_TEXTS = ("operator", "problem", "kernel", "instance", "instances", "status", "target", "device")
_TEXTS_OF_TUNING = ("source_hash", "sizes", "choices")
_FLAGS = ("dispatched", "tunable", "emulated")
_FRACTIONS = ("time_ms", "time_spread_ms", "tflops", "gbps", "compile_seconds")
_INTEGERS = ("version", "serves_steps", "registers", "spill_bytes")
_OPTIONAL_INTEGERS = {name: f"run.{name}" for name in ("compared", "outputs", "default", "tunables")}
_REQUIRED = (*_TEXTS, *_TEXTS_OF_TUNING, *_FLAGS, *_FRACTIONS, *_INTEGERS)
# Spreadsheets write booleans in their own language.
_BOOLEANS = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"), "true")
_BOOLEANS |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), "false")
_FLAG_WORDS = _BOOLEANS | {"1": "true", "yes": "true", "0": "false", "no": "false", "": "false"}


def read_profiles(paths: Sequence[Path], warn: Callable[[str], None]) -> pd.DataFrame:
    """The rows of all files. Beside the fixed columns, each has:

    `where`, its file and line; `given`, the options that are not at their defaults;
    `traits`, the demanded values of its kernel's keyed traits; `sizes`, `facts`, `choices` and
    the parts of its `cost`. These five are tuples of (name, value) pairs, so that they can be grouped by.
    """
    rows = pd.concat([_read_profile(path, warn) for path in paths], ignore_index=True)
    return respelt(rows, rows)


def respelt(rows: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    """Gives problems from before their operator gained options the text that they have in `newer`."""

    def options(text: str) -> dict[str, str]:
        return dict(word.partition("=")[::2] for word in text.split())

    known = {
        (operator, *options(text))
        for operator, text in set(zip(rows["operator"], rows["problem"], strict=True))
    }
    texts = {}
    for operator, text, given in sorted(
        set(zip(newer["operator"], newer["problem"], newer["given"], strict=True))
    ):
        own = options(text)
        for known_operator, *names in known:
            if known_operator == operator and options(given).keys() <= {*names} < own.keys():
                texts[operator, " ".join(f"{name}={own[name]}" for name in names)] = text
    pairs = zip(rows["operator"], rows["problem"], strict=True)
    return rows.assign(problem=[texts.get(pair, pair[1]) for pair in pairs]) if texts else rows


def _read_cells(path: Path, warn: Callable[[str], None]) -> tuple[pd.DataFrame, str]:
    """Text by line number, and the separator."""
    if (sheet := read_profile_sheet(path)) is None:
        fix = "give a CSV that `kernelmill profile --csv` wrote; from a spreadsheet, save it as CSV UTF-8"
        raise InputError(f"has no header row with the columns of a profile; {fix}", Location(str(path)))
    names = _column_names(sheet.header, Location(str(path), sheet.header_line))
    if is_cut_short(sheet):
        warn(f"{path}:{sheet.rows.popitem()[0]}: the last row was cut short; it is ignored")
    tidied = cache(lambda cell: " ".join(cell.split()))
    for line, row in sheet.rows.items():
        row[:] = map(tidied, row)
        if any(row[len(names) :]):
            raise InputError("the row has more cells than the header", Location(str(path), line))
        row[:] = row[: len(names)] + [""] * (len(names) - len(row))
    rows = {line: row for line, row in sheet.rows.items() if sum(map(bool, row)) > 1}  # one cell is a remark
    frame = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
    return frame.drop(columns="", errors="ignore"), sheet.separator


def _column_names(header: list[str], location: Location) -> list[str]:
    """Axes and facts keep their case, unless the whole header has been given another."""
    names = [name.strip() for name in header]
    if not set(_REQUIRED) <= set(names):
        names = list(map(folded, names))
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"two columns are called {twice[0]}", location)
    if missing := [name for name in _REQUIRED if name not in names]:
        raise InputError(f"the header lacks {', '.join(missing)}; keep every column of a profile", location)
    return names


def _read_profile(path: Path, warn: Callable[[str], None]) -> pd.DataFrame:
    cells, separator = _read_cells(path, warn)
    optional = (*_OPTIONAL_INTEGERS.values(), "run.cost", "run.competes")
    cells = cells.assign(**{column: "" for column in optional if column not in cells})
    if cells.empty:
        raise InputError("has no rows", Location(str(path)))
    where = pd.Series([Location(str(path), line) for line in cells.index], cells.index, dtype=object)
    size_columns = {name: _column(cells, f"fact.{name}", where) for name in _names(cells["sizes"])}
    # A fit says for which facts it holds. Only the rows with a cost need them all.
    fact_columns = [name for name in cells.columns if name.startswith("fact.") and any(cells["run.cost"])]
    numbers = parse_numbers(
        cells,
        _FRACTIONS,
        (*_INTEGERS, *_OPTIONAL_INTEGERS.values(), *dict.fromkeys([*size_columns.values(), *fact_columns])),
        separator,
        str(path),
    )
    if (other := numbers["version"] != VERSION).any():
        found = cells["version"][other].iloc[0]
        raise InputError(f"a row of version '{found}'; this kernelmill reads {VERSION}", where[other].iloc[0])
    frame = cells[[*_TEXTS, "source_hash"]].assign(
        **{name: numbers[name] for name in (*_FRACTIONS, *_INTEGERS)},
        **{name: _words(cells[name], _FLAG_WORDS, where) == "true" for name in _FLAGS},
        status=_words(cells["status"], {status: status for status in STATUSES}, where),
        competes=_words(cells["run.competes"], _FLAG_WORDS, where) == "true",
        message=cells.get("message", ""),
        where=where,
        given=cells["run.options"] if "run.options" in cells else cells["problem"],
        **{name: numbers[column] for name, column in _OPTIONAL_INTEGERS.items()},
    )
    _check_rows(frame)
    _check_problem_texts(cells, where)
    sizes = pd.DataFrame({name: numbers[column] for name, column in size_columns.items()}, cells.index)
    pairs = {
        "traits": _traits(cells),
        "choices": _choices(cells, where),
        "sizes": _sizes(frame, cells, sizes),
        "facts": _facts({name.removeprefix("fact."): numbers[name] for name in fact_columns}, len(cells)),
        "cost": list(map(_cost, cells["run.cost"], where)),
    }
    return frame.join(pd.DataFrame(pairs, frame.index))


def _check_rows(frame: pd.DataFrame) -> None:
    ran = frame["status"] != "not_supported"
    for column in ("operator", "problem", "target", "kernel", "instance", "instances"):
        if (empty := (frame[column] == "") & (ran | (column in ("operator", "problem", "target")))).any():
            raise InputError(f"{column} is empty", frame["where"][empty].iloc[0])
    owners = frame.drop_duplicates(["operator", "kernel"])
    plain = [re.sub(r"\W", "", normalize("NFKC", name)).lower() for name in owners["operator"]]
    if (again := owners.assign(plain=plain).duplicated(["plain", "kernel"])).any():
        row = owners[again].iloc[0]
        raise InputError(f"the operator {row['operator']} is spelt otherwise in an earlier row", row["where"])
    if (instant := frame["time_ms"] == 0).any():
        cause = "time_ms is 0; if a spreadsheet rounded it, save the file with all its decimals"
        raise InputError(cause, frame["where"][instant].iloc[0])


def _check_problem_texts(cells: pd.DataFrame, where: "pd.Series") -> None:
    """Rows are compared by this text, so an edit to it would take a row out of its problem's contest."""
    options = [column for column in cells.columns if column.startswith(("problem.", "call."))]
    firsts = cells.drop_duplicates(["operator", "problem"])
    # A spreadsheet may round the options' own cells, so a difference in numbers alone proves nothing.
    firsts = firsts.assign(words=[re.sub(r"=[-+\d.e]+(?= |$)", "", text) for text in firsts["problem"]])
    firsts = firsts.drop_duplicates(["operator", "words", *options])
    if options and (again := firsts.duplicated(["operator", *options])).any():
        cause = (
            "`problem` is spelt otherwise here than in an earlier row with the same options; was it edited?"
        )
        raise InputError(cause, where[firsts.index[again][0]])


def _words(column: "pd.Series[str]", meanings: dict[str, str], where: "pd.Series") -> "pd.Series[str]":
    words = column.map(lambda text: meanings.get(text.lower().replace(" ", "_"), ""))
    if (strange := words == "").any():
        known = dict.fromkeys(meanings.values())
        raise unknown(str(column.name), column[strange].iloc[0][:40], known, where[strange].iloc[0])
    return words


def _names(lists: "pd.Series[str]") -> list[str]:
    return list(dict.fromkeys(name for text in lists.unique() for name in text.split()))


def _column(cells: pd.DataFrame, name: str, where: "pd.Series") -> str:
    if name not in cells and name.lower() not in cells:
        cause = f"the header lacks {name}; keep every column of a profile"
        raise InputError(cause, Location(where.iloc[0].file))
    return name if name in cells else name.lower()


def _axis_value(text: str) -> str:
    """As the profiler spelt it. Axes hold words and integers, so any mark is a spreadsheet's."""
    if re.fullmatch(r"\d+[.,]0{1,2}|\d{1,3}([.,\s'’]\d{3})+([.,]0{1,2})?", text):
        return re.sub(r"[.,]0{1,2}$|\D", "", text)
    return _BOOLEANS.get(text.lower(), text)


def _values(cells: pd.DataFrame, column: str) -> list[str]:
    spelt = {text: _axis_value(text) for text in cells[column].unique()}
    return [spelt[text] for text in cells[column]]


def _traits(cells: pd.DataFrame) -> list[tuple[tuple[str, str], ...]]:
    """A kernel has a trait when the row has a value in that axis's own column."""
    names = sorted(column.removeprefix("call.") for column in cells.columns if column.startswith("call."))
    columns = {
        name: (_values(cells, f"call.{name}"), list(cells[axis_column(name)]))
        for name in names
        if axis_column(name) in cells
    }
    return [
        tuple(
            (name, demanded[row]) for name, (demanded, own) in columns.items() if demanded[row] and own[row]
        )
        for row in range(len(cells))
    ]


def _choices(cells: pd.DataFrame, where: "pd.Series") -> list[tuple[tuple[str, str], ...]]:
    names = _names(cells["choices"])
    columns = {name: _values(cells, _column(cells, axis_column(name), where)) for name in names}
    return [
        tuple((name, columns[name][row]) for name in own.split() if columns[name][row])
        for row, own in enumerate(cells["choices"])
    ]


def _facts(columns: dict[str, "pd.Series[float]"], count: int) -> list[tuple[tuple[str, int], ...]]:
    lists = {name: list(column) for name, column in columns.items()}
    return [
        tuple((name, int(own[row])) for name, own in lists.items() if not pd.isna(own[row]))
        for row in range(count)
    ]


def _cost(text: str, where: Location) -> tuple[tuple[str, float], ...]:
    try:
        return tuple((name, float(time)) for name, time in (word.split("=") for word in text.split()))
    except ValueError:
        raise InputError(
            f"run.cost is '{text[:40]}', not parts such as start=1.5; was it edited?", where
        ) from None


def _sizes(
    frame: pd.DataFrame, cells: pd.DataFrame, sizes: pd.DataFrame
) -> list[tuple[tuple[str, int], ...]]:
    columns = {str(name): list(sizes[name]) for name in sizes}
    found = []
    for row, (own, instance) in enumerate(zip(cells["sizes"], frame["instance"], strict=True)):
        names = own.split() if instance else []
        if empty := [name for name in names if pd.isna(columns[name][row])]:
            raise InputError(f"fact.{empty[0]} is empty", frame["where"].iloc[row])
        found.append(tuple((name, int(columns[name][row])) for name in names))
    return found
