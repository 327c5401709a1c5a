"""A file as bytes: what it is packed in, what kind it is, and whether it is within the size limits."""

import bz2
import difflib
import gzip
import hashlib
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.archives import open_member
from unwash.notices import listed

Unpacker = Callable[[Any], Any]  # from a file object to one with its unpacked bytes

UNPACKERS: dict[str, Unpacker] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
# The first bytes of each kind of file that can be read.
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\0-\x1f]",
    "dta": rb"<stata_dta>|[\x66-\x73][\0-\x02]\x01",
    "sav": rb"\$FL[23]",
    "por": rb".{40,200}SPSS PORT FILE",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "r": rb"RD[ABX][23]\n|[XB]\n.{0,3}\0\0|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}",
    "arff": rb"(\xef\xbb\xbf)?(\s|%[^\r\n]*+)*+@(?i:relation)\s",
}
# The first bytes of files that are refused, under the words by which the error names them.
REFUSED_SIGNATURES = {
    "an old-style .xls or a password-protected workbook": rb"\xd0\xcf\x11\xe0",
    "a pickle, which unwash never opens": rb"\x80[\x02-\x05]",
    "a Feather or Arrow file": rb"ARROW1|FEA1|\xff{4}",
    "an SQLite database": rb"SQLite format 3",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an Access database": rb"\0\x01\0\0Standard",
    "a dBase table": rb"[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{8}\0\0",
    "an HDF5 file": rb"\x89HDF",
    "an ORC or Avro file": rb"ORC[\0-\x1f]|Obj\x01",
    "a NumPy or MATLAB array": rb"\x93NUMPY|MATLAB \d\.\d MAT",
    "a tar, 7z, RAR or Zstandard archive": rb".{257}ustar|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "a PDF": rb"%PDF",
    "a picture": rb"\x89PNG|\xff\xd8\xff",
    "a JSON file": rb'(\xef\xbb\xbf)?[\s\[]*+\{\s*+"[^"]*+"\s*+:|\s*+\[\s*+\[',
    "an XML or HTML file": rb"(\xef\xbb\xbf)?\s*+<(?i:\?xml|!doctype|html|table)",
}
# Formats that are zip files, each known by the name of a member. Only xlsx can be read.
ZIP_FORMATS = {
    "a binary .xlsb workbook": r"xl/workbook\.bin",
    "a Word or PowerPoint file": r"(word|ppt)/.*\.xml",
    "xlsx": r"xl/.*|\[Content_Types\]\.xml",
    "an OpenDocument file": "mimetype",
    "a Numbers file": r"Index/.*\.iwa",
}
# Members of a zip file that are passed over in looking for its table.
_NOT_A_TABLE = re.compile(
    r"(?i)/$|^__MACOSX|(^|/)(\.|(read_?me|licen[cs]e)(\.\w+)?$)|\.(pdf|md|docx?|html?|names|do|png)$"
)
MAX_LAYERS = 3


@dataclass(frozen=True)
class Source:
    """A file, known by its first bytes and not by its name.

    Attributes:
        content: All the bytes of a pipe, which can be read only once. None for a file on disk.
        layers: The formats that it is packed in, outermost first, each with the function that unpacks it.
        kind: "text", "xlsx", or a key of `SIGNATURES`.
    """

    path: Path
    content: bytes | None = None
    layers: tuple[tuple[str, Unpacker], ...] = ()
    kind: str = "text"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the unpacked bytes."""
        with ExitStack() as stack:
            file: IO[bytes] = self.path.open("rb") if self.content is None else io.BytesIO(self.content)
            stack.enter_context(file)
            try:
                for _, unpack in self.layers:
                    file = stack.enter_context(unpack(file))
                yield file
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
                raise InputError(
                    Message("damaged-file", "{path} is damaged or cut off ({error}).", path=self.path, error=str(error))
                ) from None

    def enforce_size(self, size: int) -> None:
        """Raise InputError if so many bytes are over the limit for this kind of file."""
        verb = "unpacks to" if self.layers or self.kind != "text" else "has"
        limit = size_limits.HELD_BYTES if self.kind == "r" else size_limits.FILE_BYTES
        what = Message("too-many-bytes", "{path} {verb} too many bytes", path=self.path, verb=verb)
        size_limits.enforce(size, limit, what, "Use a sample.")

    def size(self) -> int:
        """The number of unpacked bytes. Unpacking stops at the limit, with an InputError."""
        size = 0
        with self.open() as file:
            if not self.layers:
                size = file.seek(0, io.SEEK_END)
                self.enforce_size(size)
            while chunk := file.read(1 << 20):
                size += len(chunk)
                self.enforce_size(size)
        return size

    def sha256(self) -> str:
        """The hash of the file as it is stored, with no unpacking."""
        with replace(self, layers=()).open() as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def open_source(path: Path) -> Source:
    """Find out how a file is packed and what kind it is. Raises InputError for a kind that cannot be read."""
    source = _open_packed(path)
    while len(source.layers) <= MAX_LAYERS:
        with source.open() as unpacked:
            kind = _kind_of(unpacked.read(100_000))
            if kind != "text":  # text is measured later, as its lines are counted
                replace(source, kind=kind).size()
            unpack = UNPACKERS.get(kind)
            if kind == "zip":
                kind, unpack = _inspect_zip(zipfile.ZipFile(unpacked), replace(source, kind=kind))
        if kind not in ("text", "xlsx", *SIGNATURES):
            raise InputError(
                Message(
                    "unsupported-format",
                    "{path} is {kind}. unwash does not read that: save the table as CSV or xlsx.",
                    path=path,
                    kind=kind,
                )
            )
        if unpack is None:
            return replace(source, kind=kind)
        source = replace(source, layers=(*source.layers, (kind, unpack)))
    raise InputError(
        Message(
            "packed-too-often", "{path} is packed more than {limit} times over. Unpack it.", path=path, limit=MAX_LAYERS
        )
    )


def _open_packed(path: Path) -> Source:
    """The file or pipe at this path, before anything is known of its content."""
    try:
        with path.open("rb") as file:
            source = Source(path, None if path.is_file() else file.read(size_limits.PIPE_BYTES + 1))
            source.enforce_size(path.stat().st_size)
    except FileNotFoundError:
        hint: Message | str = ""
        if similar := difflib.get_close_matches(path.name, [entry.name for entry in path.parent.glob("*")], n=1):
            hint = Message("did-you-mean", " Did you mean {path}?", path=path.with_name(similar[0]))
        raise InputError(Message("no-such-file", "There is no file {path}.{hint}", path=path, hint=hint)) from None
    except OSError as error:
        raise InputError(
            Message("unreadable-file", "Cannot read {path}: {reason}.", path=path, reason=error.strerror)
        ) from None
    size_limits.enforce(len(source.content or b""), size_limits.PIPE_BYTES, "Too many bytes from a pipe", "Use a file.")
    return source


def _kind_of(head: bytes) -> str:
    """The kind of a file that begins with these bytes, or "text" if it has no known signature."""
    for kind, signature in (SIGNATURES | REFUSED_SIGNATURES).items():
        if re.match(signature, head, re.DOTALL):
            return kind
    return "text"


def _inspect_zip(archive: zipfile.ZipFile, source: Source) -> tuple[str, Unpacker | None]:
    """The kind of a zip file and, if it only packs a table, the function that unpacks that."""
    path = source.path
    names = archive.namelist()
    for kind, member in ZIP_FORMATS.items():
        if any(re.fullmatch(member, name) for name in names):
            return kind, None
    tables = [name for name in names if not _NOT_A_TABLE.search(name)]
    if not tables:
        raise InputError(Message("no-table-in-zip", "{path} is a zip file that holds no table.", path=path))
    if len(tables) > 1:
        raise InputError(
            Message(
                "several-tables-in-zip",
                "{path} is a zip file that holds {tables}. Unpack the one to audit.",
                path=path,
                tables=listed(tables, 12),
            )
        )
    source.enforce_size(archive.getinfo(tables[0]).file_size)
    try:
        open_member(archive, tables[0]).close()
    except ValueError as error:
        raise InputError(
            Message("unreadable-zip", "{path} is a zip file, and {error}. Unpack it.", path=path, error=str(error))
        ) from None
    return "zip", lambda file: open_member(zipfile.ZipFile(file), tables[0])
