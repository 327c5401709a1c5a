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
# Given more to choose from, chardet misreads Western text with few accents.
WESTERN = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_OTHER_LETTERS = re.compile("[^\0-\xff\u0153\u0161\u017e\u2000-\u2bff]")


@dataclass(frozen=True)
class PlainText:
    """`as_is` says that the file on disk needs no unpacking, decoding or change of line ends."""

    source: Source
    encoding: str
    line_count: int
    as_is: bool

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
    sample, chunk, has_nul, as_is = b"", b"", False, source.content is None and not source.layers
    with source.open() as file:
        for chunk in iter(lambda: file.read(CHUNK), b""):
            ends = max(int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == end)) for end in b"\n\r")
            size, lines, unbroken = size + len(chunk), lines + ends, 0 if ends else unbroken + len(chunk)
            source.enforce_size(size)
            size_limits.enforce(
                unbroken, size_limits.LINE_BYTES, f"Line {lines + 1} has too many bytes", "Is it a table?"
            )
            size_limits.enforce_shape(lines - 1, 1)
            has_nul = has_nul or b"\0" in chunk
            as_is = as_is and not (b"\r" in chunk and re.search(b"\r[^\n]", chunk))
            if len(sample) < 2 * CHUNK and (sample or b"\0" in chunk or not chunk.isascii()):
                sample += chunk  # ASCII says nothing of an encoding
    given = reading.options.encoding
    candidates = None if _OTHER_LETTERS.search("".join(reading.wanted)) else WESTERN
    name = given or chardet.detect(sample, max_bytes=3 * CHUNK, include_encodings=candidates)["encoding"] or "utf-8"
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {given!r} is not a known text encoding.") from None
    encoding = codecs.lookup(name).name
    if has_nul and not encoding.startswith(("utf-16", "utf-32")):
        raise InputError(f"{source.path} holds NUL bytes: it is neither text nor of a format that unwash reads.")
    if not (given or encoding.startswith("utf")):
        reading.notices.add(f"The file is not UTF-8, and was read as {encoding}. If names look wrong, give --encoding.")
    if given:
        encoding = "utf-8-sig" if encoding == "utf-8" else given  # with a byte-order mark or without
    reading.record("encoding", encoding, guessed=given is None)
    return PlainText(source, encoding, lines + (chunk[-1:] not in b"\r\n\0"), as_is and encoding.startswith("utf-8"))
