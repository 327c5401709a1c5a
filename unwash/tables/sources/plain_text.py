"""Scan a text file once, to find its encoding, count its lines and enforce the size limits."""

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
from detect.messages import Message
from unwash import size_limits
from unwash.tables.reading import Reading
from unwash.tables.sources.source import Source

CHUNK_BYTES = 1 << 18  # small enough to stay in the processor's cache over several passes
SAMPLE_BYTES = 3 * CHUNK_BYTES  # for chardet: the first chunk, and those from the first letter that is not ASCII
# Given more to choose from, chardet misreads Western text with few accents.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@dataclass(frozen=True)
class PlainText:
    """A text file, with what a scan of its bytes has shown.

    Attributes:
        readable_in_place: Whether the file on disk needs no unpacking, decoding or change of line ends.
        has_spaced_quotes: Whether a quotation mark may follow a space. Only then must a parser skip spaces.
    """

    source: Source
    encoding: str
    n_lines: int
    readable_in_place: bool
    has_spaced_quotes: bool

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Open the decoded text, with every kind of line end read as a newline."""
        with self.source.open() as file, io.TextIOWrapper(file, self.encoding) as text:
            try:
                yield text
            except UnicodeError as error:
                raise InputError(
                    Message(
                        "wrong-encoding",
                        "{path} is not {encoding} text ({error}). Name its {--encoding}.",
                        path=self.source.path,
                        encoding=self.encoding,
                        error=str(error),
                    )
                ) from None


def scan_text(source: Source, reading: Reading) -> PlainText:
    """Scan a file a chunk at a time, so that one which is too large is refused before it takes any memory."""
    size = 0
    n_lines = 0
    line_bytes = 0  # in whole chunks since the last line end
    sample = b""
    chunk = b""
    is_ascii = True
    has_nul = False
    has_lone_return = False
    has_spaced_quotes = False
    with source.open() as file:
        for chunk in iter(lambda: file.read(CHUNK_BYTES), b""):
            line_ends = _count_line_ends(chunk)
            size += len(chunk)
            n_lines += line_ends
            line_bytes = 0 if line_ends else line_bytes + len(chunk)
            source.enforce_size(size)
            what = Message("line-too-long", "Line {line} has too many bytes", line=n_lines + 1)
            size_limits.enforce(line_bytes, size_limits.LINE_BYTES, what, "Is it a table?")
            size_limits.enforce_shape(n_lines - 1, 1)
            # The search for a single byte is far faster, and so comes first.
            has_nul = has_nul or b"\0" in chunk
            has_lone_return = has_lone_return or (b"\r" in chunk and bool(re.search(b"\r[^\n]", chunk)))
            has_spaced_quotes = has_spaced_quotes or (b'"' in chunk and b' "' in b" " + chunk)
            is_ascii = is_ascii and chunk.isascii()
            if len(sample) < SAMPLE_BYTES and not (sample and is_ascii):
                sample += chunk
    if chunk[-1:] not in b"\r\n\0":  # the last line has no line end
        n_lines += 1
    encoding = _choose_encoding(source, reading, sample, has_nul=has_nul)
    is_on_disk = source.content is None and not source.layers
    readable_in_place = is_on_disk and encoding.startswith("utf-8") and not has_lone_return
    return PlainText(source, encoding, n_lines, readable_in_place, has_spaced_quotes or has_nul)


def _count_line_ends(chunk: bytes) -> int:
    """The number of newlines or of carriage returns, whichever is greater."""
    as_array = np.frombuffer(chunk, np.uint8)
    return max(int(np.count_nonzero(as_array == end)) if end in chunk else 0 for end in b"\n\r")


def _choose_encoding(source: Source, reading: Reading, sample: bytes, *, has_nul: bool) -> str:
    """The encoding that the user names, or else the one that chardet finds in the sample."""
    requested = reading.options.encoding
    name = requested or chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"]
    if name is None or (has_nul and not _codec_name(name).startswith(("utf-16", "utf-32"))):
        raise InputError(
            Message(
                "not-text",
                "{path} holds NUL bytes or other control characters: it is neither text nor of a format that "
                "unwash reads. If it is text, name its {--encoding}.",
                path=source.path,
            )
        )
    encoding = _codec_name(name)
    if requested:
        encoding = "utf-8-sig" if encoding == "utf-8" else requested  # with a byte-order mark or without
    elif encoding == "ascii":
        encoding = "utf-8"
    elif not encoding.startswith("utf"):
        reading.notices.add(
            Message(
                "guessed-encoding",
                "The file is not UTF-8, and was read as {encoding}. If names look wrong, give {--encoding}.",
                encoding=encoding,
            )
        )
    reading.record("encoding", encoding, guessed=requested is None)
    return encoding


def _codec_name(name: str) -> str:
    """Python's standard name for a text encoding."""
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(
            Message("unknown-encoding", "{--encoding} {name!r} is not a known text encoding.", name=name)
        ) from None
    return codecs.lookup(name).name
