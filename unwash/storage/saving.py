"""A result as JSON: `result.json`, and the files of models, cuts and branches that it names."""

import hashlib
import json
from typing import Any

from unwash.files import dumps
from unwash.results import records
from unwash.results.audits import Record
from unwash.results.branch_file import BranchFile
from unwash.results.model import Model
from unwash.storage import strict_json
from unwash.storage.earlier_formats import to_format


def as_files(result: Record) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The content of `result.json`, and the files that it names. These are named by their content."""
    files: dict[str, bytes] = {}
    names: dict[int, str] = {}

    def refer(value: Model | records.Chances | BranchFile) -> str:
        if id(value) not in names:
            name, text = (value.name, value.content) if isinstance(value, BranchFile) else as_file(value.to_dict())
            names[id(value)], files[name] = name, text
        return names[id(value)]

    content = strict_json.plain(result, refer)
    return to_format(content, result.format), files


def as_file(content: dict[str, Any]) -> tuple[str, bytes]:
    """The name and the bytes of a model's file or a cut's."""
    folder, text = ("cuts", json.dumps(content)) if "q" in content else ("models", dumps(content))
    return f"{folder}/{hashlib.sha256(text.encode()).hexdigest()[:12]}.json", text.encode()
