"""Open a saved result as the result class of the command that made it."""

from dataclasses import dataclass
from typing import Any

from unwash.commands import COMMANDS
from unwash.commands.base import SavedResult
from unwash.options.values import PathLike
from unwash.storage.loading import ResultFolder
from unwash.storage.strict_json import malformed
from unwash.version import FORMAT


@dataclass(frozen=True)
class OpenedResult:
    """A saved result, the JSON that it was made from in today's format, and its folder."""

    result: SavedResult
    content: dict[str, Any]
    folder: ResultFolder


def load_result(folder: PathLike) -> Any:
    """Read a result that this release or an earlier one saved. Only `verify` checks its figures.

    Args:
        folder: The result's folder, or the path of its `result.json`.

    Returns:
        The result, of the class that the function which made it returns. One of an earlier format is brought to
        today's, and is saved again in that.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05)
        >>> result.save("washed")
        >>> unwash.load_result("washed") == result
        True
    """
    return open_result(ResultFolder(folder)).result


def open_result(folder: ResultFolder) -> OpenedResult:
    content = folder.read_result_file()
    kind = content.get("kind")
    command = next((command for command in COMMANDS if command.kind and command.kind == kind), None)
    if command is None:
        raise malformed(folder.result_file, f"{str(kind)[:60]!r} is not a kind of result")
    try:
        if (content["format"], content.get("original_format")) != (FORMAT, FORMAT):
            from unwash.earlier_formats import migrate

            content = migrate(content, folder.result_file)
        return OpenedResult(folder.parse(command.result_class, content), content, folder)
    except RecursionError:
        raise malformed(folder.result_file, "it is nested too deeply") from None
