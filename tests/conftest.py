"""Fixtures for every stage's tests."""

import functools
import gc
import os

import pytest

# One worker starts on the operators' libraries while the others do the rest, so that none waits for them.
# Short files come last, so that the workers end together.
FIRST = ("tests/operators/test_targets.py",)
LAST = ("tests/operators/", "tests/analyse/", "tests/blueprint/", "tests/render/")


def pytest_collection_modifyitems(items):
    def turn(item):
        if item.nodeid.startswith(FIRST):
            return -1
        return next((place for place, folder in enumerate(LAST, 1) if item.nodeid.startswith(folder)), 0)

    items.sort(key=turn)


def pytest_collection_finish():
    # Enumeration makes millions of objects, and the collector would walk them, and torch's, again and again.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """The temporary folder that all of pytest-xdist's workers share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def shared_cache(run_folder):
    """One compile cache for the whole run. Set KERNELMILL_TEST_CACHE to a folder to keep it between runs."""
    folder = os.environ.get("KERNELMILL_TEST_CACHE") or str(run_folder / "cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELMILL_CACHE", folder)
        yield folder


@pytest.fixture(scope="session", autouse=True)
def shipped_blueprints_read_once():
    """No test edits them, and reading all six is half of a small build from the cache."""
    from kernelmill import paths
    from kernelmill.blueprint.load import load_blueprint
    from kernelmill.blueprint.targets import load_targets

    shipped = functools.cache(load_blueprint)

    def load(path, targets):
        is_shipped = path.parent == paths.BLUEPRINTS and targets == load_targets()
        return shipped(path) if is_shipped else load_blueprint(path, targets)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kernelmill.space.config.load_operator.load_blueprint", load)
        yield


@pytest.fixture(scope="session")
def build_library(shared_cache, tmp_path_factory):
    """`build_library(config="full", target="emu-gfx942", only=None)` gives the folder of a built library.

    `target` is one name or several. Equal requests share one folder, so a test must not change it.
    """
    from kernelmill.build.driver import build
    from kernelmill.build.request import BuildRequest

    built = {}

    def build_once(config="full", target="emu-gfx942", only=None):
        targets = (target,) if isinstance(target, str) else tuple(target)
        key = (str(config), targets, only)
        if key not in built:
            out = tmp_path_factory.mktemp("library")
            built[key] = build(BuildRequest(config, out=out, targets=targets, only=only)).out
        return built[key]

    return build_once
