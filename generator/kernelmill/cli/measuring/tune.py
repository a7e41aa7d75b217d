"""`kernelmill tune`."""

from pathlib import Path

import click

from kernelmill.cli.measuring.options import noise_option, profiles_argument, warn

_MAX_BARRED = 10


@click.command()
@profiles_argument
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The table to write or add to; in a folder, <target>.yaml.  [default: standard output]",
)
@click.option("--overwrite", is_flag=True, help="Drop the winners that the table already has.")
@click.option(
    "--fits-only", is_flag=True, help="List no winner beside a fit; for shapes that will not recur."
)
@click.option("--budget", type=click.IntRange(1), metavar="N", help="Keep the N that lose the least time.")
@click.option(
    "--any",
    "any_traits",
    multiple=True,
    metavar="[KERNEL.]TRAIT",
    help="Winners hold for every value of this trait; repeatable.",
)
@click.option("--target", metavar="T", help="Whose rows to use, when there are several targets'.")
@click.option("--device", metavar="NAME", help="Whose rows to use, when there are several devices'.")
@noise_option
def command(
    profiles: list[Path],
    out: Path | None,
    overwrite: bool,
    fits_only: bool,
    budget: int | None,
    any_traits: list[str],
    target: str | None,
    device: str | None,
    noise: float,
) -> None:
    """Turn profile CSVs into a tuning table, for a library config's `tuning:`."""
    from kernelmill.analyse import tune_summary
    from kernelmill.analyse.reader import read_profiles
    from kernelmill.analyse.table_file import update_table
    from kernelmill.analyse.tables import printable, show
    from kernelmill.analyse.tune import TuneRequest, tune
    from kernelmill.space.tuning.table import tuning_table_text

    request = TuneRequest(target, device, any_traits, budget, noise, fits_only)
    tuned = tune(read_profiles(profiles, warn), request)
    remarks = list(tune_summary.remarks(tuned))
    if out is None:
        click.echo(tuning_table_text(tuned.table), nl=False)
    else:
        out = out / f"{Path(tuned.table.target).name}.yaml" if out.is_dir() else out
        remarks += update_table(out, tuned, overwrite)
    for remark in remarks:
        click.echo(printable(remark), err=out is None)
    if not fits_only:  # its figures are those of the winners
        show(tune_summary.speed_table(tuned), err=out is None)
    show(tune_summary.barred_table(tuned), _MAX_BARRED, err=out is None)
    if out:
        click.echo(f"\ntable: {out}")
