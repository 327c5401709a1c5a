"""A result as JSON: `result.json`, and the files of models, cuts and arrays that it names."""

import hashlib
import json
from typing import Any

from unwash.files import dumps
from unwash.results import records
from unwash.results.model import Model
from unwash.results.packed_files import PackedFile
from unwash.storage import strict_json


def as_files(result: object) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The content of a result's `result.json`, and the files that it names. These are named by their content."""
    files: dict[str, bytes] = {}
    names: dict[int, str] = {}

    def name_of_file(value: Model | records.Chances | PackedFile) -> str:
        if id(value) not in names:
            name, content = (value.name, value.content) if isinstance(value, PackedFile) else as_file(value.to_dict())
            names[id(value)] = name
            files[name] = content
        return names[id(value)]

    return strict_json.plain(result, name_of_file), files


def as_file(content: dict[str, Any]) -> tuple[str, bytes]:
    """The name and the bytes of a model's file or a cut's."""
    is_a_cut = "q" in content
    encoded = (json.dumps(content) if is_a_cut else dumps(content)).encode()
    return f"{'cuts' if is_a_cut else 'models'}/{hashlib.sha256(encoded).hexdigest()[:12]}.json", encoded


def file_name(model: Model) -> str:
    """The path of a model's file within its result's folder."""
    name, _ = as_file(model.to_dict())
    return name
