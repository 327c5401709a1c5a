"""Finished runs, one small file each, so that an interrupted benchmark goes on where it stopped."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from adversary.arena.referee import FAILURES
from detect.errors import InputError
from unwash.files import write_file
from unwash.results.bench import Run
from unwash.results.model import Model
from unwash.storage import strict_json
from unwash.storage.model_files import model_from_json
from unwash.version import FORMAT, __version__

FOLDER = ".unwash-runs"


def run_key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts], default=repr).encode()).hexdigest()[:32]


class Journal:
    def __init__(self, out: Path | None) -> None:
        self.folder = out and out / FOLDER
        self._adapter = TypeAdapter(Run)

    def recall(self, key: str) -> Run | None:
        if self.folder is None:
            return None
        try:
            saved = strict_json.load(self.folder / f"{key}.json", FORMAT)["run"]
            model = saved["model"] and model_from_json(saved["model"], key)
            return strict_json.parse(self._adapter, saved | {"model": model}, key)
        except (InputError, KeyError, TypeError):
            return None  # not there, or damaged: run it again

    def keep(self, key: str, run: Run) -> None:
        if self.folder is not None and run.status not in FAILURES:
            content = {"format": FORMAT, "run": strict_json.plain(run, Model.to_dict)}
            write_file(self.folder / f"{key}.json", json.dumps(content).encode())
