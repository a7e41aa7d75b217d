"""The columns of a profile CSV, and opening one. docs/profiling.md is their contract."""

from pathlib import Path

from kernelmill.profile.sheets import Sheet, folded, read_sheet

VERSION = 1
MAX_MEGABYTES = 256
BAD_STATUSES = ("incorrect", "not_supported", "failed")

FROM_MANIFEST = ("registers", "spill_bytes", "lds_bytes", "code_bytes", "compile_seconds", "code_hash")
# Every file of version 1 has these.
COLUMNS = (
    *("version", "operator", "problem", "kernel", "instance", "dispatched", "tunable", "status"),
    *("time_ms", "time_spread_ms", "time_min_ms", "repeats", "tflops", "gbps", "flops", "bytes"),
    *("max_error", "error_ratio", "message", "target", "device", "emulated", "init"),
    *FROM_MANIFEST,
    *("source_hash", "run_hash", "instances", "serves_steps", "sizes", "choices"),
)
# Readers do without these. The dot keeps their names from those of a user's axes.
OPTIONAL_COLUMNS = (
    *("run.command", "run.options", "run.seed", "run.timing"),
    *("run.compared", "run.outputs", "run.default"),
    *("run.cost", "run.competes", "run.tunables"),
)
# These follow from the library's other instances and its costs, so a row that stands gets them anew.
FROM_DISPATCH = ("dispatched", "tunable", "run.default", "run.cost", "run.competes", "run.tunables")

Row = dict[str, str]


def axis_column(axis: str) -> str:
    return f"axis.{axis}" if axis in COLUMNS else axis


def read_profile_sheet(path: Path) -> Sheet | None:
    """None if the file is no profile."""
    sheet = read_sheet(path, COLUMNS.__contains__, MAX_MEGABYTES)
    return sheet if sheet and len({*map(folded, sheet.header)} & {*COLUMNS}) > len(COLUMNS) // 3 else None


def is_cut_short(sheet: Sheet) -> bool:
    """Whether its writer was stopped in the middle of the last row."""
    return sheet.unended_line in sheet.rows and len(sheet.rows[sheet.unended_line]) < len(sheet.header)
