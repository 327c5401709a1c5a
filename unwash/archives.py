"""Read a member of a zip file in bounded memory."""

import bz2
import copy
import zipfile
from typing import IO, cast

# Python's zip reader unpacks only these a little at a time. With any other method, a few bytes can take gigabytes.
STREAMED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """A stream of which each `read(size)` unpacks only that much. Raises ValueError if there can be none."""
    member = archive.getinfo(name)
    if member.flag_bits & 1:
        raise ValueError(f"{name!r} was packed with a password")
    if member.compress_type in STREAMED:
        return archive.open(member)
    if member.compress_type != zipfile.ZIP_BZIP2:
        raise ValueError(f"{name!r} was packed by a method other than deflate or bzip2")
    packed = copy.copy(member)
    packed.compress_type = zipfile.ZIP_STORED
    packed.file_size = member.compress_size
    del packed.CRC  # it is that of the unpacked bytes, and bzip2 has a checksum of its own
    return cast(IO[bytes], bz2.open(archive.open(packed)))


def require_streamed(archive: zipfile.ZipFile) -> None:
    """For a format whose members are read whole, and whose writers never use another method. Raises ValueError."""
    for member in archive.infolist():
        if member.compress_type not in STREAMED:
            raise ValueError(f"its part {member.filename!r} was packed by a method other than deflate")
