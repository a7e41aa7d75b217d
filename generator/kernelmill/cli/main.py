"""The `kernelmill` command. A subcommand's module is imported only when it runs, to start quickly."""

import importlib
import os
import sys
from typing import Any

import click

from kernelmill.errors import InputError, KernelmillError
from kernelmill.version import VERSION

# Each command is a module of its group's package that has a click command called `command`.
GROUPS = {
    "building": {
        "plan": "Counts, rejections by rule and predicted cost.",
        "list": "One instance name a line, sorted.",
        "generate": "Render the instance files without compiling them.",
        "build": "Compile a library.",
        "freeze": "A library config of what Python calls have built on demand.",
        "cmake": "The CMake module that builds a library inside your project.",
    },
    "inspecting": {
        "show": "An instance's compile command, assembly or code object.",
        "explain": "What would run for a call, or why nothing would.",
        "audit": "Count what the hot loops of AMD instances issue.",
        "doctor": "Compilers, runtimes and GPUs found.",
    },
    "measuring": {
        "verify": "Run every instance of a library once against its reference.",
        "profile": "Verify and time a built library.",
        "report": "Tables and plots from profile CSVs.",
        "tune": "Turn profile CSVs into a tuning table.",
    },
    "authoring": {
        "new": "Write a small working operator of your own.",
        "schema": "The JSON Schema of blueprints or library configs.",
        "catalogue": "List the warp GEMMs, or draw one's lane layout.",
    },
}
COMMANDS = {name: f"kernelmill.cli.{group}.{name}" for group, names in GROUPS.items() for name in names}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(COMMANDS[cmd_name]).command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(args[0], COMMANDS, n=1))
            ctx.fail(f"No such command '{args[0]}'.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for group, summaries in GROUPS.items():
            with formatter.section(f"Commands for {group}"):
                formatter.write_dl(list(summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The reader, such as `head`, has all it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (KernelmillError, OSError) as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["--help"], "max_content_width": 110})
@click.version_option(VERSION)
def main() -> None:
    """Turn YAML blueprints into a GPU kernel library.

    Exit status: 0 done; 1 a build, verification or dispatch failed; 2 the input was wrong.
    """
