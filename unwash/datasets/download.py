"""Fetch a raw file from its makers or from a folder, check that it is the one they published, and keep a cache."""

import gzip
import hashlib
import http.client
import io
import os
import urllib.error
import urllib.request
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from detect.errors import InputError
from detect.messages import Joined, Message
from unwash.archives import open_member
from unwash.files import write_file

MAX_BYTES = 50_000_000  # several times the largest file


@dataclass(frozen=True)
class RawFile:
    """A file as its makers published it.

    Attributes:
        members: If `url` is a zip archive, the member to open in it, then the member to open in that one, and so on.
    """

    name: str
    sha256: str
    url: str
    members: tuple[str, ...] = ()


def cache_folder() -> Path:
    """The folder for prepared tables and black boxes' decisions: UNWASH_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("UNWASH_CACHE") or user_cache_path("unwash"))


def write_to_cache(path: Path, text: str) -> None:
    """Write a file of the cache, or do nothing if it cannot be written. That costs only time."""
    with suppress(InputError):
        write_file(path, text.encode())


def read_raw(raw: RawFile, folder: Path | None) -> bytes:
    """The file's bytes, from the folder or else from the network. They are never written anywhere.

    Raises InputError if they cannot be had, or are not the published ones.
    """
    if folder is None:
        content = _download(raw)
        origin = raw.url
    else:
        content, origin = _read_from_folder(raw, folder)
    sha256 = hashlib.sha256(content).hexdigest()
    if sha256 != raw.sha256:
        raise InputError(
            Message(
                "wrong-checksum",
                "{origin} is not the published {name}: its SHA-256 is {actual}, not {expected}. {advice}",
                origin=origin,
                name=raw.name,
                actual=sha256,
                expected=raw.sha256,
                advice=_how_to_fetch(raw),
            )
        )
    return content


def _read_from_folder(raw: RawFile, folder: Path) -> tuple[bytes, str]:
    """The content and the path of the file in this folder, where it may be gzipped."""
    for path, opener in ((folder / raw.name, open), (folder / f"{raw.name}.gz", gzip.open)):
        if path.is_file():
            try:
                with opener(path, "rb") as file:
                    return file.read(MAX_BYTES), str(path)
            except (OSError, EOFError, zlib.error) as error:
                message = Message("cannot-read", "Cannot read {path}: {reason}.", path=path, reason=str(error))
                raise InputError(message) from None
    raise InputError(
        Message(
            "no-raw-file",
            "There is no {name} or {name}.gz in {folder}. {advice}",
            name=raw.name,
            folder=folder,
            advice=_how_to_fetch(raw),
        )
    )


def _download(raw: RawFile) -> bytes:
    """The file's content from its address, taken out of any zip archives."""
    try:
        with urllib.request.urlopen(raw.url, timeout=30) as response:
            content = response.read(MAX_BYTES)
        for member in raw.members:
            with zipfile.ZipFile(io.BytesIO(content)) as archive, open_member(archive, member) as file:
                content = file.read(MAX_BYTES)
    except (OSError, http.client.HTTPException, zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise InputError(
            Message(
                "download-failed",
                "Could not download {name} ({reason}). {advice}",
                name=raw.name,
                reason=str(error),
                advice=_how_to_fetch(raw),
            )
        ) from None
    return content


def _how_to_fetch(raw: RawFile) -> Message:
    """Advice on getting the file by hand."""
    inside: Message | str = ""
    if raw.members:
        inside = Message("inside-archive", " (inside it: {members})", members=Joined(", then ", raw.members))
    return Message(
        "fetch-by-hand",
        "Get {name} from {url}{inside}, put it in a folder, and name that folder with {--data-dir}.",
        name=raw.name,
        url=raw.url,
        inside=inside,
    )
