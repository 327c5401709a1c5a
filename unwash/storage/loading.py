"""Read the files of a saved result. Its folder may come from an opponent."""

import os
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import TypeAdapter

from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.options.values import PathLike
from unwash.results import records
from unwash.results.model import Model
from unwash.results.packed_files import MOST_BYTES, PACKED_BY_KEY, PackedFile
from unwash.storage import strict_json
from unwash.storage.folder import RESULT_FILE, check_finished, inside
from unwash.storage.model_files import model_from_json
from unwash.version import CUT_FORMAT, FORMAT, MODEL_FORMAT

Parsed = TypeVar("Parsed")
MOST_CUT_BYTES = 25 * size_limits.ROWS  # a cut has one number for each distinct row


@cache
def _adapter(result_class: type) -> TypeAdapter[Any]:
    return TypeAdapter(result_class)


class ResultFolder:
    """The folder of a saved result, which may be given by the path of its `result.json`. Each file is read once.

    Attributes:
        contents: The JSON of each file that has been read, by its name, as it was written.
    """

    def __init__(self, path: PathLike) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                Message(
                    "not-a-folder",
                    "Give the folder of a saved result, not a {kind}. A result's `save` writes one.",
                    kind=type(path).__name__,
                )
            )
        path = Path(path)
        self.path = path.parent if path.name == RESULT_FILE and path.is_file() else path
        self.result_file = self.path / RESULT_FILE
        self.contents: dict[str, dict[str, Any]] = {}
        self._bytes_read = 0
        self._models: dict[str, Model] = {}
        self._cuts: dict[str, records.Chances] = {}
        self._packed_files: dict[tuple[str, str], PackedFile] = {}

    def read_result_file(self) -> dict[str, Any]:
        """The content of `result.json`, in the format in which it was saved."""
        if not inside(self.path, RESULT_FILE).exists():
            check_finished(self.path)
        return self._read_json(RESULT_FILE, FORMAT)

    def parse(self, result_class: type[Parsed], content: dict[str, Any]) -> Parsed:
        """The result that this content describes, with the models, cuts and branch certificates that it names."""
        adapter = _adapter(cast(type, result_class))
        return strict_json.parse(adapter, self._with_files(content), self.result_file)

    def model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = model_from_json(self._read_json(name, MODEL_FORMAT), self.path / name)
        return self._models[name]

    def _with_files(self, value: Any, key: str = "") -> Any:
        """Some JSON, with what each file holds in place of its name."""
        if isinstance(value, dict):
            return {inner_key: self._with_files(item, inner_key) for inner_key, item in value.items()}
        if isinstance(value, list):
            return [self._with_files(item) for item in value]
        if isinstance(value, str):
            if key == "model":
                return self.model(value)
            if key == "q":
                return self._cut(value)
            if key in PACKED_BY_KEY:
                return self._packed_file(key, value)
        return value

    def _cut(self, name: str) -> records.Chances:
        if name not in self._cuts:
            chances = self._read_json(name, CUT_FORMAT, MOST_CUT_BYTES).get("q")
            if not (isinstance(chances, list) and all(type(q) in (int, float) and abs(q) < 1e9 for q in chances)):
                raise strict_json.malformed(self.path / name, "`q` must be a list of numbers")
            self._cuts[name] = records.Chances(np.array(chances, dtype=float))
        return self._cuts[name]

    def _packed_file(self, key: str, name: str) -> PackedFile:
        if (key, name) not in self._packed_files:
            content = strict_json.read_saved_bytes(self._counted(name), MOST_BYTES)
            self._packed_files[key, name] = PACKED_BY_KEY[key](content)
        return self._packed_files[key, name]

    def _read_json(
        self, name: str, newest_format: int, most_bytes: int = size_limits.SAVED_FILE_BYTES
    ) -> dict[str, Any]:
        self.contents[name] = strict_json.load(self._counted(name), newest_format, most_bytes)
        return self.contents[name]

    def _counted(self, name: str) -> Path:
        """The path of one of the result's files, whose size now counts towards the limit on them all."""
        path = inside(self.path, name)
        if path.is_file():
            self._bytes_read += path.stat().st_size
        size_limits.enforce(self._bytes_read, size_limits.FILE_BYTES, "The result's files have too many bytes", "")
        return path
