"""Which names an operator can have: it becomes a C symbol, a C++ namespace and a Python attribute."""

import keyword
import re

from kernelmill.errors import InputError
from kernelmill.paths import RUNTIME
from kernelmill.render.text import RESERVED

LONGEST = 64


def check_operator_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        near = re.sub(r"[^A-Za-z0-9]+", "_", name).lstrip("_0123456789").rstrip("_") or "my_op"
        raise InputError(
            f"'{name}' cannot name an operator: use a letter, then letters, digits and underscores, "
            f"as in {near[:LONGEST]}"
        )
    if len(name) > LONGEST:
        raise InputError(f"the name has {len(name)} characters, and the limit is {LONGEST}")
    if name in RESERVED or keyword.iskeyword(name) or name.lower() in ("true", "false", "null"):
        raise InputError(f"'{name}' is a word of C++, Python or YAML; try my_{name}")
    if name in _declared_by_the_runtime():
        raise InputError(f"kernelmill's runtime already uses the name '{name}'; try my_{name}")


def _declared_by_the_runtime() -> set[str]:
    """An operator shares the prefix `km_` and the namespace `km::host` with these."""
    text = "\n".join(path.read_text(encoding="utf-8") for path in RUNTIME.glob("*.h"))
    patterns = (
        r"\bkm_(\w+)",
        r"^(?:struct|class|enum class|using|namespace) (?:\[\[\w+\]\] |km::host::)?(\w+)",
        r"^\w[^(=\n]*\b(\w+)\(",
    )
    return {name for pattern in patterns for name in re.findall(pattern, text, re.MULTILINE)}
