"""Load a saved result. Its folder may come from an opponent."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from detect.errors import InputError
from unwash import size_limits
from unwash.results import records
from unwash.results.audits import FairwashRecord, RangeRecord
from unwash.results.bench import BenchRecord
from unwash.results.branch_file import MOST_BYTES, BranchFile
from unwash.results.model import Model
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord
from unwash.storage import strict_json
from unwash.storage.earlier_formats import to_format, to_newest
from unwash.storage.folder import RESULT_FILE, check_finished, inside
from unwash.storage.model_files import model_from_json
from unwash.version import CUT_FORMAT, FORMAT, MODEL_FORMAT

KINDS = {
    "range": RangeRecord,
    "robustness": RobustnessRecord,
    "fairwash": FairwashRecord,
    "bench": BenchRecord,
    "calibration": CalibrationRecord,
}


def result_folder(path: str | os.PathLike[str]) -> Path:
    return Path(path).parent if Path(path).name == RESULT_FILE and Path(path).is_file() else Path(path)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(KINDS[kind])


class Reader:
    """Reads each file of a folder once. `contents` keeps the JSON of each, by its name, as it was written."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.bytes = folder, 0
        self.contents: dict[str, dict[str, Any]] = {}
        self._models: dict[str, Model] = {}
        self._chances: dict[str, records.Chances] = {}
        self._branch_files: dict[str, BranchFile] = {}

    def result(self) -> Any:
        path = inside(self.folder, RESULT_FILE)
        if not path.exists():
            check_finished(self.folder)
        content = self._content(RESULT_FILE, FORMAT)
        kind = content.get("kind")
        if not isinstance(kind, str) or kind not in KINDS:
            raise InputError(f"{path} is malformed: {str(kind)[:60]!r} is not a kind of result.")
        try:
            saved_as = content["format"]
            if (saved_as == 1 and kind == "calibration") or to_format(content, saved_as) != content:
                newer = 3 if to_format(content, 2) != content else 2
                raise InputError(
                    f"{path} is malformed: it says that it has format {saved_as}, but has fields of format {newer}."
                )
            result = strict_json.parse(_adapter(kind), self._opened(to_newest(content)), path)
            return replace(result, settings=result.settings.as_recorded())
        except RecursionError:
            raise InputError(f"{path} is malformed: it is nested too deeply.") from None

    def model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = model_from_json(self._content(name, MODEL_FORMAT), self.folder / name)
        return self._models[name]

    def _opened(self, value: Any, key: str = "") -> Any:
        """Each path replaced by what its file holds."""
        if isinstance(value, dict):
            return {name: self._opened(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._opened(item) for item in value]
        if key == "branches" and isinstance(value, str):
            return self._branch_file(value)
        if key not in ("model", "q") or not isinstance(value, str):
            return value
        if key == "model":
            return self.model(value)
        if value not in self._chances:
            self._chances[value] = _as_chances(
                self._content(value, CUT_FORMAT, 25 * size_limits.ROWS), self.folder / value
            )
        return self._chances[value]

    def _branch_file(self, name: str) -> BranchFile:
        if name not in self._branch_files:
            if not (path := self._counted(name)).is_file():
                raise InputError(f"There is no file {path}.")
            size_limits.enforce(
                path.stat().st_size, MOST_BYTES, f"{path} has too many bytes", "unwash writes none so large."
            )
            self._branch_files[name] = BranchFile(path.read_bytes())
        return self._branch_files[name]

    def _content(self, name: str, newest: int, most_bytes: int = size_limits.SAVED_FILE_BYTES) -> dict[str, Any]:
        self.contents[name] = strict_json.load(self._counted(name), newest, most_bytes)
        return self.contents[name]

    def _counted(self, name: str) -> Path:
        path = inside(self.folder, name)
        self.bytes += path.stat().st_size if path.is_file() else 0
        size_limits.enforce(self.bytes, size_limits.FILE_BYTES, "The result's files have too many bytes", "")
        return path


def _as_chances(content: dict[str, Any], path: Path) -> records.Chances:
    values = content.get("q")
    if not (isinstance(values, list) and all(type(value) in (int, float) and abs(value) < 1e9 for value in values)):
        raise InputError(f"{path} is malformed: `q` must be a list of numbers.")
    return records.Chances(np.array(values, dtype=float))
