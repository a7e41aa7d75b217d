"""`kernelmill report`."""

from pathlib import Path

import click

from kernelmill.cli.measuring.options import CSV_FILE, noise_option, profiles_argument, warn
from kernelmill.errors import InputError, Location
from kernelmill.user_files import has_content, write_output

_MAX_ROWS, _MAX_MINOR_ROWS = 40, 8


def _peak(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 1e-9 <= value <= 1e9:
        raise click.BadParameter("give a number from 1e-9 to 1e9")
    return value


def _refuse_anothers_page(path: Path) -> None:
    if has_content(path):
        with path.open("rb") as file:
            if b"<title>kernelmill report</title>" not in file.read(1024):
                raise InputError("is not kernelmill's report; give --out another folder", Location(str(path)))


@click.command()
@profiles_argument
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write DIR/report.html.",
)
@click.option(
    "--against",
    type=CSV_FILE,
    multiple=True,
    metavar="OLD.csv",
    help="List changes beyond the noise, and exit with 1 on a regression; repeatable.",
)
@noise_option
@click.option(
    "--peak-tflops", type=float, callback=_peak, help="The roofline's.  [default: the most measured]"
)
@click.option("--peak-gbps", type=float, callback=_peak, help="The roofline's.  [default: the most measured]")
def command(
    profiles: list[Path],
    out: Path | None,
    against: list[Path],
    noise: float,
    peak_tflops: float | None,
    peak_gbps: float | None,
) -> None:
    """Show what profile CSVs say: tables here, and with --out one HTML page with plots."""
    from kernelmill.analyse import finding_tables
    from kernelmill.analyse.changes import compare
    from kernelmill.analyse.findings import findings_of
    from kernelmill.analyse.reader import read_profiles
    from kernelmill.analyse.tables import printable, show

    if out:
        _refuse_anothers_page(out / "report.html")
    rows = read_profiles(profiles, warn)
    changes = compare(rows, read_profiles(against, warn), noise) if against else None
    findings = findings_of(rows, noise)
    if out:
        from kernelmill.analyse.page import page  # matplotlib is slow to import

        html = page(findings, changes, [path.name for path in profiles], peak_tflops, peak_gbps)
        write_output(out / "report.html", html.encode(errors="replace"))
    for found in findings:
        click.secho(printable(f"{found.title}: {finding_tables.statuses(found)}"), bold=True)
        if found.emulated:
            click.echo(finding_tables.EMULATED)
        click.echo(finding_tables.dispatch_verdict(found.shares))
        show(finding_tables.best_table(found), _MAX_ROWS)
        for make in (
            finding_tables.choice_table,
            finding_tables.never_win_table,
            finding_tables.trouble_table,
        ):
            show(make(found), _MAX_MINOR_ROWS)
        click.echo()
    for verdict in finding_tables.device_verdicts(findings):
        click.echo(printable(verdict))
    if changes:
        click.echo(changes.verdict)
        show(changes.table, _MAX_ROWS)
    if out:
        click.echo(f"page: {out / 'report.html'}")
    raise SystemExit(1 if changes and changes.regressed else 0)
