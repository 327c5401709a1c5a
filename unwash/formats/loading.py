"""Load a saved result. Its folder may come from an opponent."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from detect.errors import InputError
from unwash import limits
from unwash.formats import records, strict_json
from unwash.formats.bench import BenchResult
from unwash.formats.folder import inside
from unwash.formats.models import Model, load_model
from unwash.formats.results import RESULT_FILE, FairwashResult, RangeResult, RobustnessResult

KINDS = {"range": RangeResult, "robustness": RobustnessResult, "fairwash": FairwashResult, "bench": BenchResult}


def load_result(folder: str | os.PathLike[str]) -> Any:
    """Read what `gap_range`, `robustness`, `fairwash` or `bench` saved. Only `verify` checks the numbers."""
    folder = result_folder(folder)
    path = inside(folder, RESULT_FILE)
    content = strict_json.load(path)
    kind = content.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{path} is malformed: {str(kind)[:60]!r} is not a kind of result.")
    try:
        content = _Opener(folder).open(content)
    except RecursionError:
        raise InputError(f"{path} is malformed: it is nested too deeply.") from None
    return strict_json.parse(_adapter(kind), content, path)


def result_folder(path: str | os.PathLike[str]) -> Path:
    return Path(path).parent if Path(path).name == RESULT_FILE and Path(path).is_file() else Path(path)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(KINDS[kind])


class _Opener:
    """Replaces each path in a result by what the file holds."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.bytes = folder, 0
        self.opened: dict[tuple[str, str], Model | records.Chances] = {}

    def open(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self.open(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.open(item) for item in value]
        if key not in ("model", "q") or not isinstance(value, str):
            return value
        if (key, value) not in self.opened:
            path = inside(self.folder, value)
            self.bytes += path.stat().st_size if path.is_file() else 0
            limits.enforce(self.bytes, limits.FILE_BYTES, "The result's files have too many bytes", "")
            self.opened[key, value] = load_model(path) if key == "model" else _load_chances(path)
        return self.opened[key, value]


def _load_chances(path: Path) -> records.Chances:
    values = strict_json.load(path, 25 * limits.ROWS).get("q")
    if not (isinstance(values, list) and all(type(value) in (int, float) and abs(value) < 1e9 for value in values)):
        raise InputError(f"{path} is malformed: `q` must be a list of numbers.")
    return records.Chances(np.array(values, dtype=float))
