"""Fetch a raw file from its makers or from a folder, and check that it is the one they published."""

import gzip
import hashlib
import http.client
import io
import os
import urllib.error
import urllib.request
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from detect.errors import InputError
from unwash.archives import open_member

MOST_BYTES = 50_000_000  # several times the largest file


@dataclass(frozen=True)
class RawFile:
    """A published file. `members` is the way to it through zip archives, if `url` is one."""

    name: str
    sha256: str
    url: str
    members: tuple[str, ...] = ()


def cache_folder() -> Path:
    return Path(os.environ.get("UNWASH_CACHE") or user_cache_path("unwash"))


def read_raw(raw: RawFile, folder: Path | None) -> bytes:
    """The file's bytes, from the folder or else from the network. They are never written anywhere."""
    content, origin = (_download(raw), raw.url) if folder is None else _from_folder(raw, folder)
    if (found := hashlib.sha256(content).hexdigest()) != raw.sha256:
        raise InputError(
            f"{origin} is not the published {raw.name}: its SHA-256 is {found}, not {raw.sha256}. {_by_hand(raw)}"
        )
    return content


def _from_folder(raw: RawFile, folder: Path) -> tuple[bytes, str]:
    for path, opener in ((folder / raw.name, open), (folder / f"{raw.name}.gz", gzip.open)):
        if path.is_file():
            try:
                with opener(path, "rb") as file:
                    return file.read(MOST_BYTES), str(path)
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"Cannot read {path}: {error}.") from None
    raise InputError(f"There is no {raw.name} or {raw.name}.gz in {folder}. {_by_hand(raw)}")


def _download(raw: RawFile) -> bytes:
    try:
        with urllib.request.urlopen(raw.url, timeout=30) as response:
            content = response.read(MOST_BYTES)
        for member in raw.members:
            with zipfile.ZipFile(io.BytesIO(content)) as archive, open_member(archive, member) as file:
                content = file.read(MOST_BYTES)
    except (OSError, http.client.HTTPException, zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise InputError(f"Could not download {raw.name} ({error}). {_by_hand(raw)}") from None
    return content


def _by_hand(raw: RawFile) -> str:
    within = f" (inside it: {', then '.join(raw.members)})" if raw.members else ""
    return f"Get {raw.name} from {raw.url}{within}, put it in a folder, and name that folder with --data-dir."
