"""`kernelmill catalogue`."""

from collections.abc import Sequence

import click

from kernelmill.blueprint.catalogue import load_warp_gemms
from kernelmill.blueprint.model import Target, WarpGemm
from kernelmill.blueprint.targets import find_targets, load_targets
from kernelmill.build.compilers.lane_layouts import Cell, lane_layouts
from kernelmill.errors import InputError, unknown

AXES = {"a": ("m", "k"), "b": ("n", "k"), "c": ("m", "n")}


@click.command("catalogue")
@click.argument("name", required=False)
@click.option("--target", "target_name", metavar="T", help="Only this target's entries, or its layout.")
@click.option("--matrix", type=click.Choice(list(AXES), case_sensitive=False), help="Draw this one alone.")
def command(name: str | None, target_name: str | None, matrix: str | None) -> None:
    """List the warp GEMMs or, with NAME, draw which lane and slot hold each element of one."""
    entries = load_warp_gemms()
    gpus = [target for target in load_targets().values() if not target.emulated]
    targets = list(find_targets([target_name])) if target_name else gpus
    if name is None:
        if matrix:
            raise InputError("--matrix needs the NAME of a warp GEMM to draw")
        click.echo(_listing(list(entries.values()), targets))
        return
    if not (gemm := entries.get(name.lower())):
        raise unknown("warp GEMM", name, entries)
    if not (holders := _holders(gemm, targets)):
        raise InputError(f"{target_name} lacks {gemm.name}; it is on {_names(_holders(gemm, gpus))}")
    target = holders[0]
    click.echo(f"{gemm.name} on {target.name}: {gemm.m}x{gemm.n}x{gemm.k}, {_recipe(gemm)}")
    for each, cells in lane_layouts(gemm, target).items():
        if matrix in (None, each):
            click.echo(f"\n{_drawing(each, cells)}")


def _holders(gemm: WarpGemm, targets: Sequence[Target]) -> list[Target]:
    return [target for target in targets if gemm.operands_on(target)]


def _names(targets: Sequence[Target]) -> str:
    return " ".join(target.name for target in targets)


def _recipe(gemm: WarpGemm) -> str:
    factors = ("iterate_k", "swizzle_a", "swizzle_b", "blocks_m", "blocks_n")
    adapters = [f"{field}={getattr(gemm, field)}" for field in factors if getattr(gemm, field) > 1]
    return " ".join([gemm.instruction, *adapters, *["transposed_c"] * gemm.transposed_c])


def _listing(entries: Sequence[WarpGemm], targets: Sequence[Target]) -> str:
    rows = [["name", "label", "shape", "targets", "operands", "made of"]]
    for gemm in entries:
        if holders := _holders(gemm, targets):
            pairs = dict.fromkeys(pair for target in holders for pair in gemm.operands_on(target))
            operands = " ".join(a if a == b else f"{a}_{b}" for a, b in pairs)
            shape = f"{gemm.m}x{gemm.n}x{gemm.k}"
            rows.append([gemm.name, gemm.label, shape, _names(holders), operands, _recipe(gemm)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _drawing(matrix: str, cells: Sequence[Cell]) -> str:
    held = {(cell.row, cell.col): f"{cell.lane}:{cell.slot}" for cell in reversed(cells)}
    rows, cols = (last + 1 for last in max(held))
    down, across = AXES[matrix]
    title = f"{matrix.upper()}[{down}][{across}] as lane:slot"
    if (copies := len(cells) // len(held)) > 1:
        title += f"; {copies} lanes hold each element, and the lowest is shown"
    grid = [[f"{down}\\{across}", *map(str, range(cols))]]
    grid += [[str(row), *(held[row, col] for col in range(cols))] for row in range(rows)]
    width = max(map(len, held.values()))
    return "\n".join([title, *(" ".join(cell.rjust(width) for cell in line) for line in grid)])
