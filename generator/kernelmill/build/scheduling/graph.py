"""The SCons graph of a build, which `scons` and `kernelmill build` share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import SCons.Action
import SCons.Environment
import SCons.Errors
import SCons.Node.Alias
import SCons.Taskmaster
import SCons.Taskmaster.Job

from kernelmill.build.session import Session
from kernelmill.errors import KernelmillError

# SCons has no type annotations.
Environment = Any
Node = Any


def declare(env: Environment, session: Session) -> Node:
    """Add a node for each compile that the cache does not answer, and return the link that waits for them.

    The cache has already decided what is out of date, by content, so SCons need scan and sign nothing.
    """
    compiles = [_step(env, str(unit), partial(session.compile, unit), []) for unit in session.pending]
    return _step(env, str(session.out), session.finish, compiles)


def run(session: Session) -> None:
    """Declare the graph and have SCons's scheduler run it in this process."""
    errors: list[BaseException] = []

    class Task(SCons.Taskmaster.AlwaysTask):  # type: ignore[misc]
        executed = SCons.Taskmaster.Task.executed_without_callbacks

        def failed(self) -> None:
            errors.append(self.exc_info()[1])
            self.fail_stop()

    link = declare(SCons.Environment.Environment(tools=[]), session)
    jobs = SCons.Taskmaster.Job.Jobs(session.jobs, SCons.Taskmaster.Taskmaster([link], Task))
    session.interrupted = jobs.were_interrupted
    jobs.run()
    if jobs.were_interrupted():
        raise KernelmillError("interrupted; the next build goes on from what is in the cache")
    if errors:
        raise _original(errors[0])


def _step(env: Environment, name: str, work: Callable[[], object], after: list[Node]) -> Node:
    def action(target: object, source: object, env: object) -> None:
        try:
            work()
        except (KernelmillError, OSError) as error:
            raise SCons.Errors.UserError(str(error)) from error  # which SCons shows without a traceback

    # A node of its own, outside SCons's global table of names: one process may run many builds.
    node = SCons.Node.Alias.Alias(name)
    env.AlwaysBuild(env.Alias(node, after, SCons.Action.Action(action, cmdstr=None)))
    return node


def _original(error: BaseException) -> BaseException:
    """What an action raised, out of SCons's wrappers."""
    raised = getattr(error, "exc_info", (None, None))[1] or error
    return (raised.__cause__ or raised) if isinstance(raised, SCons.Errors.UserError) else raised
