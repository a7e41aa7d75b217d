"""Asks a compiler what it would run and where it looks for headers.

Its own answer sees through wrapper scripts, configuration files and environment variables alike.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

TIMEOUT_SECONDS = 120
PROGRAM_START_BYTES = 1 << 16
_FOLDER_OPTION = re.compile(r"-[IL]|-[\w-]*isystem|-iquote|-idirafter")
_PATH_WORD = re.compile(r"(?!-D)(-[\w-]+=?|@|)(/.*)")


class Probe(NamedTuple):
    signature: str
    """A digest of the programs that a compile runs, with their options. It holds no path."""
    search_path: tuple[str, ...]
    """The folders with headers that the compiler adds to those of a recipe."""


def probe(argv: Sequence[str], environment: Mapping[str, str], is_nvcc: bool) -> Probe:
    """`argv` has the flags. A compiler that refuses them is left to say so at its first compile."""
    dry_run, verbose = (["--dryrun"], ["-Xcompiler", "-v"]) if is_nvcc else (["-###"], ["-v"])
    empty_file = [*([] if "-x" in argv else ["-x", "c++"]), os.devnull, "-o", "empty"]
    with tempfile.TemporaryDirectory() as folder:
        commands = _messages([*argv, *dry_run, *empty_file], folder, environment)
        search = _messages([*argv, "-E", *verbose, *empty_file], folder, environment)
    words = (word for word in _command_words(commands) if Path(folder).name not in word)
    lists = re.findall(r"search starts here:\n((?: .*\n)*)", search)
    folders = dict.fromkeys(line[1:] for lines in lists for line in lines.splitlines())
    return Probe(words_digest(list(words)), tuple(folders))


def words_digest(words: Sequence[str]) -> str:
    """Of a command, wherever its programs are installed: a file counts by its content, and a folder not."""
    digest = hashlib.sha256()
    for word in words:
        if not (path := _PATH_WORD.fullmatch(word)):
            digest.update(b"" if _FOLDER_OPTION.fullmatch(word) else os.fsencode(word) + b"\0")
            continue
        with suppress(OSError), Path(path[2]).open("rb") as file:
            # Only a file's start is hashed. That is all of a script, and tells two builds of a program apart.
            size = os.fstat(file.fileno()).st_size
            digest.update(f"{path[1]}{size}".encode() + file.read(PROGRAM_START_BYTES))
    return digest.hexdigest()


def _messages(argv: list[str], folder: str, environment: Mapping[str, str]) -> str:
    try:
        finished = subprocess.run(
            argv,
            cwd=folder,
            env={**os.environ, **environment, "LC_ALL": "C", "TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(finished.stderr)


def _command_words(dry_run: str) -> Iterator[str]:
    """g++ and clang start a command with a space. nvcc starts commands, and their variables, with `#$`."""
    variables: dict[str, str] = {}
    for line in re.findall(r"^(?:#\$)? (\S.*)", dry_run, re.MULTILINE):
        if setting := re.fullmatch(r"(\w+)=(.*)", line):
            variables[setting[1]] = setting[2]
            continue
        with suppress(ValueError):  # no command, but a message with an open quote
            first, *options = shlex.split(line)
            program = Template(first).safe_substitute(variables)
            yield shutil.which(program, path=variables.get("PATH")) or program
            yield from (option for option in options if "tmpxft_" not in option)  # nvcc's temporary files
