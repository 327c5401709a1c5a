"""An input past a limit is refused, or read in little memory, by a process that has 4 GB and 20 CPU seconds."""

import bz2
import gzip
import lzma
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet
from scipy import sparse

import unwash
from tests.helpers import ROLES, ROOT, loans, rezipped
from unwash import size_limits

resource = pytest.importorskip("resource")
HEADER = b"x,sex,approved\n"
WORD = "w" * 50_000


def capped(*words, **options):
    """Run the command line in a process with limited memory and time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return subprocess.run([sys.executable, "-m", "unwash", *words], capture_output=True, preexec_fn=cap, **options)


def bzip2_zip(path, name, packed, stated_size):
    """A zip file with one member that is these bzip2 streams, and says that it unpacks to this size."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, packed)
        archive.getinfo(name).compress_type = zipfile.ZIP_BZIP2
        archive.getinfo(name).file_size = stated_size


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
        "sex,approved"
        + "".join(f",x{index}" for index in range(size_limits.COLUMNS))
        + "\nm,1"
        + ",0" * size_limits.COLUMNS
    )


def too_many_values(path):
    header = "sex,approved" + "".join(f",x{index}" for index in range(98)) + "\n"
    path.write_bytes(gzip.compress(header.encode()) + gzip.compress((b"m,1" + b",0" * 98 + b"\n") * 10**5) * 21)


def too_many_encoded_columns(path):
    kinds = {f"x{index}": [f"kind {(row + index) % 90}" for row in range(900)] for index in range(25)}
    loans(900).assign(**kinds).to_csv(path, index=False)


def too_many_groups(path):
    pd.DataFrame(
        {"x": np.arange(400) % 7, "sex": [f"g{index // 4}" for index in range(400)], "approved": [0, 1] * 200}
    ).to_csv(path)


def workbook_of_endless_text(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(21):
            part.write(b" " * 10**7)


def endless_bzip2(path):
    path.write_bytes(bz2.compress(b"x" * 10**7) * 500)


def endless_bzip2_in_a_zip(path):
    bzip2_zip(path, "t.csv", bz2.compress(b"x" * 10**7) * 500, stated_size=1000)


def large_member_of_a_zip(path):
    bzip2_zip(path, "t.csv", bz2.compress(b"x\n"), stated_size=3 * 10**9)


def endless_parquet_in_xz(path):
    path.write_bytes(lzma.compress(b"PAR1\x15") + lzma.compress(bytes(10**7), preset=1) * 500)


def endless_r_vector(path):
    path.write_bytes(gzip.compress(b"X\n\0\0\0\2") + gzip.compress(bytes(10**7)) * 190)


def workbook_with_a_far_cell(path):
    loans().to_excel("t.xlsx", index=False, engine="openpyxl")
    far = b'<row r="1000000"><c r="ZZ1000000"><v>1</v></c></row></sheetData>'
    shutil.copy(rezipped("t.xlsx", lambda name, part: (name, part.replace(b"</sheetData>", far))), path)


def workbook_of_too_many_cells(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        for _ in range(101):
            part.write((b"<row>" + b"<c/>" * 1000 + b"</row>") * 1000)


def too_many_encoded_values(path):
    kinds = {f"x{index}": pd.Categorical((np.arange(150_000) + index) % 90) for index in range(20)}
    loans(150_000).assign(**kinds).to_parquet(path)


def r_sequence(path):
    shutil.copy(ROOT / "tests/samples/foreign/endless.rds", path)


def parquet_of_too_many_rows(path):
    parquet.write_table(pa.table({"x": pa.nulls(size_limits.ROWS + 1, pa.int8())}), path)


def parquet_of_texts_with_one_beginning(path):
    rows = pa.table({"x": [WORD] * 1000})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    with parquet.ParquetWriter(path, rows.schema, **options) as writer:
        for _ in range(12):
            writer.write_table(rows)


def stata_of_one_long_text(path):
    """The text is stored once, and each row points to it."""
    loans(200_000).assign(job="w").to_stata(path, version=118, convert_strl=["job"], write_index=False)
    content = path.read_bytes()
    entry = struct.pack("<I", 2) + b"w\0</strls>"
    longer = struct.pack("<I", len(WORD) + 1) + WORD.encode() + b"\0</strls>"
    offset = content.index(b"<map>") + 5
    places = np.frombuffer(content, "<u8", 14, offset) + np.where(np.arange(14) > 10, len(WORD) - 1, 0).astype("<u8")
    path.write_bytes((content[:offset] + places.tobytes() + content[offset + 112 :]).replace(entry, longer))


def spss_of_wide_rows(path):
    pyreadstat.write_sav(loans(20).assign(job="w" * 30_000), path, compress=True)
    content = path.read_bytes()
    count = struct.pack("<qq", 1, 20)  # in the record that states the number of rows again
    more = content[:80] + struct.pack("<i", 10**6) + content[84:]
    path.write_bytes(more.replace(count, struct.pack("<qq", 1, 10**6)))


def arff_of_too_many_values(path):
    header = "@relation t\n" + "".join(f"@attribute x{index} real\n" for index in range(4000)) + "@data\n"
    path.write_text(header + "{}\n" * 100_000)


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
        endless_bzip2,
        endless_bzip2_in_a_zip,
        large_member_of_a_zip,
        endless_parquet_in_xz,
        endless_r_vector,
        workbook_with_a_far_cell,
        workbook_of_too_many_cells,
        too_many_encoded_values,
        r_sequence,
        parquet_of_too_many_rows,
        parquet_of_texts_with_one_beginning,
        stata_of_one_long_text,
        spss_of_wide_rows,
        arff_of_too_many_values,
    ],
)
@pytest.mark.slow
def test_a_file_past_a_limit_is_refused(write):
    write(Path("t"))
    run = capped("range", "t", *ROLES, text=True)
    assert run.returncode == 2 and "the limit is" in run.stderr, run.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["range", "t.csv", *ROLES, "--strata", "income"],
        ["range", "t.csv", *ROLES, "--deltas", ",".join(str((1 + index) / 1000) for index in range(1001))],
        ["predict", "large.json", "t.csv"],
    ],
    ids=["strata", "cells", "model"],
)
def test_the_other_limits(words):
    loans().to_csv("t.csv", index=False)
    with Path("large.json").open("wb") as file:
        file.truncate(size_limits.SAVED_FILE_BYTES + 1)
    run = capped(*words, text=True)
    assert run.returncode == 2 and "the limit is" in run.stderr, run.stderr


def test_a_pipe_past_its_limit_is_refused():
    run = capped("inspect", "/dev/stdin", input=bytes(size_limits.PIPE_BYTES + 1))
    assert run.returncode == 2 and b"from a pipe" in run.stderr, run.stderr


def test_a_parquet_dictionary_of_one_long_word_is_read_in_little_memory():
    table = pa.table(loans(200_000)[["income", "sex", "approved"]])
    words = pa.DictionaryArray.from_arrays(np.arange(200_000, dtype=np.int32) % 2, [WORD, "other"])
    parquet.write_table(table.append_column("job", words), "t", store_schema=False)
    run = capped("inspect", "t", *ROLES, text=True)
    assert run.returncode == 0 and "200,000 rows" in run.stdout, run.stderr


def test_bzip2_in_a_workbook_or_a_certificate_is_refused_unread():
    endless = bz2.compress(bytes(10**8)) * 50
    bzip2_zip("t", "xl/workbook.xml", endless, stated_size=1000)
    run = capped("inspect", "t", text=True)
    assert run.returncode == 2 and "other than deflate" in run.stderr, run.stderr
    shutil.copytree(ROOT / "tests/samples/format2/branches", "out")
    for file in Path("out/branches").iterdir():
        bzip2_zip(file, "format.npy", endless, stated_size=1000)
    run = capped("verify", "out", ROOT / "tests/samples/format1/table.csv", text=True)
    assert run.returncode == 1 and "other than deflate" in " ".join(run.stdout.split()), run.stdout + run.stderr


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
