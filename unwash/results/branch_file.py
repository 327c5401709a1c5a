"""A branch certificate as a file: NumPy arrays in a zip archive, with nothing pickled."""

import hashlib
import io
import math
import zipfile
from typing import Self

import numpy as np

from rashomon import MAX_NODES, MAX_PAIRS, MAX_PRICES, Branches
from unwash.archives import require_streamed
from unwash.version import BRANCH_FORMAT

# Each array's type, its number of dimensions, and the most rows that it may have.
ARRAYS = {
    "format": ("<i2", 1, 1),
    "axes": ("<i2", 1, MAX_NODES),
    "prices": ("<f8", 2, MAX_PRICES),
    "entries": ("<i2", 1, MAX_NODES),
    "fits": ("<f8", 2, MAX_NODES),
    "pair_counts": ("<i2", 1, MAX_NODES),
    "pairs": ("<i2", 2, MAX_PAIRS),
    "flows": ("<f4", 1, MAX_PAIRS),
}
MOST_BYTES = 250_000_000  # packed or unpacked


class BranchFile:
    """The bytes of a branch certificate's file. They are held as saved, so that saving again gives the same file."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.name = f"branches/{hashlib.sha256(content).hexdigest()[:12]}.npz"

    @classmethod
    def of(cls, branches: Branches) -> Self:
        arrays = {"format": np.array([BRANCH_FORMAT]), **vars(branches)}
        typed = {name: arrays[name].astype(dtype) for name, (dtype, _, _) in ARRAYS.items()}
        content = io.BytesIO()
        np.savez_compressed(content, **typed)
        return cls(content.getvalue())

    def open(self) -> Branches:
        """The certificate in the file, or a ValueError.

        The file may come from an opponent, so each size is checked before memory is taken.
        """
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                require_streamed(archive)
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ValueError(f"it unpacks to more than the limit of {MOST_BYTES:,} bytes")
                arrays = {name: _read_array(name, archive.open(f"{name}.npy").read(MOST_BYTES)) for name in ARRAYS}
        except ValueError:
            raise
        except Exception as error:  # a damaged archive can fail anywhere in the zip reader
            raise ValueError(f"it cannot be unpacked ({error})") from None
        if arrays.pop("format").tolist() != [BRANCH_FORMAT]:
            raise ValueError(f"it does not have format {BRANCH_FORMAT}")
        widened = {name: array.astype(float if array.dtype.kind == "f" else int) for name, array in arrays.items()}
        return Branches(**widened)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BranchFile) and self.content == other.content

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __hash__(self) -> int:
        return hash(self.name)


def _read_array(name: str, content: bytes) -> np.ndarray:
    """One array of `ARRAYS`, whose header is checked before its values are read."""
    expected_dtype, dimensions, most_rows = ARRAYS[name]
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    fits_the_file = math.prod(shape) * dtype.itemsize <= len(content)
    if dtype != np.dtype(expected_dtype) or len(shape) != dimensions or not fits_the_file:
        raise ValueError(f"`{name}` is not an array of {np.dtype(expected_dtype)} in {dimensions} dimensions")
    if shape[0] > most_rows:
        raise ValueError(f"`{name}` has {shape[0]:,} rows, and the limit is {most_rows:,}")
    return np.load(io.BytesIO(content), allow_pickle=False)
