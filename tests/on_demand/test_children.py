"""The process that waits for the next build."""

import os
import signal

import pytest

from kernelmill.errors import KernelmillError
from kernelmill.on_demand import children


@pytest.fixture
def fail_to_build(tmp_path):
    """A missing config shows that a child ran, and costs no compile. Returns the spare that is left."""

    def run():
        with pytest.raises(KernelmillError, match=r"failed:\n.*absent\.yaml"):
            children.build_in_child(tmp_path / "absent.yaml")
        return children._spares[-1][1]

    yield run
    children._take_spare()


def test_a_spare_builds_only_with_the_environment_that_it_inherited(fail_to_build, monkeypatch):
    first = fail_to_build()
    second = fail_to_build()
    monkeypatch.setenv("KERNELMILL_TEST_CHANGE", "1")
    fail_to_build()
    assert (first.returncode, second.returncode) == (1, -signal.SIGKILL)


def test_a_spare_that_gives_up_as_it_is_asked_is_replaced(fail_to_build, monkeypatch):
    spare = fail_to_build()
    os.kill(spare.pid, signal.SIGALRM)
    monkeypatch.setattr(children, "_take_spare", lambda *_: spare)
    fail_to_build()
    monkeypatch.undo()
    assert spare.returncode == -signal.SIGALRM


def test_a_fork_leaves_the_spare_to_its_parent(fail_to_build):
    spare = fail_to_build()
    if (pid := os.fork()) == 0:
        children._take_spare()
        os._exit(0)
    os.waitpid(pid, 0)
    fail_to_build()
    assert spare.returncode == 1
