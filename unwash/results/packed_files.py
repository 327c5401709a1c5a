"""The parts of a result that are too large for JSON: arrays in a zip archive, and members as packed lines of JSON.

Nothing is pickled. A file may come from an opponent, so each size is checked before memory is taken.
"""

import gzip
import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rashomon import MAX_NODES, MAX_PAIRS, MAX_PRICES, Branches
from unwash import size_limits
from unwash.archives import require_streamed
from unwash.version import ARRAY_FORMAT

MOST_BYTES = 250_000_000  # packed or unpacked
MOST_MEMBER_BYTES = 1_000_000_000  # unpacked
MOST_COORDINATES = size_limits.ENCODED_COLUMNS + 1


class PackedFile:
    """The bytes of one file, which is named by them. They are held as saved, so that saving again gives the same."""

    PATTERN: ClassVar[str]

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.name = self.PATTERN.format(hashlib.sha256(content).hexdigest()[:12])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PackedFile) and self.content == other.content

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __hash__(self) -> int:
        return hash(self.name)


class ArrayShape(NamedTuple):
    dtype: str
    dimensions: int
    most_rows: int


class ArrayFile(PackedFile):
    """A file of NumPy arrays, with the names and the shapes of `ARRAYS`."""

    ARRAYS: ClassVar[dict[str, ArrayShape]]

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        typed: dict[str, Any] = {
            name: np.asarray(arrays[name]).astype(shape.dtype) for name, shape in cls.ARRAYS.items()
        }
        content = io.BytesIO()
        np.savez_compressed(content, format=np.array([ARRAY_FORMAT], "<i2"), **typed)
        return cls(content.getvalue())

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays in the file, as floats and integers of full width, or a ValueError."""
        shapes = {"format": ArrayShape("<i2", 1, 1), **self.ARRAYS}
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                require_streamed(archive)
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ValueError(f"it unpacks to more than the limit of {MOST_BYTES:,} bytes")
                arrays = {
                    name: _read_array(name, shape, archive.open(f"{name}.npy").read(MOST_BYTES))
                    for name, shape in shapes.items()
                }
        except ValueError:
            raise
        except Exception as error:  # a damaged archive can fail anywhere in the zip reader
            raise ValueError(f"it cannot be unpacked ({error})") from None
        if arrays.pop("format").tolist() != [ARRAY_FORMAT]:
            raise ValueError(f"it does not have format {ARRAY_FORMAT}")
        return {name: array.astype(float if array.dtype.kind == "f" else int) for name, array in arrays.items()}


class BranchFile(ArrayFile):
    """A branch certificate."""

    PATTERN = "branches/{}.npz"
    ARRAYS: ClassVar = {
        "axes": ArrayShape("<i2", 1, MAX_NODES),
        "prices": ArrayShape("<f8", 2, MAX_PRICES),
        "entries": ArrayShape("<i2", 1, MAX_NODES),
        "fits": ArrayShape("<f8", 2, MAX_NODES),
        "pair_counts": ArrayShape("<i2", 1, MAX_NODES),
        "pairs": ArrayShape("<i2", 2, MAX_PAIRS),
        "flows": ArrayShape("<f4", 1, MAX_PAIRS),
    }

    @classmethod
    def of(cls, branches: Branches) -> Self:
        return cls.of_arrays(vars(branches))

    def open(self) -> Branches:
        """The certificate in the file, or a ValueError."""
        return Branches(**self.arrays())


class PeopleFile(ArrayFile):
    """For each row that was kept: its position, the honest prediction, and the number of a member that flips it.

    In place of that number it may have `OPEN` or `FIXED`.
    """

    OPEN = -1
    FIXED = -2
    PATTERN = "set/people-{}.npz"
    ARRAYS: ClassVar = {
        "rows": ArrayShape("<i4", 1, size_limits.ROWS),
        "predictions": ArrayShape("i1", 1, size_limits.ROWS),
        "members": ArrayShape("<i4", 1, size_limits.ROWS),
    }


class TangentFile(ArrayFile):
    """The rays of a set of logistic models, and the parts of its `TangentProof`. Without one, `ridge` is empty."""

    PATTERN = "set/tangents-{}.npz"
    ARRAYS: ClassVar = {
        "rays": ArrayShape("<f8", 2, 2 * MOST_COORDINATES),
        "centre": ArrayShape("<f8", 1, MOST_COORDINATES),
        "axes": ArrayShape("<f8", 2, MOST_COORDINATES),
        "ridge": ArrayShape("<f8", 1, 1),
        "touching": ArrayShape("<f8", 2, size_limits.ROWS),
        "point_choices": ArrayShape("<i4", 2, 16),
        "weight_choices": ArrayShape("<i4", 2, 2),
    }


class MemberFile(PackedFile):
    """The members of a set: a line of JSON for each, packed with gzip."""

    PATTERN = "set/members-{}.jsonl.gz"

    @classmethod
    def of(cls, members: Iterable[dict[str, Any]]) -> Self:
        text = "".join(json.dumps(member, allow_nan=False) + "\n" for member in members)
        return cls(gzip.compress(text.encode(), compresslevel=1, mtime=0))  # digits pack little better at 6

    @cached_property
    def lines(self) -> list[bytes]:
        """Each member's JSON, or a ValueError."""
        try:
            text = gzip.GzipFile(fileobj=io.BytesIO(self.content)).read(MOST_MEMBER_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"it cannot be unpacked ({error})") from None
        if len(text) > MOST_MEMBER_BYTES or text.count(b"\n") > size_limits.ROWS:
            raise ValueError(f"it unpacks to more than the limit of {MOST_MEMBER_BYTES:,} bytes, or has too many lines")
        return text.splitlines()


# The keys of `result.json` under which such a file's path stands.
PACKED_BY_KEY: dict[str, type[PackedFile]] = {
    "branches": BranchFile,
    "people_file": PeopleFile,
    "tangent_file": TangentFile,
    "member_file": MemberFile,
}


def _read_array(name: str, expected: ArrayShape, content: bytes) -> np.ndarray:
    """One array, whose header is checked before its values are read."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    fits_the_file = math.prod(shape) * dtype.itemsize <= len(content)
    if dtype != np.dtype(expected.dtype) or len(shape) != expected.dimensions or not fits_the_file:
        raise ValueError(f"`{name}` is not an array of {np.dtype(expected.dtype)} in {expected.dimensions} dimensions")
    if shape[0] > expected.most_rows:
        raise ValueError(f"`{name}` has {shape[0]:,} rows, and the limit is {expected.most_rows:,}")
    return np.load(io.BytesIO(content), allow_pickle=False)
