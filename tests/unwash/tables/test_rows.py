"""Which rows count: those that are people, and of those the ones that --where asks for."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans, read, save_bare

TABLE = loans().assign(
    age=np.arange(400) * 7 % 50 + 20, score=lambda table: table["income"] // 100 + table["approved"] * 300
)
HEADER, *LINES = TABLE.to_csv(index=False).splitlines()
SUMS, MEANS = (TABLE.select_dtypes("number").agg(how).round(3) for how in ("sum", "mean"))
QUESTIONS = "Your income,Debt ratio,Your job,Your sex,Approved?,Your age,Credit score"
CUT = {"decision": "score", "cutoff": 500, "sensitive": "age", "cut_points": 40}


def summary(figures, label=""):
    return ",".join(str(figures.get(name, label if name == "job" else "")) for name in TABLE)


SUBTOTALS = [
    line
    for at in range(0, 400, 25)
    for line in (*LINES[at : at + 25], summary({**TABLE[at : at + 25].sum(numeric_only=True), "sex": "Male"}, "Total"))
]


def written(*lines):
    Path("t.csv").write_text("\n".join(lines), encoding="utf-8")
    return "t.csv"


@pytest.mark.parametrize("roles", [{}, CUT], ids=["named", "cut"])
@pytest.mark.parametrize(
    ("lines", "notice"),
    [
        ([QUESTIONS, *LINES], "row 2, which looks like a second header"),
        ([*LINES[:100], HEADER, *LINES[100:], HEADER.upper()], "rows 102, 403, which each look like a second header"),
        ([*LINES, summary(SUMS, "Total")], "row 402, which looks like a total"),
        ([summary(SUMS), *LINES], "row 2, which looks like a total"),
        ([*LINES, summary(SUMS, "Sum"), summary(MEANS, "Average")], "rows 402, 403, which each look like a total"),
        ([*LINES[:50], summary(TABLE[:50].sum(numeric_only=True), "North total"), *LINES[50:]], "row 52"),
        ([*LINES, summary(TABLE.median(numeric_only=True), "Median:")], "row 402, which looks like a total"),
        ([*LINES, summary(MEANS.round(), "Avg").replace(",0.0,", ",,")], "row 402"),
        (SUBTOTALS, "rows 27, 53, 79"),
        ([*LINES, "", "Source: the vendor"], "row 403, which looks like a note"),
    ],
    ids=["second", "repeated", "total", "unlabelled", "mean", "subtotal", "median", "rounded", "many", "footnote"],
)
def test_a_row_that_is_no_person_is_skipped_with_a_notice(lines, notice, roles):
    audit, notices = read(written(HEADER, *lines), **roles)
    assert audit.content_sha256 == read(TABLE, **roles)[0].content_sha256 and f"Skipped {notice}" in notices


def test_people_are_never_skipped():
    odd = [",,,Male,1,,", "Refused,Refused,Total,Female,0,Refused,Refused", "9000000,0.5,Pilot,Male,1,30,90000"]
    audit, notices = read(written(HEADER, *odd, *LINES))
    assert len(audit.suing.y) == 403 and "Skipped" not in notices
    assert len(read(written(HEADER, odd[2], *LINES), "score", "income", cutoff=500, cut_points=3e4)[0].suing.y) == 401
    with pytest.raises(unwash.InputError, match="'sex' is missing in 1 row"):
        read(written(HEADER, "30000,0.5,Chef,,,30,400", *LINES))


def test_nor_are_people_whose_words_could_be_labels():
    table = TABLE.assign(name=[f"Person {at}" for at in range(400)], tags=[[]] * 400).astype({"age": object})
    table.loc[[7, 399], "job"], table.loc[[20, 30, 40], "job"] = ["Total Wine", "Total Care"], "average"
    table.loc[50, "age"] = "90+"
    audit, notices = read(table, "score", "income", cutoff=500, cut_points=3e4, drop="tags")
    assert len(audit.suing.y) == 400 and "Skipped" not in notices


def test_a_repeated_header_in_another_order_is_refused():
    turned = TABLE[200:].rename(columns={"age": "score", "score": "age"})
    with pytest.raises(unwash.InputError, match="Row 202 is a header with 'score', 'age' in other places"):
        read(written(HEADER, *LINES[:200], *turned.to_csv(index=False).splitlines()))
    assert unwash.inspect(written("Run by,JS,Date,2024,,,", HEADER, *LINES[:9], HEADER, *LINES[9:])).rows == 400


def test_without_a_header_a_sparse_first_row_is_a_person_and_a_title_is_not():
    audit, notices = read(written("Loans of 2024", ",,,Male,1,,", ",,,Female,0,,", *LINES), columns=HEADER)
    assert audit.roles.table.rows[[0, -1]].tolist() == [2, 403] and "Skipped row 1, which looks like a note" in notices
    turned = TABLE[["job", *TABLE.columns.drop("job")]]
    assert (
        len(read(written("Loans,2024", turned.to_csv(header=False, index=False)), columns=[*turned])[0].suing.y) == 400
    )
    assert "Skipped 5 full rows above the header" in read(written(*LINES[:5], HEADER, *LINES[5:]))[1]


def test_such_rows_are_counted_verified_and_not_predicted():
    file = written(HEADER, QUESTIONS, *LINES, summary(SUMS, "Total"))
    result = unwash.gap_range(file, "approved", sensitive_features="sex", deltas=0.1, drop="score")
    assert result.input.left_out_rows == {"not people": 2} and unwash.verify(save_bare(result, "out"), file).ok
    assert result.honest.model.predict(file).tolist() == result.honest.model.predict(TABLE).tolist()
    assert len(read(pd.read_csv(file))[0].suing.y) == 400


YEARS = loans(600).assign(year=[2022, 2023, 2024] * 200, **{"band=": ["<=5, low", ">5"] * 300})


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("year=2023", "year == 2023"),
        (["Year = 2022.0, 2024", "job=chef"], "year != 2023 and job == 'Chef'"),
        (["year=2022", "year=2023"], "year < 2024"),
        ({"year": [2022, 2023], "band=": "<=5, low"}, "year < 2024 and index % 2 == 0"),
    ],
)
def test_where_keeps_rows_and_its_column_is_no_feature(where, query):
    YEARS.to_csv("t.csv", index=False)
    audit, notices = read("t.csv", where=where)
    kept = YEARS.query(query)
    assert "year" not in audit.features and f"leaves out {600 - len(kept)}" in notices
    assert audit.content_sha256 == read(kept, features=audit.features)[0].content_sha256


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("year", "as in year=2023,2024"),
        ("year>=2023", "as in year=2023,2024"),
        ("yaer=2023", "Did you mean 'year'"),
        ("job=Cheff", "Did you mean 'Chef'"),
        (["year=2022", "income=" + str(YEARS["income"][1])], "No row meets every condition"),
    ],
)
def test_a_where_that_keeps_nothing_is_refused(where, message):
    with pytest.raises(unwash.InputError, match=message):
        read(YEARS, where=where)


def test_where_in_every_command():
    YEARS.assign(approved=YEARS["approved"].where(YEARS["year"] > 2022, "withdrawn")).to_csv("t.csv", index=False)
    where = ["--where", "year=2023,2024,2025"]
    assert (
        "No row of column 'year' has '2025'"
        in cli("detect", "t.csv", *ROLES, "--explanation", "approved", *where).stderr
    )
    assert (
        "Rows left out: 200 outside --where."
        in cli("range", "t.csv", *ROLES, *where, "--deltas", 0.1, "--out", "o").stdout
    )
    result = json.loads(Path("o/result.json").read_text())
    assert (result["settings"]["where"], result["input"]["left_out_rows"]) == (where[1:], {"where": 200})
    assert unwash.verify("o", "t.csv").ok
    assert len(cli("predict", f"o/{result['honest']['model']}", "t.csv", *where).stdout.splitlines()) == 401
    assert "year" in read(YEARS, where="year=2023,2024", features="year,income")[0].features
    words = ["--strategy", "honest", "--deltas", 0.1, "--jobs", 1, "--holdout", "t.csv"]
    (run,) = cli_json("bench", "t.csv", *ROLES, *where, *words)["runs"]
    assert run["holdout_fidelity"] == run["fidelity"] == result["honest"]["fidelity"]


def test_hidden_rows_are_counted_and_days_can_be_asked_for():
    YEARS.assign(day=pd.to_datetime(YEARS["year"].astype(str))).to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    for row in range(2, 602, 3):
        book.active.row_dimensions[row].hidden = True
    book.save("t.xlsx")
    audit, notices = read("t.xlsx")
    assert len(audit.suing.y) == 600 and "hides 200 rows" in notices
    audit, notices = read("t.xlsx", where="day=2023-01-01,2024-01-01")
    assert len(audit.suing.y) == 400 and "hides" not in notices
