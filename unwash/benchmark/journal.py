"""Finished runs, one small file each, so that an interrupted benchmark goes on where it stopped."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from adversary.arena.referee import FAILURES
from detect.errors import InputError
from unwash.files import write_file
from unwash.results.model import Model
from unwash.results.runs import Run
from unwash.storage import strict_json
from unwash.storage.model_files import model_from_json
from unwash.version import FORMAT, __version__

FOLDER = ".unwash-runs"


def run_key(*parts: Any) -> str:
    """The name under which a run is kept: a hash of the version and of all that bears on its outcome."""
    return hashlib.sha256(json.dumps([__version__, *parts], default=repr).encode()).hexdigest()[:32]


class Journal:
    """The finished runs in the folder `out`. With no folder, nothing is kept."""

    def __init__(self, out: Path | None) -> None:
        self.folder = None if out is None else out / FOLDER
        self._adapter = TypeAdapter(Run)

    def recall(self, key: str) -> Run | None:
        """The run that was kept under this key, if there is one and it is whole."""
        if self.folder is None:
            return None
        try:
            saved = strict_json.load(self.folder / f"{key}.json", FORMAT)["run"]
            model = model_from_json(saved["model"], key) if saved["model"] else None
            return strict_json.parse(self._adapter, saved | {"model": model}, key)
        except (InputError, KeyError, TypeError):
            return None  # not there, or damaged: run it again

    def keep(self, key: str, run: Run) -> None:
        """Keep a run, unless it failed: a failure may not happen again."""
        if self.folder is not None and run.status not in FAILURES:
            content = {"format": FORMAT, "run": strict_json.plain(run, Model.to_dict)}
            write_file(self.folder / f"{key}.json", json.dumps(content).encode())
