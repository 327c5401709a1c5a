"""A file as text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import chardet
import numpy as np

from detect.errors import InputError
from unwash import size_limits
from unwash.tables.reading import Reading
from unwash.tables.sources.source import Source

CHUNK = 1 << 18  # small enough to stay in the processor's cache over several passes
SAMPLE = 3 * CHUNK  # the first chunk, and those from the first letter that is not ASCII
# Given more to choose from, chardet misreads Western text with few accents.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@dataclass(frozen=True)
class PlainText:
    """What one pass over a file has shown.

    Attributes:
        as_is: Whether the file on disk needs no unpacking, decoding or change of line ends.
        has_spaced_quotes: Whether a quotation mark may follow a space. Only then must a parser skip spaces.
    """

    source: Source
    encoding: str
    line_count: int
    as_is: bool
    has_spaced_quotes: bool

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """With every kind of line end read as one."""
        with self.source.open() as file, io.TextIOWrapper(file, self.encoding) as text:
            try:
                yield text
            except UnicodeError as error:
                path = self.source.path
                raise InputError(f"{path} is not {self.encoding} text ({error}). Name its --encoding.") from None


def survey(source: Source, reading: Reading) -> PlainText:
    """One pass that holds little, counts the lines and enforces the limits."""
    size = lines = unbroken = 0
    sample = chunk = b""
    is_ascii = True
    has_nul = has_lone_return = has_spaced_quotes = False
    with source.open() as file:
        for chunk in iter(lambda: file.read(CHUNK), b""):
            as_bytes = np.frombuffer(chunk, np.uint8)
            ends = max(int(np.count_nonzero(as_bytes == end)) if end in chunk else 0 for end in b"\n\r")
            size += len(chunk)
            lines += ends
            unbroken = 0 if ends else unbroken + len(chunk)
            source.enforce_size(size)
            what = f"Line {lines + 1} has too many bytes"
            size_limits.enforce(unbroken, size_limits.LINE_BYTES, what, "Is it a table?")
            size_limits.enforce_shape(lines - 1, 1)
            has_nul = has_nul or b"\0" in chunk
            has_lone_return = has_lone_return or (b"\r" in chunk and bool(re.search(b"\r[^\n]", chunk)))
            has_spaced_quotes = has_spaced_quotes or (b'"' in chunk and b' "' in b" " + chunk)
            is_ascii = is_ascii and chunk.isascii()
            if len(sample) < SAMPLE and not (sample and is_ascii):
                sample += chunk
    given = reading.options.encoding
    name = given or chardet.detect(sample, max_bytes=SAMPLE, include_encodings=ENCODINGS)["encoding"]
    if name is None or (has_nul and not _codec(name).startswith(("utf-16", "utf-32"))):
        raise InputError(
            f"{source.path} holds NUL bytes or other control characters: it is neither text nor of a format that "
            "unwash reads. If it is text, name its --encoding."
        )
    encoding = _codec(name)
    if given:
        encoding = "utf-8-sig" if encoding == "utf-8" else given  # with a byte-order mark or without
    elif encoding == "ascii":
        encoding = "utf-8"
    elif not encoding.startswith("utf"):
        reading.notices.add(f"The file is not UTF-8, and was read as {encoding}. If names look wrong, give --encoding.")
    reading.record("encoding", encoding, guessed=given is None)
    on_disk = source.content is None and not source.layers
    as_is = on_disk and encoding.startswith("utf-8") and not has_lone_return
    return PlainText(source, encoding, lines + (chunk[-1:] not in b"\r\n\0"), as_is, has_spaced_quotes or has_nul)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {name!r} is not a known text encoding.") from None
    return codecs.lookup(name).name
