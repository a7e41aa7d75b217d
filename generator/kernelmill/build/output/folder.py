"""A build's output folder: its lock, its scratch space, and replacing its files safely."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kernelmill.build.output.ledger import content_hash, foreign_files, read_ledger, refuse, write_ledger
from kernelmill.build.request import STATE_FOLDER
from kernelmill.render.files import open_folder


def foreign_instances(folder: Path, sources: Mapping[str, str]) -> list[Path]:
    """The files in the way of `sources` that lack an instance's first line, which says who wrote it."""
    if not folder.is_dir():
        return [folder] if folder.exists() else []
    with open_folder(folder) as found:
        names = sorted(found.names & sources.keys())
        banners = ((name, sources[name].partition("\n")[0].encode()) for name in names)
        others = [folder / name for name, banner in banners if not found.starts_with(name, banner)]
    return [path for path in others if not path.is_file() or path.stat().st_size]  # a kill leaves empty ones


@contextmanager
def locked(out: Path, say: Callable[[str], None], in_the_way: Callable[[], list[Path]]) -> Iterator[None]:
    """Holds the folder, or refuses it untouched. The system releases the lock however its holder ends."""
    state = out / STATE_FOLDER
    # Where a build has been, one may be running, and the files can be judged only under the lock.
    if not state.exists() and (foreign := in_the_way()) and not state.exists():
        refuse(foreign)
    state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(state / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"waiting for another build in {out}")
        lock.acquire(poll_interval=0.1)
    try:
        refuse(in_the_way())
        yield
    finally:
        lock.release()


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """A new folder on the same file system as `out`. Call it under the lock."""
    parent = out / STATE_FOLDER / "scratch"
    shutil.rmtree(parent, ignore_errors=True)  # a killed build's; its compilers may still be writing there
    parent.mkdir(exist_ok=True)
    try:
        yield Path(tempfile.mkdtemp(dir=parent))
    finally:
        shutil.rmtree(parent, ignore_errors=True)


def publish(stage: Path, out: Path, library: Path | None) -> list[Path]:
    """Move the staged files into `out`. With a library, delete what only an earlier build published.

    Each file is whole before it is renamed into place. `library` goes after all that it needs, then the links
    to it, and what the old library needed goes last, so the folder holds a loadable library throughout.
    """
    staged = [path for path in stage.rglob("*") if not path.is_dir()]
    staged.sort(key=lambda path: (path.is_symlink(), path == library, path))
    new = {str(path.relative_to(stage)): content_hash(path) for path in staged}
    # An unchanged file keeps its time, so that what depends on it is not built again.
    changed = [name for name, content in new.items() if content_hash(out / name) != content]
    refuse(foreign_files(out, changed))
    old = read_ledger(out)
    write_ledger(out, old | {name: [*old.get(name, []), content] for name, content in new.items()})
    for name in changed:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
    for name in changed:
        shutil.move(stage / name, out / name)
    for name in old.keys() - new.keys() if library else ():
        if content_hash(out / name) in old.pop(name):  # otherwise someone has put their own file there
            _remove(out, name)
    write_ledger(out, old | {name: [content] for name, content in new.items()})
    return [out / name for name in new]


def _remove(out: Path, name: str) -> None:
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):  # ends at the first folder that is not empty
        for parent in Path(name).parents[:-1]:
            (out / parent).rmdir()
