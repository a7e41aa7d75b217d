"""The process that builds one folder of the store: `python -m kernelmill.on_demand.child CONFIG`."""

import gc
import sys
from pathlib import Path


def main(config: Path) -> None:
    # A program is waiting, and the build is small. Looking for cycles, in the imports and again at exit,
    # would take a sixth of the time that it spends in Python.
    gc.disable()
    from kernelmill.build.driver import build
    from kernelmill.build.request import BuildRequest
    from kernelmill.errors import KernelmillError

    try:
        build(BuildRequest(config, out=config.parent))
    except (KernelmillError, OSError) as error:
        sys.exit(str(error))
    gc.freeze()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
