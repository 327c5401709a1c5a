"""Each input past a limit is refused by a process that is allowed 2 GB."""

import gzip
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import unwash
from tests.helpers import ROLES, loans
from unwash import size_limits

HEADER = b"x,sex,approved\n"


def too_many_bytes(path):
    with path.open("wb") as file:
        file.truncate(size_limits.FILE_BYTES + 1)


def too_many_bytes_unpacked(path):
    path.write_bytes(gzip.compress(HEADER) + gzip.compress((b"x" * 999_995 + b",m,1\n") * 10) * 201)


def endless_line(path):
    path.write_bytes(gzip.compress(b"x" * 10**7) * 300)


def too_many_rows(path):
    path.write_bytes(gzip.compress(HEADER) + gzip.compress(b"1,m,1\n" * 10**6) * 11)


def too_many_columns(path):
    path.write_text(
        "sex,approved" + "".join(f",x{at}" for at in range(size_limits.COLUMNS)) + "\nm,1" + ",0" * size_limits.COLUMNS
    )


def too_many_values(path):
    header = "sex,approved" + "".join(f",x{at}" for at in range(98)) + "\n"
    path.write_bytes(gzip.compress(header.encode()) + gzip.compress((b"m,1" + b",0" * 98 + b"\n") * 10**5) * 21)


def too_many_encoded_columns(path):
    kinds = {f"x{at}": [f"kind {(row + at) % 90}" for row in range(900)] for at in range(25)}
    loans(900).assign(**kinds).to_csv(path, index=False)


def too_many_groups(path):
    pd.DataFrame(
        {"x": np.arange(400) % 7, "sex": [f"g{at // 4}" for at in range(400)], "approved": [0, 1] * 200}
    ).to_csv(path)


def workbook_of_endless_text(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(21):
            part.write(b" " * 10**7)


@pytest.mark.parametrize(
    "write",
    [
        too_many_bytes,
        too_many_bytes_unpacked,
        endless_line,
        too_many_rows,
        too_many_columns,
        too_many_values,
        too_many_encoded_columns,
        too_many_groups,
        workbook_of_endless_text,
    ],
)
def test_a_file_past_a_limit_is_refused(write):
    write(Path("t"))
    run = subprocess.run(
        [sys.executable, "-m", "unwash", "range", "t", *ROLES],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
    )
    assert run.returncode == 2 and "the limit is" in run.stderr, run.stderr


def test_python_objects_past_a_limit_are_refused():
    with pytest.raises(unwash.InputError, match="Too many values"):
        unwash.gap_range(sparse.csr_matrix((10**6, 1000)), [0], sensitive_features=[0])
    with pytest.raises(unwash.InputError, match="Too many cells"):
        unwash.gap_range(
            loans(),
            "approved",
            sensitive_features="sex",
            deltas=np.linspace(0.01, 1, 100),
            tolerance=np.linspace(0, 0.1, 11),
        )
