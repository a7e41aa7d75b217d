"""The templates, and the filters that keep a user's words harmless in C and C++."""

import re
from functools import cache
from pathlib import Path

import jinja2

from kernelmill.blueprint.model import Value
from kernelmill.errors import spell

TEMPLATES = Path(__file__).parent / "templates"

# C++20's keywords, and the macros that compilers predefine without an underscore.
RESERVED = frozenset((TEMPLATES / "reserved_words.txt").read_text(encoding="utf-8").split())


def identifier(word: Value, scope: str = "") -> str:
    """A word as the name of a member of the struct `scope`: `128x64` is `_128x64`, `auto` is `auto_`."""
    name = spell(word).replace("-", "minus_")
    if name[0].isdigit():
        return f"_{name}"
    return f"{name}_" if name in RESERVED or name == scope else name


def camel_case(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))


def comment(text: str) -> str:
    """Text for the inside of a one-line `/* */`. `??/` is a backslash in C99."""
    return re.sub(r"(\*(?=/)|/(?=\*)|\?(?=\?))", r"\1 ", " ".join(text.split()))


def string_literal(text: str) -> str:
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode())
    return '"' + "".join(plain).replace("\\042", '\\"') + '"'


@cache
def template(name: str) -> jinja2.Template:
    return _environment().get_template(f"{name}.j2")


def render(name: str, /, **context: object) -> str:
    return template(name).render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        identifier=identifier,
        camel_case=camel_case,
        comment=comment,
        string_literal=string_literal,
        spell=spell,
    )
    return environment
