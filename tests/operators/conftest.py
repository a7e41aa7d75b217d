"""One library for each target, holding what the selected tests need, shared by every pytest-xdist worker."""

import itertools
import json
import traceback

import pytest
from filelock import FileLock

import kernelmill
from kernelmill.errors import KernelmillError
from operators.harness import GPU, Case, Trial


class Bench:
    def __init__(self, target, folder, variants, broken):
        self.library, self.variants, self.broken = kernelmill.load(folder, target), variants, broken
        self.device = "cuda" if target == GPU else None

    def trial(self, case):
        for name in self.broken.keys() & set(itertools.chain(*self.variants[case.key])):
            pytest.fail(f"{name} does not compile:\n{self.broken[name]}", pytrace=False)
        return Trial(self.library, case, self.device)

    def verify(self, case):
        trial = self.trial(case)
        trial.verify(self.variants[case.key])
        return trial


def require_hopper():
    torch = pytest.importorskip("torch", reason="the GPU tests need torch")
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        pytest.skip(f"needs a GPU of target {GPU}")


def selected_cases(session, target):
    parameters = [item.callspec.params for item in session.items if hasattr(item, "callspec")]
    values = [value for each in parameters if each.get("target") == target for value in each.values()]
    flat = [part for value in values for part in (value if isinstance(value, list) else [value])]
    return list({case.key: case for case in flat if isinstance(case, Case)}.values())


@pytest.fixture(scope="session")
def benches(request, shared_cache, run_folder):
    from operators.planning import plan_and_build

    root = run_folder / "operators"
    root.mkdir(exist_ok=True)
    opened = {}

    def open_bench(target):
        if target in opened:
            return opened[target]
        record = root / f"{target}.json"
        with FileLock(root / f"{target}.lock"):
            if not record.exists():
                try:
                    built = plan_and_build(selected_cases(request.session, target), target, root / target)
                except Exception as error:
                    cause = str(error) if isinstance(error, KernelmillError) else traceback.format_exc()
                    record.write_text(json.dumps(None))
                    raise pytest.fail.Exception(cause, pytrace=False) from None
                record.write_text(json.dumps(built))
        if (built := json.loads(record.read_text())) is None:
            pytest.fail(f"the {target} library did not build: see the first error", pytrace=False)
        return opened.setdefault(target, Bench(target, *built))

    return open_bench


@pytest.fixture
def bench(benches, target):
    """The library for the test's `target`. It serves each Case among the test's parameters."""
    if target == GPU:
        require_hopper()
    return benches(target)
