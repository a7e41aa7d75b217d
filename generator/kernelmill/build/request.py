"""What a build is asked for, and what it answers."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_TIMEOUT_SECONDS = 600.0
STATE_FOLDER = ".kernelmill"
"""In the output folder: the lock, scratch space, and records of the last build."""
HOST_FOLDER = f"{STATE_FOLDER}/host"
SHARE_FOLDER = "share/kernelmill"
MANIFEST = "manifest.csv"
PRELOAD_LIST = f"{SHARE_FOLDER}/preload.txt"
"""Only in a debug build with an emulator: the value of LD_PRELOAD that lets a process run it."""


@dataclass(frozen=True)
class BuildRequest:
    config: str | Path
    """A path, or the name of a shipped library config."""
    out: Path | None = None
    targets: tuple[str, ...] = ()
    """Replaces the config's targets."""
    only: str | None = None
    jobs: int | None = None
    """Compilers at once; by default as many as the cores and the free memory allow."""
    use_cache: bool = True
    keep_going: bool = False
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    """Seconds after which one compiler counts as hung."""
    cluster: str | None = None
    """A Dask scheduler's address, or `local`."""
    shard: tuple[int, int] | None = None
    """(i, n): compile the i-th of n parts, counted from 1, into the cache, and link nothing."""
    debug: bool = False
    """Line numbers in all code, and AddressSanitizer in an emulator's."""
    verbose: bool = False
    """Tell the progress each command that runs, and all that compilers say."""


@dataclass(frozen=True)
class BuildResult:
    out: Path
    library: Path | None
    """None for a shard."""
    instances: int
    """Rows of the manifest: one for each instance and target."""
    compiled: int = 0
    cached: int = 0
    up_to_date: bool = False
    compiler_seconds: float = 0.0
    """CPU time of the compilers and the linker that this build ran."""
    warnings: tuple[str, ...] = ()


def output_folders(config: str | Path, out: Path | None) -> tuple[Path, Path]:
    """The absolute folders of the library and of its instance files."""
    if out is not None:
        return out.absolute(), out.absolute() / "instances"
    path = Path(config).absolute()
    name = path.parent.name if path.stem == "library" else path.stem
    return Path.cwd() / "build" / name, Path.cwd() / "instances" / name
