"""Read a member of a zip file in bounded memory."""

import bz2
import copy
import zipfile
from typing import IO, cast

# Python's zip reader unpacks only these methods a little at a time. With any other, a few bytes can take gigabytes.
STREAMED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ENCRYPTED_FLAG = 1


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Open a member as a stream whose `read(size)` unpacks only that much. Raises ValueError if it cannot be."""
    member = archive.getinfo(name)
    if member.flag_bits & ENCRYPTED_FLAG:
        raise ValueError(f"{name!r} was packed with a password")
    if member.compress_type in STREAMED_METHODS:
        return archive.open(member)
    if member.compress_type != zipfile.ZIP_BZIP2:
        raise ValueError(f"{name!r} was packed by a method other than deflate or bzip2")
    # Have the zip reader hand over the packed bytes as they are, and unpack them with bz2, which does stream.
    packed = copy.copy(member)
    packed.compress_type = zipfile.ZIP_STORED
    packed.file_size = member.compress_size
    del packed.CRC  # this checksum is of the unpacked bytes, and bzip2 has one of its own
    return cast(IO[bytes], bz2.open(archive.open(packed)))


def require_streamed(archive: zipfile.ZipFile) -> None:
    """Raise ValueError if any member is packed by a method that cannot be streamed.

    This is for a format whose members are read whole, and whose writers never use such a method.
    """
    for member in archive.infolist():
        if member.compress_type not in STREAMED_METHODS:
            raise ValueError(f"its part {member.filename!r} was packed by a method other than deflate")
