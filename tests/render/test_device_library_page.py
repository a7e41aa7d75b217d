import sys

from runtime.tools import run

from kernelmill.paths import DATA_ROOT


def test_the_device_librarys_reference_is_current():
    run(sys.executable, DATA_ROOT / "scripts/document_device_library.py", "--check")
