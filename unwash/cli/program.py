"""The program, and what each of its commands has: `--config`, `--quiet`, and a session around it."""

import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from unwash.cli.config import defaults_from
from unwash.cli.flags import EVERYWHERE
from unwash.cli.session import session
from unwash.notices import Notices
from unwash.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class _Command(TyperCommand):
    """Tells of a flag that takes one value and is given several times. The parser would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta["repeated"] = [
            f"{flag.opts[0]} is given {times} times, and takes one value. The last, {values[flag.name]!r}, is used."
            for flag, times in Counter(order).items()
            if times > 1 and not (flag.multiple or getattr(flag, "is_flag", False))
        ]
        if values.get("config") is not None:
            with session():
                commands, typed = ctx.parent.command.commands, {flag.name for flag in order}
                ctx.default_map = defaults_from(Path(values["config"]), ctx.info_name, commands, typed)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with session(quiet=bool(ctx.params["quiet"])):
            for text in ctx.meta["repeated"]:
                Notices().add(text)
            return super().invoke(ctx)


def command(name: str, *shared: list[inspect.Parameter]) -> Callable[[Callable[..., None]], None]:
    """Register a command. The shared flags that are given reach it as `**options`."""

    def register(function: Callable[..., None]) -> None:
        own = [one for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
        parameters = [*own, *(parameter for group in (*shared, EVERYWHERE) for parameter in group)]

        def run(config: str | None, quiet: bool | None, **given: Any) -> None:
            function(**{key: value for key, value in given.items() if value is not None})

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, cls=_Command, help=function.__doc__)(run)

    return register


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
