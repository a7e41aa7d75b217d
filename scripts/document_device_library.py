#!/usr/bin/env python3
"""Rewrites the end of docs/device-library.md with the declarations and comments of the device headers."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from kernelmill.paths import INCLUDE

PAGE = Path(__file__).parents[1] / "docs" / "device-library.md"
MARKER = "<!-- scripts/document_device_library.py writes the rest of this page from the headers. -->\n"
# AMD's back end stands for all three, which define the same names.
HEADERS = (
    "arch/target.h", "arch/elements.h", "arch/amd/execution.h", "arch/amd/arithmetic.h", "arch/amd/memory.h",
    "core/*.h", "warp/product.h", "arch/amd/cdna.h", "warp/cdna/*.h", "warp/hopper/*.h",
)  # fmt: skip
INTERNAL_HEADERS = ("bit_map.h",)
INTERNAL_NAMESPACES = ("detail", "bits", "llvm")
NOISE = re.compile(r"\b(KM_DEVICE|KM_CONSTEXPR|inline|explicit|alignas\(.*?\)(?= [A-Z])) ")
TYPE = re.compile(r"(template <.*?> )?(struct|class) ")


def statements(lines: list[str], indent: str) -> Iterator[list[str]]:
    """Each comment line and declaration at this depth. It relies on clang-format's indentation."""
    statement: list[str] = []
    for line in lines:
        statement.append(line)
        code = line.partition("//")[0].rstrip()
        text = "".join(each.partition("//")[0] for each in statement)
        is_whole = code.endswith((";", "}")) and text.count("{") == text.count("}")
        if is_whole or (len(statement) == 1 and (not code or re.match(r"namespace|}| \w+:$", code))):
            yield [each.removeprefix(indent) for each in statement]
            statement = []


def signature(statement: list[str]) -> str:
    """Without a function's body, a type's members, or a value that takes more than a few words."""
    text = NOISE.sub("", " ".join(line.partition("//")[0].strip() for line in statement))
    text = re.sub(r"(\)( const)?)( : .*| \{.*)", r"\1", text) if not TYPE.match(text) else text.split(" {")[0]
    start = re.match(r"(template <.*?> (?=using|constexpr))?(using|(static )?constexpr) [^(]*?(?= = )", text)
    text = text.removesuffix(";")
    value = text[start.end() :] if start else ""
    return f"{text.removesuffix(value)} = …;" if len(value) > 40 and value.count(" = ") == 1 else f"{text};"


def outline(lines: list[str], indent: str = "", public: bool = True) -> Iterator[str]:
    comments: list[str] = []
    for statement in statements(lines, indent):
        first = statement[0].strip()
        if first.startswith("//"):
            comments.append(indent + first)
            continue
        if scope := re.match(r"(}  // )?namespace (\S+)", first):
            public = bool(scope[1]) or scope[2] not in INTERNAL_NAMESPACES
        elif first in ("public:", "private:"):
            public = first == "public:"
        elif public and first and not first.startswith("static_assert"):
            yield from comments
            text = signature(statement)
            opening = next((number for number, line in enumerate(statement) if line.endswith("{")), None)
            if not indent and TYPE.match(text) and opening is not None:
                members = outline(statement[opening + 1 : -1], "  ", TYPE.match(text)[2] == "struct")
                yield from (f"{text.removesuffix(';')} {{", *members, "};")
            else:
                remark = statement[-1].partition("//")[2]
                yield f"{indent}{text}{'  //' + remark if remark else ''}"
        comments = []


def section(path: Path) -> str:
    summary, _, code = path.read_text(encoding="utf-8").partition("#pragma once")
    lines = re.sub(r"^#(.*\\\n)*.*\n", "", code, flags=re.MULTILINE).splitlines()
    parts = [f"### {path.relative_to(INCLUDE / 'kernelmill')}", re.sub(r"(?m)^// ?", "", summary).strip()]
    if declarations := "\n".join(outline(lines)):
        parts.append(f"```cpp\n{declarations}\n```")
    return "".join(f"\n{part}\n" for part in parts)


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if the page is out of date.")
def main(check: bool) -> None:
    page = PAGE.read_text(encoding="utf-8")
    paths = (path for pattern in HEADERS for path in sorted((INCLUDE / "kernelmill").glob(pattern)))
    sections = (section(path) for path in paths if path.name not in INTERNAL_HEADERS)
    current = page[: page.index(MARKER)] + MARKER + "".join(sections)
    if not check:
        PAGE.write_text(current, encoding="utf-8")
    elif current != page:
        raise click.ClickException(
            f"docs/{PAGE.name} is behind the headers; run scripts/{Path(__file__).name}"
        )


if __name__ == "__main__":
    main()
