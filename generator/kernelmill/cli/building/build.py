"""`kernelmill build`."""

import re
from pathlib import Path

import click

from kernelmill.build.driver import build
from kernelmill.build.request import DEFAULT_TIMEOUT_SECONDS, BuildRequest
from kernelmill.build.scheduling.progress import visible_progress
from kernelmill.cli.options import out_option, selection_options


def _shard(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter("write i/n with i from 1 to n, as in 2/4")
    return int(parts[1]), int(parts[2])


@click.command()
@selection_options
@out_option
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Compilers at once.  [default: what the cores and the free memory allow]",
)
@click.option("--no-cache", is_flag=True, help="Compile everything; neither read nor write the cache.")
@click.option(
    "-k", "--keep-going", is_flag=True, help="Try every compile, and report all failures in groups."
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_TIMEOUT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="When one compiler counts as hung.",
)
@click.option(
    "--cluster", metavar="ADDRESS", help="Compile on this Dask scheduler's workers; `local` starts one."
)
@click.option(
    "--shard", callback=_shard, metavar="i/n", help="Compile one part of n into the cache; no link."
)
@click.option("--debug", is_flag=True, help="Line numbers in all code, and AddressSanitizer on an emulator.")
@click.option("-v", "--verbose", is_flag=True, help="Show each command that runs, and all that it says.")
def command(
    config: str,
    targets: tuple[str, ...],
    only: str | None,
    out: Path | None,
    jobs: int | None,
    no_cache: bool,
    keep_going: bool,
    timeout: float,
    cluster: str | None,
    shard: tuple[int, int] | None,
    debug: bool,
    verbose: bool,
) -> None:
    """Compile the library of CONFIG, a path or the name of a shipped library config, and print its path."""
    if shard and no_cache:
        raise click.UsageError("--shard only fills the cache, so it cannot go with --no-cache")
    request = BuildRequest(
        config, out, targets, only, jobs, not no_cache, keep_going, timeout, cluster, shard, debug, verbose
    )
    if library := build(request, visible_progress()).library:
        click.echo(library)
