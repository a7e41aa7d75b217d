"""The process that builds one folder of the store. The config's path comes on stdin, as a line of JSON."""

import gc
import json
import signal
import sys
from importlib import import_module
from pathlib import Path

IDLE_SECONDS = 30


def main() -> None:
    # A program is waiting, and the build is small. Looking for cycles, in the imports and again at exit,
    # would take a sixth of the time that it spends in Python.
    gc.disable()
    from kernelmill.build.driver import build
    from kernelmill.build.request import BuildRequest
    from kernelmill.errors import KernelmillError

    # `build` would import these only once it has a config.
    import_module("kernelmill.build.session")
    import_module("kernelmill.build.scheduling.graph")
    signal.alarm(IDLE_SECONDS)
    line = sys.stdin.readline()
    signal.alarm(0)
    try:
        if line:
            config = Path(json.loads(line))
            build(BuildRequest(config, out=config.parent))
    except (KernelmillError, OSError) as error:
        sys.exit(str(error))
    gc.freeze()


if __name__ == "__main__":
    main()
