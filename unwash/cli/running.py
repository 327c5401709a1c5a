"""Run any command with the flags that were given: call its function, save and show its result, and set the status."""

import sys
from dataclasses import replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import typer

from detect.errors import InputError
from detect.messages import Message
from detect.progress import uncounted_stage
from unwash.commands import Command
from unwash.files import dumps
from unwash.notices import printable
from unwash.reports.blocks import Invocation
from unwash.reports.terminal import show
from unwash.storage.folder import EXAMPLE_FILE, RESULT_FILE, check_writable, write_folder

SAVING = "Drawing and saving"


def run(command: Command, flags: dict[str, Any]) -> None:
    """`flags` has each option that was given, by its name."""
    command.options_class.check_flags(flags)
    declared = {option.name: option for option in command.options_class.flags()}
    out = flags.get("out", Path(f"unwash-{command.name}"))
    values = {**flags, "out": out} if command.kind else flags
    arguments = {declared[name].keyword: value for name, value in values.items() if declared[name].form != "flag"}

    if "example" in declared:
        result = _run_and_save(command, arguments, out, on_the_example=flags.get("example", False))
    elif hasattr(command.module, "from_the_shell"):
        result = command.module.from_the_shell(arguments, flags)
    else:
        result = _call(command, arguments)
    if result is None:  # it has printed what it has to say
        return

    if flags.get("as_json"):
        sys.stdout.write(dumps(result.to_dict()))
    else:
        show(result.report(Invocation(flags.get("file", out / EXAMPLE_FILE), out, flags)))
    if flags.get("check") and (failures := result.check_failures()):
        print(printable(f"Check failed: {' and '.join(failures)}."), file=sys.stderr)
        raise typer.Exit(1)
    raise typer.Exit(result.exit_status())


@uncounted_stage("Working")
def _call(command: Command, arguments: dict[str, Any]) -> Any:
    """Call the command's public function. What that needs and no flag gave is None, so that it names the flag."""
    function = getattr(command.module, command.function)
    needed = [
        name for name, parameter in signature(function).parameters.items() if parameter.default is Parameter.empty
    ]
    return function(**dict.fromkeys(needed) | arguments)


def _run_and_save(command: Command, arguments: dict[str, Any], out: Path, *, on_the_example: bool) -> Any:
    """Run on the user's file or on the synthetic table. That is then saved too, for other commands to be tried on."""
    if on_the_example == ("X" in arguments):
        raise InputError(Message("no-table", "Give either a FILE or {--example}."))
    check_writable(out, [RESULT_FILE, *command.result_class.FILES])
    if not on_the_example:
        result = _call(command, arguments)
        with uncounted_stage(SAVING):
            result.save(out)
        return result
    from unwash.datasets import synthetic

    needs_outcome = "outcome" in getattr(command.options_class, "required_roles", ())
    text, table = synthetic.example(with_outcome=needs_outcome)
    example = {"X": table, "decisions": synthetic.DECISION, "sensitive_features": synthetic.SENSITIVE}
    if needs_outcome:
        example["outcome"] = synthetic.OUTCOME
    if hasattr(command.module, "example_arguments"):
        example |= command.module.example_arguments(arguments)
    result = _call(command, example | arguments)
    result = replace(result, input=replace(result.input, synthetic=True))
    with uncounted_stage(SAVING):
        write_folder(out, {EXAMPLE_FILE: text, **result.files()})
    return result
