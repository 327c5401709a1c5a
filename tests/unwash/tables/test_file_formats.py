"""Each format gives the table that was put in it. One that is not read is named."""

import bz2
import gzip
import io
import lzma
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import unwash
from tests.helpers import ROOT, loans, read
from unwash import size_limits

pytestmark = pytest.mark.libraries
FOREIGN = ROOT / "tests" / "samples" / "foreign"  # made-up people, saved by R and by ReadStat
SEXES = {1: "Male", 2: "Female"}


def packed(members):
    """The bytes of a zip file with these members."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def saved(content, name="t"):
    Path(name).write_bytes(content)
    return name


def test_packed_tables():
    text = loans().to_csv(index=False).encode()
    clean = read(loans())[0].content_sha256
    loans().to_excel("t.xlsx", index=False)
    beside = {"data/": "", "README.txt": "Loans", "codebook.pdf": "%PDF", "__MACOSX/._t.csv": "\0"}
    for content in (
        bz2.compress(text),
        lzma.compress(text),
        packed({"data/licences.csv": text} | beside),
        packed({"t.xlsx": Path("t.xlsx").read_bytes()}),
        packed({"inner.zip": packed({"t.csv.gz": gzip.compress(text)})}),
    ):
        assert read(saved(content))[0].content_sha256 == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (packed({"a.csv": "x", "b.csv": "x"}), "holds 'a.csv', 'b.csv'"),
        (packed({"README": "x"}), "no table"),
        (packed({"t.csv": "x\n" * 1000})[:-30], "damaged or cut off"),
        (gzip.compress(b"x\n" * 1000)[:-9], "damaged or cut off"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x")))), "more than 3 times"),
        (b"<stata_dta><header>", "begins as Stata files do"),
    ],
    ids=range(6),
)
def test_packed_and_damaged_files_are_refused(content, message):
    with pytest.raises(unwash.InputError, match=message):
        read(saved(content))


def test_a_sound_file_of_another_format_is_named_and_not_called_damaged():
    table = loans(30)
    table.to_feather("Feather")
    table.to_pickle("pickle")
    table.to_json("JSON", orient="records")
    table.to_html("HTML")
    with closing(sqlite3.connect("SQLite")) as base:
        table.to_sql("loans", base)
    with tarfile.open("tar", "w:gz") as archive:
        archive.add("JSON")
    saved(packed({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": ""}), "OpenDocument")
    saved(packed({"xl/workbook.bin": ""}), "xlsb")
    saved(bytes(range(256)), "neither")
    for name in ("Feather", "pickle", "JSON", "HTML", "SQLite", "tar", "OpenDocument", "xlsb", "neither"):
        with pytest.raises(unwash.InputError, match=f"^{name} .*{name}") as caught:
            read(name)
        assert "damaged" not in str(caught.value)


@pytest.mark.parametrize("kind", ["dta", "sav", "zsav"])
def test_stata_and_spss_with_labels_and_missing_codes(kind, monkeypatch):
    table = loans().assign(age=np.arange(400) % 50 + 20.0)
    coded = table.assign(sex=table["sex"].map({"Male": 1, "Female": 2}))
    coded["ratio"] = table["ratio"].astype(object).fillna("a") if kind == "dta" else table["ratio"].fillna(-9)
    labels = {"variable_value_labels": {"sex": SEXES, "age": {69: "69 or older"}}}
    if kind == "dta":
        pyreadstat.write_dta(coded, "t", missing_user_values={"ratio": ["a"]}, **labels)
    else:
        pyreadstat.write_sav(coded, "t", missing_ranges={"ratio": [-9]}, compress=kind == "zsav", **labels)
    audit, notices = read(saved(gzip.compress(Path("t").read_bytes()), "t.gz"))
    assert (audit.content_sha256, audit.suing.names) == (read(table)[0].content_sha256, ("Male", "Female"))
    assert "'age' has labels on only some values: 69 ('69 or older')" in notices
    monkeypatch.setattr(size_limits, "ROWS", 399)
    with pytest.raises(unwash.InputError, match="Too many rows: at least 400"):
        read("t")


def test_single_precision_matches_what_is_typed():
    table = loans().assign(score=np.float32([0.7, 0.2, -99.9, 0.9] * 100))
    table[["income", "sex", "approved", "score"]].to_stata("t.dta", write_index=False)
    assert read("t.dta", "score", cutoff=0.7, missing=-99.9, drop_missing=True)[0].suing.y.tolist() == [1, 0, 1] * 100
    assert overview("t.dta", sensitive_features="score", cut_points=0.7)[1].groups["score >= 0.7"] == 200
    assert overview("t.dta", where="score=0.70")[1].rows == 100


def test_the_codes_beneath_labels_still_serve():
    labels = {"risk": {1: "Low", 3: "Middle", 5: "High", 9: "Not asked"}}
    pyreadstat.write_sav(loans().assign(risk=[1, 2, 3, 4, 5, 9, 1, 5] * 50), "t", variable_value_labels=labels)
    assert overview("t")[0]["risk"][:2] == ["Low", "High"]
    for missing in (9, "Not asked"):
        audit = read("t", "risk", cutoff=4, missing=missing, drop_missing=True)[0]
        assert audit.suing.y.tolist() == [0, 0, 0, 1, 1, 0, 1] * 50


def overview(file, **options):
    """Each column's commonest values or its range, and the whole inspection."""
    inspection = unwash.inspect(file, **options)
    return {column.name: column.commonest or [column.low, column.high] for column in inspection.columns}, inspection


def test_sas_with_its_catalogue():
    pyreadstat.write_xport(loans().drop(columns="job"), "t.xpt")
    assert pytest.approx(read(loans(), drop="job")[0].suing.X, rel=1e-14) == read("t.xpt")[0].suing.X
    for name in ("people.sas7bdat", "formats.sas7bcat"):
        saved(gzip.decompress((FOREIGN / f"{name}.gz").read_bytes()), name)
    values, inspection = overview("people.sas7bdat")
    assert values == {"income": [21.5, 80.5], "sex": ["Female", "Male"], "approved": [0, 1]}
    assert inspection.columns[0].missing == 1 and "formats.sas7bcat" in inspection.notices[0]
    assert overview(FOREIGN / "people.sas7bdat.gz")[0]["sex"] == [1, 2]


def test_r_with_factors_labels_dates_and_missing_codes(monkeypatch):
    values, inspection = overview(FOREIGN / "people.rds")
    assert values["sex"] == ["Female", "Male"] and values["job"] == ["Chef", "Clerk", "Café owner"]
    assert values["applied"] == [19726, 19843] and values["age"] == [20, 49]
    assert [column.missing for column in inspection.columns] == [1, 10, 0, 0, 0, 3]
    assert overview(FOREIGN / "two.RData", sheet="people")[0] == values
    for name, message in (
        ("two.RData", "'people', 'other'. Choose one with `sheet`"),
        ("endless.rds", "Too many rows"),
    ):
        with pytest.raises(unwash.InputError, match=message):
            unwash.inspect(FOREIGN / name)
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(unwash.InputError, match=r"\[r\]"):
        unwash.inspect(FOREIGN / "people.rds")


def test_arff():
    table = loans().assign(day=["2024-01-31", "2024-02-01"] * 200)
    header = (
        "% Loans\n\n@Relation 'made up'\n@attribute income numeric\n@attribute ratio integer\n"
        "@attribute job {Clerk, Chef, 'Café owner'}\n@attribute 'sex' string\n@attribute approved {0,1}\n"
        "@attribute day date 'yyyy-MM-dd'\n@data\n"
    )
    body = table.to_csv(header=False, index=False, na_rep="?").replace("Café owner", "'Café owner'")
    for encoding in ("utf-8-sig", "cp1252"):
        assert read(saved((header + body).encode(encoding)))[0].content_sha256 == read(table)[0].content_sha256
    tabbed = "@relation\tt\n@attribute\tregion{1,2,3}\n@attribute\tx\treal\n@data\n" + "1\t5\n3\t6\n" * 5
    assert overview(saved(tabbed.encode()))[0] == {"region": ["1", "3"], "x": [5, 6]}


def test_frames_of_other_libraries():
    table = loans().assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) % 90, "D"))
    table = table.assign(owner=[True, False] * 200, kids=pd.array([1, None, 2, 0] * 100)).astype({"job": "category"})
    arrow = pa.Table.from_pandas(table)
    for arguments in (
        (arrow,),
        (pl.from_arrow(arrow).lazy(),),
        (arrow, arrow["approved"], arrow["sex"].combine_chunks()),
    ):
        options = {"drop": "approved,sex"} if len(arguments) > 1 else {}
        assert read(*arguments, **options)[0].content_sha256 == read(table)[0].content_sha256


@pytest.mark.parametrize("job", ["5 € an hour", "Œuvre", "ÉÈ", "Señor", "Šárka", "Größe"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be"])
def test_one_rare_letter_far_down_a_file(job, encoding):
    text = "job,sex\n" + "Clerk,Male\nChef,Female\n" * 15_000 + f"{job},Male\n" * 5
    assert job in overview(saved(text.encode(encoding)))[0]["job"]


def test_text_in_another_code_page_needs_its_name():
    table = loans().assign(job=["\u0432\u0440\u0430\u0447", "\u0443\u0447\u0438\u0442\u0435\u043b\u044c"] * 200)
    name = "\u0440\u0435\u0448\u0435\u043d\u0438\u0435"
    table.rename(columns={"approved": name}).to_csv("t.csv", index=False, encoding="cp1251")
    assert read("t.csv", name, encoding="cp1251")[0].schema.rules[2].categories == tuple(table["job"][:2])


def test_text_that_turns_into_digits_far_down_keeps_its_spelling():
    codes = ["north", "south"] * 500 + ["007", "7"] * 300_000
    saved(("code,x\n" + "".join(f"{code},1\n" for code in codes)).encode())
    assert overview("t", categorical="x")[1].columns[0].high == 7
    assert overview("t", categorical="code")[0]["code"] == ["007", "7", "north", "south"]
