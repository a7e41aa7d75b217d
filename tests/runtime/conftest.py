import pytest
from toy.calls import SCALE_LIBRARY, CLibrary


@pytest.fixture(scope="session")
def toy_folder(build_library):
    return build_library(SCALE_LIBRARY)


@pytest.fixture(scope="session")
def toy(toy_folder):
    return CLibrary(toy_folder)
