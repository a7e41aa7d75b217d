"""A profile CSV that is being written. A row goes out as soon as it is known, so a sweep can resume."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kernelmill.errors import InputError, Location
from kernelmill.profile.columns import COLUMNS, VERSION, Row, is_cut_short, read_profile_sheet
from kernelmill.user_files import exclusive, failures_of, has_content, is_stream, write_output


class Results:
    """Without a path, rows go nowhere. Nothing is written before the first call of `keep`."""

    def __init__(self, path: Path | None, columns: Sequence[str], overwrite: bool) -> None:
        old_columns, self.rows = _read(path, overwrite) if path and has_content(path) else ([], [])
        self.path, self._columns = path, list(dict.fromkeys([*old_columns, *columns]))
        self._file: io.FileIO | None = None

    def keep(self, rows: list[Row]) -> None:
        """Makes these the only rows so far."""
        unchanged, self.rows = self._file and len(rows) == len(self.rows), rows
        if not self.path or unchanged:
            return
        text = self._text([{name: name for name in self._columns}, *rows])
        self.close()
        if not (stream := is_stream(self.path)):
            write_output(self.path, text)
        with failures_of(self.path):
            self._file = io.FileIO(self.path, "a")
        if stream:
            self._append(text)

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self._append(self._text([row]))

    def close(self) -> None:
        if self.path and self._file:
            with failures_of(self.path):
                self._file.close()

    def _append(self, text: bytes) -> None:
        if not (self.path and self._file):
            return
        written = 0
        with failures_of(self.path):
            try:
                while written < len(text):
                    written += self._file.write(text[written:])
            except OSError:
                if not is_stream(self.path):  # half a row could pass for a whole one
                    self._file.truncate(self._file.tell() - written)
                raise

    def _text(self, rows: Sequence[Row]) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()


@contextmanager
def open_results(path: Path | None, columns: Sequence[str], overwrite: bool) -> Iterator[Results]:
    with ExitStack() as stack:
        if path:
            stack.enter_context(exclusive(path, "sweep"))
        results = Results(path, columns, overwrite)
        stack.callback(results.close)
        yield results


def _read(path: Path, overwrite: bool) -> tuple[list[str], list[Row]]:
    """Only a profile is ever replaced, and only one that can be written back as it is gets more rows."""

    def refusal(cause: str, line: int = 0) -> InputError:
        return InputError(f"{cause}; give --csv another name", Location(str(path), line))

    if (sheet := read_profile_sheet(path)) is None:
        raise refusal("is not a profile, so it is left alone")
    if overwrite:
        return [], []
    header, rows = sheet.header, sheet.rows
    if (sheet.separator, sheet.header_line) != (",", 1) or not {*COLUMNS} <= {*header}:
        raise refusal("was saved by another program: `report` and `tune` read it, but no rows can be added")
    if len({*header}) < len(header):
        raise refusal("two columns have one name", 1)
    if is_cut_short(sheet):
        rows.popitem()
    for line, row in rows.items():
        if len(row) != len(header) or row[header.index("version")] != str(VERSION):
            raise refusal(f"this is no row of version {VERSION}", line)
        if "\ufffd" in "".join(row):
            raise refusal("this row is not UTF-8", line)
    return header, [dict(zip(header, row, strict=True)) for row in rows.values()]
