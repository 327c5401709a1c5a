"""`--config`: flags that are kept in a TOML file. A flag on the command line overrides the file's."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from detect.errors import InputError
from unwash import size_limits

LARGEST = 1_000_000
# Ways to say the same thing. If one is typed, the file's other one gives way.
RIVALS = (
    (["tolerance", "loss"], ["min-fidelity", "max-log-loss"]),
    (["detector"], ["divergence"]),
)
Flags = dict[str, Any]  # a command's parameters, by their spelling in the file


def defaults_from(path: Path, command: str, commands: Mapping[str, Any], typed: Collection[str]) -> dict[str, Any]:
    """A key at the top is for each command that has that flag, and one under `[command]` is for that one alone."""
    flags = {name: _flags_of(one) for name, one in commands.items()}
    content, every = _read(path), {key for own in flags.values() for key in own}
    tables = {
        name: _keys(table, flags[name], f"{path}, under [{name}],")
        for name, table in content.items()
        if name in flags and isinstance(table, dict)
    }
    shared = _keys({key: value for key, value in content.items() if key not in tables}, every, str(path))
    chosen = {key: value for key, value in shared.items() if key in flags[command]} | tables.get(command, {})
    for ours, theirs in (*RIVALS, *(pair[::-1] for pair in RIVALS)):
        if any(flag.replace("-", "_") in typed for flag in ours):
            chosen = {key: value for key, value in chosen.items() if key not in theirs}
    return {
        flags[command][key].name: _as_typed(value, flags[command][key], f"In {path}, `{key}`")
        for key, value in chosen.items()
    }


def _flags_of(command: Any) -> Flags:
    return {one.opts[0].removeprefix("--"): one for one in command.params if one.name != "config"}


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST + 1)
        size_limits.enforce(len(text), LARGEST, f"{path} has too many characters", "Is it the right file?")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which TOML must be. Save it with that encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in quotes, as in decision = 'approved'."
        ) from None


def _keys(table: dict[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
    """The same, with each key spelt as its flag is."""
    spelt: dict[str, Any] = {}
    for key, value in table.items():
        if (flag := key.lower().replace("_", "-").removeprefix("--")) not in known:
            hint = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(flag, known, n=1))
            raise InputError(f"{where} has the key {key!r}, which is no flag.{hint}")
        if flag in spelt:
            raise InputError(f"{where} gives `{flag}` twice.")
        spelt[flag] = value
    return spelt


def _as_typed(value: Any, flag: Any, where: str) -> Any:
    """The text that would follow the flag, so that the parser checks it as it does any other."""
    values = value if isinstance(value, list) else [value]
    if any(isinstance(one, dict | list) for one in values):
        raise InputError(f"{where} must be a value or a list of values.")
    if not flag.multiple and len(values) != 1:
        raise InputError(f"{where} takes one value in this command. Put a list under the [command] that takes it.")
    texts = [str(one).lower() if isinstance(one, bool) else str(one) for one in values]
    return texts if flag.multiple else texts[0]
