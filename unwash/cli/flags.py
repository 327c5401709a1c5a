"""Make a command's flags from its declared options."""

from collections import Counter
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from detect.messages import Message, speaking_to
from unwash.cli.config import defaults_from
from unwash.cli.running import run
from unwash.cli.session import session
from unwash.commands import Command
from unwash.notices import Notices
from unwash.options.declaration import REQUIRED, Declared


def with_flags(command: Command) -> Any:
    """The command as Typer parses and runs it. Only the flags that are given reach `run`."""
    parameters = [_parameter(declared) for declared in command.options_class.flags()]

    def callback(**values: Any) -> None:
        run(command, {name: value for name, value in values.items() if value is not None})

    callback.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    program = typer.Typer(add_completion=False)
    program.command(command.name, cls=_ConfigurableCommand, help=command.summary)(callback)
    return typer.main.get_command(program)


def _parameter(declared: Declared) -> Parameter:
    """One option as a parameter for Typer. The command's function checks its value, and applies its default."""
    with speaking_to("shell"):
        shown: dict[str, Any] = {
            "help": declared.describe(),
            "metavar": declared.placeholder or None,
            "show_default": False,
        }
    value_type = list[str] if declared.value_type is list else declared.value_type
    if declared.form == "argument":
        typer_info = typer.Argument(**shown)
    else:
        typer_info = typer.Option(f"--{declared.flag}", rich_help_panel=declared.heading, **shown)
    is_required = declared.default is REQUIRED and declared.value_type is Path
    return Parameter(
        declared.name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if is_required else None,
        annotation=Annotated[value_type if is_required else value_type | None, typer_info],
    )


class _ConfigurableCommand(TyperCommand):
    """Takes defaults from `--config`, runs within a `session`, and tells of a flag that is overridden by a repeat."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, flags_in_order = self.make_parser(ctx).parse_args(list(args))
        # The parser would keep the last value of a repeated flag in silence.
        ctx.meta["repeated"] = [
            Message(
                "repeated-flag",
                "{flag} is given {times} times, and takes one value. The last, {value!r}, is used.",
                flag=flag.opts[0],
                times=times,
                value=values[flag.name],
            )
            for flag, times in Counter(flags_in_order).items()
            if times > 1 and not (flag.multiple or getattr(flag, "is_flag", False))
        ]
        if values.get("config") is not None:
            with session():
                typed = {flag.name for flag in flags_in_order}
                ctx.default_map = defaults_from(Path(values["config"]), ctx.info_name, typed)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with session(quiet=bool(ctx.params["quiet"])):
            notices = Notices()
            for notice in ctx.meta["repeated"]:
                notices.add(notice)
            return super().invoke(ctx)
