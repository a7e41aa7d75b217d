"""Looks into a built folder: its instances' commands, code objects and assembly."""

import csv
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import zstandard

from kernelmill.build.compilers.code_object import embedded_code_objects
from kernelmill.build.output.commands import COMPILE_COMMANDS, object_name
from kernelmill.build.request import MANIFEST, PRELOAD_LIST
from kernelmill.errors import InputError, KernelmillError, unknown

Row = dict[str, str]


def sanitizer_environment(folder: str | Path) -> dict[str, str]:
    """The variables with which a new process can run the library. None, unless it is a debug build."""
    if not (listed := Path(folder, PRELOAD_LIST)).is_file():
        return {}
    # Python never frees all that it allocates, and a lane's stack is dropped without returning.
    options = "detect_leaks=0:detect_stack_use_after_return=0"
    ours = {"LD_PRELOAD": listed.read_text(), "ASAN_OPTIONS": options}
    return {name: ":".join(filter(None, [value, os.environ.get(name)])) for name, value in ours.items()}


class BuiltFolder:
    """A `target` may be None where the instance was built for only one."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).absolute()
        self._rebuild = f"run `kernelmill build CONFIG --out {shlex.quote(str(folder))}`"
        self.rows: list[Row] = list(csv.DictReader(self._read(MANIFEST).splitlines()))
        if self.rows and not {"name", "target", "code_bytes", "code_hash"} <= self.rows[0].keys():
            raise InputError(f"{self._folder / MANIFEST} is not a build's; {self._rebuild}")

    def row(self, instance: str, target: str | None) -> Row:
        if not (rows := {row["target"]: row for row in self.rows if row["name"] == instance}):
            raise unknown("instance", instance, (row["name"] for row in self.rows))
        if target is None and len(rows) > 1:
            raise InputError(f"{instance} was built for {', '.join(rows)}; choose one with --target")
        if target is not None and target not in rows:
            raise unknown(f"target of {instance}", target, rows)
        return rows[target or next(iter(rows))]

    def command(self, instance: str, target: str | None) -> str:
        """A shell command that compiles the instance, from any folder."""
        entry = self._entry(self.row(instance, target))
        if shlex.split(entry["command"])[-3] == entry["file"]:
            return entry["command"]
        return f"cd {shlex.quote(entry['directory'])} && {entry['command']}"

    def code(self, instance: str, target: str | None) -> bytes:
        """The code object, as the GPU's runtime gets it."""
        row = self.row(instance, target)
        if not self._is_host_function(row):
            return self._stored(row)
        with tempfile.TemporaryDirectory() as name:
            # An emulator's host function is host code throughout.
            whole = self._compile(row, Path(name, "object"))
            return next(embedded_code_objects(whole), whole)

    def assembly(self, instance: str, target: str | None) -> str:
        row = self.row(instance, target)
        with tempfile.TemporaryDirectory() as name:
            path = Path(name, "object")
            if row["target"].startswith("sm_"):
                path.write_bytes(self.code(instance, target))
                return _run([_nvdisasm(), "--print-code", str(path)], path.parent)
            # The compiler's own listing has comments that a disassembly lacks, and zig has no disassembler.
            if self._is_host_function(row):
                device_only = () if row["target"].startswith("emu-") else ("--cuda-device-only",)
                return self._compile(row, path, "-S", *device_only).decode(errors="replace")
            if not _is_code_of(row, self._compile(row, path)):
                raise KernelmillError(
                    f"the sources of {instance} have changed since it was built; {self._rebuild}"
                )
            return self._compile(row, path, "-S").decode(errors="replace")

    def _is_host_function(self, row: Row) -> bool:
        return "-c" in shlex.split(self._entry(row)["command"])

    def _stored(self, row: Row) -> bytes:
        """A pack is zstd frames end to end, whether it lies in the library or beside it."""
        for path in sorted((self._folder / "lib").glob("lib*")):
            if not path.is_symlink():
                for code in _frames(path.read_bytes(), int(row["code_bytes"])):
                    if _is_code_of(row, code):
                        return code
        raise KernelmillError(f"{self._folder / 'lib'} lacks the code of {row['name']}; {self._rebuild}")

    def _compile(self, row: Row, output: Path, *options: str) -> bytes:
        entry = self._entry(row)
        if not Path(entry["file"]).is_file():
            raise InputError(f"{entry['file']} is gone; {self._rebuild}")
        _run([*shlex.split(entry["command"])[:-1], str(output), *options], Path(entry["directory"]))
        return output.read_bytes()

    def _entry(self, row: Row) -> Row:
        if entry := self._commands.get(object_name(row["name"], row["target"])):
            return entry
        raise InputError(f"{self._folder / COMPILE_COMMANDS} lacks {row['name']}; {self._rebuild}")

    @cached_property
    def _commands(self) -> dict[str, Row]:
        text = self._read(COMPILE_COMMANDS)
        try:
            return {entry["output"]: entry for entry in json.loads(text)}
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self._folder / COMPILE_COMMANDS} is not a build's; {self._rebuild}") from None

    def _read(self, name: str) -> str:
        try:
            return (self._folder / name).read_text(errors="replace")
        except FileNotFoundError:
            raise InputError(f"{self._folder} has no {name}; {self._rebuild}") from None


def _is_code_of(row: Row, code: bytes) -> bool:
    return hashlib.sha256(code).hexdigest().startswith(row["code_hash"])


def _frames(content: bytes, size: int) -> Iterator[bytes]:
    """Each zstd frame in `content` that unpacks to `size` bytes."""
    for start in re.finditer(re.escape(zstandard.FRAME_HEADER), content):
        rest = memoryview(content)[start.start() :]
        with suppress(zstandard.ZstdError):  # other bytes that only begin like a frame
            if zstandard.frame_content_size(rest) == size:
                yield zstandard.decompress(rest)


def _nvdisasm() -> str:
    from kernelmill.build.compilers.toolchain import cuda_programs

    if program := next(filter(None, map(shutil.which, cuda_programs("nvdisasm"))), None):
        return program
    raise KernelmillError("NVIDIA assembly needs nvdisasm: run `pip install nvidia-cuda-nvdisasm`")


def _run(argv: list[str], folder: Path) -> str:
    finished = subprocess.run(argv, cwd=folder, capture_output=True, text=True, errors="replace")
    if finished.returncode:
        raise KernelmillError(f"this failed: {shlex.join(argv)}\n{finished.stderr}")
    return finished.stdout
