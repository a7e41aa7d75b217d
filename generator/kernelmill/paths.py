"""Where the shipped data is: under `kernelmill/data` in a wheel, at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

DATA_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
CONFIGS = DATA_ROOT / "configs"
BLUEPRINTS = CONFIGS / "operators"
LIBRARIES = CONFIGS / "libraries"
INCLUDE = DATA_ROOT / "include"
RUNTIME = DATA_ROOT / "runtime"
OPERATORS = DATA_ROOT / "operators"
