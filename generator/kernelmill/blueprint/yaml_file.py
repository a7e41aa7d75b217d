"""Reads a YAML file and checks it against a model. Every complaint names a file and a line."""

import os
import re
import stat
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from kernelmill.blueprint.model import Expression
from kernelmill.blueprint.yaml_tree import TreeBuilder, read_scalar
from kernelmill.errors import InputError, Location, did_you_mean, spell

MAX_BYTES = 4 * 2**20
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")

ModelT = TypeVar("ModelT", bound=BaseModel)


class Section(BaseModel):
    """A mapping with fixed keys. A key left empty counts as left out."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [info.alias or name for name, info in cls.model_fields.items()]
        for key in data:
            if key not in known:
                raise PydanticCustomError("unknown_key", "", {"key": key, "hint": did_you_mean(key, known)})
        return {key: value for key, value in data.items() if value is not None}


@dataclass(frozen=True)
class Indirections:
    """What a file's paths went through. When one of these changes, they name other files."""

    links: set[Path] = field(default_factory=set)  # absolute, but with symbolic links not followed
    variables: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Document:
    """A YAML file, or one part of it: `document / "kernels" / name`."""

    path: Path
    data: Any
    line: int
    lines: dict[int, dict[Any, int]]  # by the id of a list or mapping, the line of each entry
    files: dict[int, dict[Any, Path]] = field(default_factory=dict)  # the same, where `holding` mixed files
    indirections: Indirections = field(default_factory=Indirections)

    def __truediv__(self, key: Hashable) -> "Document":
        """The entry for a key or an index; this part itself where a shorthand left that level out."""
        line = self.lines.get(id(self.data), {}).get(key) if isinstance(self.data, list | dict) else None
        if line is None or key == "<<":
            return self
        path = self.files[id(self.data)][key] if id(self.data) in self.files else self.path
        return Document(path, self.data[key], line, self.lines, self.files, self.indirections)

    def holding(self, parts: "Mapping[Any, Document] | list[Document]") -> "Document":
        """A mapping or list at this place, made of parts that may come from several files."""
        entries = dict(enumerate(parts)) if isinstance(parts, list) else parts
        values = {key: part.data for key, part in entries.items()}
        data = list(values.values()) if isinstance(parts, list) else values
        self.lines[id(data)] = {key: part.line for key, part in entries.items()}
        self.files[id(data)] = {key: part.path for key, part in entries.items()}
        return Document(self.path, data, self.line, self.lines, self.files, self.indirections)

    def at(self, *keys: Hashable) -> Location:
        return (self / keys[0]).at(*keys[1:]) if keys else Location(str(self.path), self.line)

    def expression(self, key: Hashable, text: str | None) -> Expression | None:
        return None if text is None else Expression(text, self.at(key))

    def path_to(self, written: str, *keys: Hashable, base: Path | None = None) -> Path:
        """What a path names, relative to `base` or this file's folder. It may hold $NAME or ${NAME}."""
        location = self.at(*keys)
        base, written = base or Path(location.file).parent, written.replace("\0", "")

        def value_of(found: re.Match[str]) -> str:
            self.indirections.variables.add(name := found[1] or found[2])
            if not (value := os.environ.get(name)):
                raise InputError(f"{written} needs the environment variable {name}; set it", location)
            # The shell's user means a relative one from the working directory.
            return str(Path(value).absolute()) if found.start() == 0 and os.path.lexists(value) else value

        if "$" in written and not os.path.lexists(base / written):
            written = _VARIABLE.sub(value_of, written)
        if (path := Path(os.path.realpath(base / written))) != Path(os.path.normpath(base / written)):
            self.indirections.links.add(base / written)
        return path

    def existing(self, written: str, *keys: Hashable, folder: bool = False) -> Path:
        path = self.path_to(written, *keys)
        check_exists(path, self.at(*keys), folder)
        return path

    def validate(self, model: type[ModelT], newest: int = 1) -> ModelT:
        version = self.data.get("version") if isinstance(self.data, dict) else None
        if isinstance(version, int) and version > newest:
            cause = f"version {version} needs a newer kernelmill; this one reads version {newest}"
            raise InputError(cause, self.at("version"))
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise self._complaint(error.errors()[0]) from None

    def _complaint(self, error: ErrorDetails) -> InputError:
        keys, context, found = error["loc"], error.get("ctx", {}), error["input"]
        if error["type"] == "unknown_key":
            cause = f"unknown key '{spell(context['key'])}'{context['hint']}"
            return InputError(cause, self.at(*keys, context["key"]))
        if error["type"] == "missing":
            hint = "; start the file with 'version: 1'" if keys == ("version",) else ""
            return InputError(f"key '{keys[-1]}' is missing{hint}", self.at(*keys))
        subject = ".".join(str(key) for key in keys if key != "[key]") or "the file"
        wants_plain = error["type"] in ("literal_error", "int_type", "bool_type")
        if wants_plain and isinstance(found, str) and isinstance(read_scalar(found), int):
            return InputError(f"{subject} is the text '{found}'; write it without quotes", self.at(*keys))
        if error["type"] == "literal_error":
            known = context["expected"].replace("'", "").replace(" or ", ", ").split(", ")
            return InputError(
                f"{subject} cannot be {_describe(found)}{did_you_mean(found, known)}", self.at(*keys)
            )
        wanted = "Input should be a mapping" if error["type"] in ("model_type", "dict_type") else error["msg"]
        wanted = wanted.removeprefix("Value error, ").removeprefix("Input ").replace("a valid ", "a ")
        if error["type"] == "too_short":
            return InputError(f"{subject} must not be empty", self.at(*keys))
        return InputError(
            f"{subject} {wanted.replace('a integer', 'an integer')}, not {_describe(found)}", self.at(*keys)
        )


def check_exists(path: Path, location: Location, folder: bool = False) -> None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        siblings = sorted(sibling.name for sibling in path.parent.glob("*"))
        raise InputError(f"{path} does not exist{did_you_mean(path.name, siblings)}", location) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", location) from None
    if not (stat.S_ISDIR(mode) if folder else stat.S_ISREG(mode)):
        raise InputError(f"{path} is not a {'folder' if folder else 'file'}", location)


def _describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    return "empty" if value is None else f"'{value[:60]}'" if isinstance(value, str) else spell(value)


def read_yaml(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Location(str(path))) from None
    if len(content) > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES // 2**20} MB", Location(str(path)))
    builder = TreeBuilder(str(path), yaml.parse(content, Loader=yaml.CSafeLoader))
    try:
        return Document(path, builder.document(), 1, builder.lines)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, content, error) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise InputError(f"{error.reason}; save the file as UTF-8", Location(str(path), line)) from None


def _syntax_error(path: Path, content: bytes, error: yaml.MarkedYAMLError) -> InputError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    cause = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 != line:
        cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    for number, text in enumerate(content.splitlines()[:line], 1):
        if number == line and text.lstrip(b" ").startswith(b"\t"):
            cause += "; indent with spaces, not tabs"
        if number == line and text.startswith(b"```"):
            cause += "; remove the Markdown fence"
        if number >= line - 1 and "\N{NO-BREAK SPACE}".encode() in text:
            cause += f"; line {number} has a no-break space"
    return InputError(cause, Location(str(path), line))
