"""`kernelmill show`."""

from pathlib import Path

import click

from kernelmill.build.compilers.code_object import is_instance
from kernelmill.build.output.built import BuiltFolder
from kernelmill.cli.options import lib_option
from kernelmill.errors import InputError, Location
from kernelmill.user_files import has_content, write_output


@click.command()
@click.argument("instance")
@lib_option
@click.option("--target", metavar="T", help="Needed where the instance was built for several.")
@click.option("--command", "compile_command", is_flag=True, help="Print the command that compiles it.")
@click.option("--asm", is_flag=True, help="Print its assembly.")
@click.option(
    "--code",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write its code object, as the GPU's runtime gets it.",
)
def command(
    instance: str, lib: Path, target: str | None, compile_command: bool, asm: bool, code: Path | None
) -> None:
    """Show the compile command, the assembly or the code object of INSTANCE."""
    if compile_command + asm + bool(code) != 1:
        raise click.UsageError("give one of --command, --asm and --code")
    built = BuiltFolder(lib)
    if code:
        if has_content(code) and not is_instance(code):
            raise InputError("exists and is no code object; give --code another name", Location(str(code)))
        write_output(code, built.code(instance, target))
    else:
        click.echo(built.assembly(instance, target) if asm else built.command(instance, target))
