"""A file as bytes: what kind it is, whether it is within the limits, and how its text is encoded."""

import codecs
import difflib
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np

from detect.errors import InputError
from unwash import size_limits

CHUNK = 1 << 18  # small enough to stay in the processor's cache over several passes
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old-style .xls or a password-protected workbook",
    b"%PDF": "a PDF",
    b"BZh9": "packed with bzip2",
    b"\xfd7zX": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"\x80\x04\x95": "a pickle, which unwash never opens",
    b"\x80\x05\x95": "a pickle, which unwash never opens",
}


@dataclass(frozen=True)
class Source:
    """A file, known by its first bytes and not by its name. A pipe is held in `content`."""

    path: Path
    kind: str
    content: bytes | None = None

    def raw(self) -> IO[bytes]:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        with self.raw() as file:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if self.kind == "gzip" else file
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise InputError(f"{self.path} is a damaged or cut-off gzip file ({error}).") from None

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        """The text, with every kind of line end read as one."""
        with self.unpacked() as file, io.TextIOWrapper(file, encoding) as text:
            try:
                yield text
            except UnicodeError as error:
                raise InputError(f"{self.path} is not {encoding} text ({error}). Name its --encoding.") from None

    def sha256(self) -> str:
        with self.raw() as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def open_source(path: Path) -> Source:
    try:
        content = None
        with path.open("rb") as file:
            if path.is_file():
                size_limits.enforce(
                    path.stat().st_size, size_limits.FILE_BYTES, f"{path} has too many bytes", "Use a sample."
                )
                head = file.read(8)
            else:
                head = content = file.read(size_limits.FILE_BYTES // 10 + 1)
                size_limits.enforce(
                    len(content), size_limits.FILE_BYTES // 10, "Too many bytes from a pipe", "Use a file."
                )
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.{_nearest(path)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    for mark, what in UNREADABLE.items():
        if head.startswith(mark):
            raise InputError(f"{path} is {what}. Save the table as CSV or xlsx.")
    kinds = {b"\x1f\x8b": "gzip", b"PK\x03\x04": "xlsx", b"PAR1": "parquet"}
    return Source(path, next((kind for mark, kind in kinds.items() if head.startswith(mark)), "text"), content)


def _nearest(path: Path) -> str:
    try:
        names = difflib.get_close_matches(path.name, [entry.name for entry in path.parent.iterdir()], n=1)
    except OSError:
        return ""
    return f" Did you mean {path.with_name(names[0])}?" if names else ""


def survey(source: Source, encoding: str | None) -> tuple[str, int]:
    """The text's encoding and its number of lines, from one pass that holds little and enforces the limits."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except (LookupError, UnicodeError):
            raise InputError(f"--encoding {encoding!r} is not a known text encoding.") from None
    size = lines = unbroken = 0
    head, foreign, last = b"", b"", b"\n"
    utf8 = codecs.getincrementaldecoder("utf-8")()
    has_nul = False
    with source.unpacked() as file:
        while chunk := file.read(CHUNK):
            head, last, size = head or chunk[:4096], chunk[-1:], size + len(chunk)
            ends = max(int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == end)) for end in b"\n\r")
            lines, unbroken = lines + ends, 0 if ends else unbroken + len(chunk)
            size_limits.enforce(
                size, size_limits.FILE_BYTES, f"{source.path} unpacks to too many bytes", "Use a sample."
            )
            size_limits.enforce(
                unbroken, size_limits.LINE_BYTES, f"Line {lines + 1} has too many bytes", "Is this a table?"
            )
            size_limits.enforce_shape(lines - 1, 1)
            has_nul = has_nul or b"\0" in chunk
            if not foreign and not (chunk.isascii() and not utf8.getstate()[0]):
                try:
                    utf8.decode(chunk)
                except UnicodeDecodeError as error:
                    foreign = chunk[max(error.start - 1000, 0) :][:100_000]
    encoding = _encoding(head, foreign, encoding)
    if has_nul and not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
        raise InputError(f"{source.path} holds NUL bytes, so it is damaged or not text. Export the table again.")
    return encoding, lines + (last not in b"\r\n\0")


def _encoding(head: bytes, foreign: bytes, given: str | None) -> str:
    if given is not None:
        return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given
    for mark, name in MARKS:
        if head.startswith(mark):
            return name
    for start, name in ((1, "utf-16-le"), (0, "utf-16-be")):
        if head[start::2].count(0) > len(head) / 4 > 4 * head[1 - start :: 2].count(0):
            return name
    if not foreign:
        return "utf-8"
    # Western text has accents here and there, and other scripts have runs of high bytes. Statistical guesses
    # confuse the Western code pages with each other, and Windows' is by far the commonest.
    runs = re.findall(rb"[\x80-\xff]+", foreign)
    western = re.findall(rb"(?<![\x80-\xff])[\x80-\xff](?![\x80-\xff])|[a-zA-Z][\xc0-\xff]{2}(?![\x80-\xff])", foreign)
    if len(western) > 0.6 * len(runs) and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", foreign):
        return "cp1252"
    import charset_normalizer

    best = charset_normalizer.from_bytes(b"\n".join(line for line in foreign.splitlines() if not line.isascii())).best()
    return "latin-1" if best is None else best.encoding
