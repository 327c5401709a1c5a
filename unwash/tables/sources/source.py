"""A file as bytes: what it is packed in, what kind it is, and whether it is within the limits."""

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
from unwash import size_limits
from unwash.archives import open_member
from unwash.notices import listed

UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
# How each kind of file begins. A kind whose name has a space is one that is not read.
BEGINNINGS = {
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
# These are zip files too, and are known by a member.
MEMBERS = {
    "a binary .xlsb workbook": r"xl/workbook\.bin",
    "a Word or PowerPoint file": r"(word|ppt)/.*\.xml",
    "xlsx": r"xl/.*|\[Content_Types\]\.xml",
    "an OpenDocument file": "mimetype",
    "a Numbers file": r"Index/.*\.iwa",
}
_BESIDE_TABLES = re.compile(
    r"(?i)/$|^__MACOSX|(^|/)(\.|(read_?me|licen[cs]e)(\.\w+)?$)|\.(pdf|md|docx?|html?|names|do|png)$"
)
MOST_LAYERS = 3


@dataclass(frozen=True)
class Source:
    """A file, known by its first bytes and not by its name. A pipe is held in `content`.

    `layers` are what it is packed in, outermost first, each with the function that unpacks it.
    """

    path: Path
    content: bytes | None = None
    layers: tuple[tuple[str, Callable[[Any], Any]], ...] = ()
    kind: str = "text"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        with ExitStack() as stack:
            file: IO[bytes] = self.path.open("rb") if self.content is None else io.BytesIO(self.content)
            stack.enter_context(file)
            try:
                for _, unpack in self.layers:
                    file = stack.enter_context(unpack(file))
                yield file
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
                raise InputError(f"{self.path} is damaged or cut off ({error}).") from None

    def enforce_size(self, size: int) -> None:
        how = "unpacks to" if self.layers or self.kind != "text" else "has"
        most = size_limits.HELD_BYTES if self.kind == "r" else size_limits.FILE_BYTES
        size_limits.enforce(size, most, f"{self.path} {how} too many bytes", "Use a sample.")

    def size(self) -> int:
        """The number of unpacked bytes. Unpacking stops at the limit."""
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
        with replace(self, layers=()).open() as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def open_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            source = Source(path, None if path.is_file() else file.read(size_limits.PIPE_BYTES + 1))
            source.enforce_size(path.stat().st_size)
    except FileNotFoundError:
        names = difflib.get_close_matches(path.name, [entry.name for entry in path.parent.glob("*")], n=1)
        hint = f" Did you mean {path.with_name(names[0])}?" if names else ""
        raise InputError(f"There is no file {path}.{hint}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    size_limits.enforce(len(source.content or b""), size_limits.PIPE_BYTES, "Too many bytes from a pipe", "Use a file.")
    while len(source.layers) <= MOST_LAYERS:
        with source.open() as unpacked:
            head = unpacked.read(100_000)
            kind = next((kind for kind, start in BEGINNINGS.items() if re.match(start, head, re.DOTALL)), "text")
            if kind != "text":  # text is measured as its lines are counted
                replace(source, kind=kind).size()
            unpack = UNPACKERS.get(kind)
            if kind == "zip":
                kind, unpack = _look_inside(zipfile.ZipFile(unpacked), replace(source, kind=kind))
        if " " in kind:
            raise InputError(f"{path} is {kind}. unwash does not read that: save the table as CSV or xlsx.")
        if unpack is None:
            return replace(source, kind=kind)
        source = replace(source, layers=(*source.layers, (kind, unpack)))
    raise InputError(f"{path} is packed more than {MOST_LAYERS} times over. Unpack it.")


def _look_inside(archive: zipfile.ZipFile, source: Source) -> tuple[str, Callable[[Any], Any] | None]:
    """The kind of a zip file and, if it only packs a table, the function that unpacks that."""
    path = source.path
    names = archive.namelist()
    for kind, member in MEMBERS.items():
        if any(re.fullmatch(member, name) for name in names):
            return kind, None
    tables = [name for name in names if not _BESIDE_TABLES.search(name)]
    if len(tables) != 1:
        held = f"{listed(tables, 12)}. Unpack the one to audit" if tables else "no table"
        raise InputError(f"{path} is a zip file that holds {held}.")
    source.enforce_size(archive.getinfo(tables[0]).file_size)
    try:
        open_member(archive, tables[0]).close()
    except ValueError as error:
        raise InputError(f"{path} is a zip file, and {error}. Unpack it.") from None
    return "zip", lambda file: open_member(zipfile.ZipFile(file), tables[0])
