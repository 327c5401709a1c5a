"""Write files safely, and format JSON for them."""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from detect.errors import InputError
from detect.messages import Message


def write_file(path: Path, content: bytes) -> None:
    """Write a file atomically, whole or not at all, and make its folder if need be. Raises InputError on failure."""
    staged = path.parent / f".unwash-{secrets.token_hex(8)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_and_sync(staged, content)
        staged.replace(path)
    except OSError as error:
        reason = error.strerror or str(error)
        raise InputError(Message("cannot-write", "Cannot write {path}: {reason}.", path=path, reason=reason)) from None
    finally:
        with suppress(OSError):
            staged.unlink()


def write_and_sync(path: Path, content: bytes) -> None:
    """Write a file, and wait until it has reached the disk."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def dumps(value: Any) -> str:
    """The value as JSON, in the form that we save and print: no NaN or infinity, and one value a line."""
    return json.dumps(value, indent=1, allow_nan=False) + "\n"
