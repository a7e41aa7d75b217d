"""Builds a library from Python, as `kernelmill build` does."""

from kernelmill.build.request import BuildRequest, BuildResult
from kernelmill.build.reuse.fingerprint import Fingerprint
from kernelmill.build.scheduling.progress import Progress


def build(request: BuildRequest, progress: Progress | None = None) -> BuildResult:
    """Raises InputError before anything is written, and KernelmillError when the build fails.

    Any thread may call it. In the main one, a signal to stop ends the compilers and fails the build.
    """
    progress = progress or Progress()
    if result := Fingerprint(request).unchanged_result():
        progress.finished(result)
        return result
    # Imported late: a build with nothing to do takes less time than these imports.
    from kernelmill.build.scheduling.graph import run
    from kernelmill.build.session import open_session

    with open_session(request, progress) as session:
        run(session)
        assert session.result is not None
        return session.result
