"""`verify` finds a problem for the shipped operators' instances. Only their host code is built."""

import pytest
from operators.planning import shipped_config

from kernelmill.errors import NoInstanceError
from kernelmill.library.calls import PreparedCall
from kernelmill.profile.describe import open_problems
from kernelmill.profile.reach import Reach
from kernelmill.space.library import enumerate_library

OPERATORS = list(shipped_config("full").operators)


@pytest.fixture(scope="module")
def host_code(build_library):
    return build_library(
        "compact", only="operator == 'add_rmsnorm2d_rdquant' and dtype == 'fp16' and vector == 8"
    )


@pytest.fixture
def jobs(host_code, monkeypatch):
    def jobs(operator, config, only, target="gfx942"):
        problems = open_problems(host_code, operator, None)
        space = enumerate_library(shipped_config(config), [target], f"operator == '{operator}' and {only}")
        problems.space = space.operators[operator, target]

        def select(call, names=()):
            facts = call.describe().facts
            if broken := [
                a for name in names for a in problems.instances[name].guard if not a.holds(facts[a.fact])
            ]:
                raise NoInstanceError(f"{broken[0]} does not hold")
            return names

        monkeypatch.setattr(PreparedCall, "select", select)
        found = Reach(problems).jobs(problems.instances)
        assert [(job.runs[0].instance, job.refusal) for job in found if job.refusal][:3] == []
        assert sorted(run.instance for job in found for run in job.runs) == sorted(problems.instances)
        return [(problems.instances[run.instance], job) for job in found for run in job.runs]

    return jobs


@pytest.mark.parametrize(("target", "only"), [("gfx942", "true"), ("sm_90a", "hdim == 128")])
@pytest.mark.parametrize("operator", OPERATORS)
def test_every_instance_of_compact_is_reached_by_a_small_problem(jobs, operator, target, only):
    """When this fails after a trait was added, the operator's `from_traits` must learn to demand it."""
    assert max(job.work.flops for _, job in jobs(operator, "compact", only, target)) < 1e9


def test_a_padded_instance_gets_lengths_that_end_inside_its_second_tile(jobs):
    only = "dtype == 'fp16' and hdim == 64 and mode == 'batch' and bias == 'none' and dropout == 'none'"
    found = [(i, job.call.facts) for i, job in jobs("fmha_fwd", "full", only) if i.kernel.name == "fmha_fwd"]
    assert {instance["pad_seqlen_q"] for instance, _ in found} == {False, True}
    for instance, facts in found:
        rows = instance.record("tile")["m"]
        assert (facts["seqlen_q"] > rows, facts["seqlen_q"] % rows > 0) == (True, instance["pad_seqlen_q"])
        assert (facts["hdim_q"] < 64, facts["alignment"] < 16) == (
            instance["pad_hdim_q"],
            instance["unaligned"],
        )
