"""Write one file safely."""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from detect.errors import InputError


def write_file(path: Path, content: bytes) -> None:
    """One file, whole or not at all."""
    staged = path.parent / f".unwash-{secrets.token_hex(8)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_through(staged, content)
        staged.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            staged.unlink()


def write_through(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def dumps(value: Any) -> str:
    """JSON as we save and print it: strict, and one value a line."""
    return json.dumps(value, indent=1, allow_nan=False) + "\n"
