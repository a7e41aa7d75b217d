import subprocess
import sys

from kernelmill.paths import DATA_ROOT


def test_the_device_librarys_reference_is_current():
    script = DATA_ROOT / "scripts/document_device_library.py"
    finished = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
