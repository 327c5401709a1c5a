"""`--config`: flags that are kept in a TOML file. A flag on the command line overrides the file's."""

import difflib
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.commands import COMMANDS
from unwash.options.declaration import Declared

MOST_CHARACTERS = 1_000_000
# The two ways to give a budget. If one is typed, the file's other one gives way.
BY_TOLERANCE = {"tolerance", "loss"}
BY_LIMITS = {"min_fidelity", "max_log_loss"}


def defaults_from(path: Path, command_name: str, typed: set[str]) -> dict[str, Any]:
    """The file's values for one command, as they would be typed, by each option's name.

    A key at the top is for each command that has that flag, and one under `[command]` is for that one alone. `typed`
    names the options that are on the command line.
    """
    options_by_command = {
        command.name: {
            declared.flag: declared for declared in command.options_class.flags() if declared.name != "config"
        }
        for command in COMMANDS
    }
    content = _read(path)
    sections = {
        name: _with_flags_as_keys(section, options_by_command[name], f"{path}, under [{name}],")
        for name, section in content.items()
        if name in options_by_command and isinstance(section, dict)
    }
    every_flag = {flag for options in options_by_command.values() for flag in options}
    at_the_top = {key: value for key, value in content.items() if key not in sections}
    values = _with_flags_as_keys(at_the_top, every_flag, str(path)) | sections.get(command_name, {})

    overridden = set()
    if typed & BY_TOLERANCE:
        overridden |= BY_LIMITS
    if typed & BY_LIMITS:
        overridden |= BY_TOLERANCE
    return {
        declared.name: _as_typed(values[flag], declared, path)
        for flag, declared in options_by_command[command_name].items()
        if flag in values and declared.name not in overridden
    }


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
        size_limits.enforce(len(text), MOST_CHARACTERS, f"{path} has too many characters", "Is it the right file?")
        return tomllib.loads(text)
    except OSError as error:
        message = Message("unreadable-file", "Cannot read {path}: {cause}.", path=path, cause=error.strerror)
    except UnicodeDecodeError:
        message = Message(
            "bad-config", "{path} is not UTF-8, which TOML must be. Save it with that encoding.", path=path
        )
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        message = Message(
            "bad-config",
            "{path} is not valid TOML: {cause}. Put text in quotes, as in decision = 'approved'.",
            path=path,
            cause=str(error),
        )
    raise InputError(message)


def _with_flags_as_keys(section: dict[str, Any], flags: Collection[str], where: str) -> dict[str, Any]:
    """A section of the file with each key spelt as its flag is. Raises InputError for a key that is none of these."""
    values: dict[str, Any] = {}
    for key, value in section.items():
        flag = key.lower().replace("_", "-").removeprefix("--")
        if flag not in flags:
            hint = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(flag, flags, n=1))
            raise InputError(
                Message(
                    "bad-config",
                    "{where} has the key {key!r}, which is no flag.{hint}",
                    where=where,
                    key=key,
                    hint=hint,
                )
            )
        if flag in values:
            raise InputError(Message("bad-config", "{where} gives `{flag}` twice.", where=where, flag=flag))
        values[flag] = value
    return values


def _as_typed(value: Any, declared: Declared, path: Path) -> str | list[str]:
    """The text that would follow the flag, so that the parser checks it as it does any other."""
    items = value if isinstance(value, list) else [value]
    takes_a_list = declared.value_type is list
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(
            Message(
                "bad-config", "In {path}, `{flag}` must be a value or a list of values.", path=path, flag=declared.flag
            )
        )
    if not takes_a_list and len(items) != 1:
        raise InputError(
            Message(
                "bad-config",
                "In {path}, `{flag}` takes one value in this command. Put a list under the [command] that takes it.",
                path=path,
                flag=declared.flag,
            )
        )
    texts = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return texts if takes_a_list else texts[0]
