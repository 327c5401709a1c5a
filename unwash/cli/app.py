"""The program. It knows each command's name and summary, and makes the flags only of the command that is run."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from unwash.commands import COMMANDS
from unwash.version import __version__


class _Program(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [command.name for command in COMMANDS]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """A command without its flags, which is enough to list it."""
        self.commands = {command.name: TyperCommand(command.name, help=command.summary) for command in COMMANDS}
        return self.commands.get(cmd_name)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        from unwash.cli.flags import with_flags

        name, _, other_arguments = super().resolve_command(ctx, args)
        (command,) = (command for command in COMMANDS if command.name == name)
        return name, with_flags(command), other_arguments


app = typer.Typer(cls=_Program, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"unwash {__version__}")
        raise typer.Exit


@app.callback()
def unwash(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Attack tests for fairwashing and find one that works, with exported attacks and proved bounds."""
