"""Which rows count: those that are people, and of those the ones that --where asks for."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans, margins, read, save_bare

TABLE = loans().assign(
    age=np.arange(400) * 7 % 50 + 20, score=lambda table: table["income"] // 100 + table["approved"] * 300
)
HEADER, *LINES = TABLE.to_csv(index=False).splitlines()
SUMS = TABLE.select_dtypes("number").sum().round(3)
MEANS = TABLE.select_dtypes("number").mean().round(3)
QUESTIONS = "Your income,Debt ratio,Your job,Your sex,Approved?,Your age,Credit score"
CUT = {"decision": "score", "cutoff": 500, "sensitive": "age", "cut_points": 40}


def summary(figures, label=""):
    """A line of CSV with these figures, and the label in the column `job`."""
    return ",".join(str(figures.get(name, label if name == "job" else "")) for name in TABLE)


def with_subtotals():
    """The lines, with a subtotal that has a valid group after every 25."""
    lines = []
    for start in range(0, 400, 25):
        sums = TABLE[start : start + 25].sum(numeric_only=True)
        lines += [*LINES[start : start + 25], summary({**sums, "sex": "Male"}, "Total")]
    return lines


def written(*lines):
    Path("t.csv").write_text("\n".join(lines), encoding="utf-8")
    return "t.csv"


@pytest.mark.parametrize("roles", [{}, CUT], ids=["named", "cut"])
@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        ([QUESTIONS, *LINES], "row 2"),
        ([*LINES[:100], HEADER, *LINES[100:], HEADER.upper()], "rows 102, 403"),
        ([*LINES, "", "Source: the vendor"], "row 403"),
        ([*LINES[:5], "30000,0.5,Chef,,,,", *LINES[5:]], "row 7"),
    ],
    ids=["second", "repeated", "footnote", "features alone"],
)
def test_a_row_with_neither_a_decision_nor_a_group_is_skipped_and_counted(lines, rows, roles):
    audit, notices = read(written(HEADER, *lines), **roles)
    assert audit.content_sha256 == read(TABLE, **roles)[0].content_sha256 and f"Skipped {rows}, with neither" in notices
    assert audit.table.left_out == {"not people": rows.count(",") + 1}


TOTALS = {
    "total": ([*LINES, summary(SUMS, "Total")], 402),
    "unlabelled": ([*LINES, summary(SUMS)], 402),
    "first": ([summary(SUMS), *LINES], 2),
    "mean": ([*LINES, summary(SUMS, "Sum"), summary(MEANS, "Average")], 402),
    "subtotal": ([*LINES[:50], summary(TABLE[:50].sum(numeric_only=True), "North total"), *LINES[50:]], 52),
    "rounded": ([*LINES, summary(MEANS.round(), "Avg").replace(",0.0,", ",,")], 402),
    "median": ([*LINES, summary(TABLE.median(numeric_only=True), "Median:")], 402),
    "many": (with_subtotals(), 27),
}


@pytest.mark.parametrize("name", [*TOTALS][:6])
def test_a_total_has_no_valid_decision_of_yes_or_no(name):
    assert read(written(HEADER, *TOTALS[name][0]))[0].content_sha256 == read(TABLE)[0].content_sha256


@pytest.mark.parametrize(("name", "roles"), [*((name, CUT) for name in TOTALS), ("median", {}), ("many", {})])
def test_a_total_that_could_be_a_person_is_asked_about(name, roles):
    lines, row = TOTALS[name]
    file = written(HEADER, *lines)
    with pytest.raises(unwash.InputError, match=f"^Row {row} looks like a total.*`people_only=True`.*`as_is="):
        read(file, **roles)
    assert read(file, people_only=True, **roles)[0].content_sha256 == read(TABLE, **roles)[0].content_sha256
    if roles:
        assert len(read(file, as_is="score", features="job", **roles)[0].suing.y) == len(lines)


def test_a_summary_below_the_table_is_asked_about():
    rates = ["", "Rates by sex", ",,,Male,0.65,,", ",,,Female,0.35,,"]
    with pytest.raises(unwash.InputError, match="Row 404 looks like a total"):
        read(written(HEADER, *LINES, *rates), cutoff=0.5)
    assert len(read("t.csv", cutoff=0.5, people_only=True)[0].suing.y) == 400
    with pytest.raises(unwash.InputError, match="Row 402 looks like a total"):
        read(written(HEADER, *LINES, ",,,All,0.5,45,600"), "score", cutoff=500, drop="approved")
    assert len(read(written(HEADER, *LINES[:-3], ",,,,,,", *LINES[-3:]))[0].suing.y) == 400


def test_people_are_never_skipped():
    odd = [",,,Male,1,,", "Refused,Refused,Total,Female,0,Refused,Refused", "9000000,0.5,Pilot,Male,1,30,90000"]
    audit, notices = read(written(HEADER, *odd, *LINES))
    assert len(audit.suing.y) == 403 and "Skipped" not in notices
    assert len(read(written(HEADER, odd[2], *LINES), "score", "income", cutoff=500, cut_points=3e4)[0].suing.y) == 401


@pytest.mark.parametrize("word", ["N", "All", "Max", "Average", "Total"])
@pytest.mark.parametrize("column", ["approved", "job"])
def test_a_rare_value_that_could_be_a_label_leaves_no_one_out(word, column):
    rare = np.arange(400) % 10 == 9
    table = TABLE.astype({"income": float, "approved": object}).assign(ratio=TABLE["ratio"].mask(rare))
    table[column] = np.where(rare, word, "Y")
    table.to_csv("t.csv", index=False)
    options = {"positive": "Y", "as_is": "ratio"} if column == "approved" else {"as_is": "ratio"}
    assert len(read("t.csv", **options)[0].suing.y) == 400


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("30000,0.5,Chef,,1,30,400", "'sex' is missing in 1 row"),
        ("30000,0.5,Chef,Male,,30,400", "'approved' is missing in 1 row"),
        ("30000,0.5,Chef,Nonbinary,,30,400", "'approved' is missing in 1 row"),
    ],
)
def test_a_row_with_only_a_decision_or_only_a_group_is_asked_about(line, message):
    with pytest.raises(unwash.InputError, match=f"{message}.*`drop_missing=True`"):
        read(written(HEADER, line, *LINES))
    assert read("t.csv", drop_missing=True)[0].table.left_out == {"missing": 1}


def test_a_person_whose_grade_and_group_both_stand_once_is_kept():
    table = TABLE.assign(approved=np.where(TABLE["approved"], "A", "C"))
    table.loc[7, ["approved", "sex"]] = "E", "Nonbinary"
    assert unwash.inspect(table, "approved", sensitive_features="sex", positive="A").groups["Nonbinary"] == 1


def test_people_whose_words_could_be_labels_are_kept():
    table = TABLE.assign(name=[f"Person {row}" for row in range(400)], tags=[[]] * 400).astype({"age": object})
    table.loc[[7, 399], "job"] = ["Total Wine", "Total Care"]
    table.loc[[20, 30, 40], "job"] = "average"
    table.loc[50, "age"] = "90+"
    audit, notices = read(table, "score", "income", cutoff=500, cut_points=3e4, drop="tags")
    assert len(audit.suing.y) == 400 and "Skipped" not in notices


def test_a_repeated_header_in_another_order_is_refused():
    reordered = TABLE[200:].rename(columns={"age": "score", "score": "age"})
    with pytest.raises(unwash.InputError, match="Row 202 is a header with 'score', 'age' in other places"):
        read(written(HEADER, *LINES[:200], *reordered.to_csv(index=False).splitlines()))
    assert unwash.inspect(written("Run by,JS,Date,2024,,,", HEADER, *LINES[:9], HEADER, *LINES[9:])).rows == 400


def test_without_a_header_a_sparse_first_row_is_a_person_and_a_title_is_not():
    audit, notices = read(written("Loans of 2024", ",,,Male,1,,", ",,,Female,0,,", *LINES), columns=HEADER)
    assert audit.table.rows[[0, -1]].tolist() == [2, 403] and "Skipped row 1, with" in notices
    reordered = TABLE[["job", *TABLE.columns.drop("job")]]
    assert (
        len(read(written("Loans,2024", reordered.to_csv(header=False, index=False)), columns=[*reordered])[0].suing.y)
        == 400
    )


def test_full_rows_above_the_header_are_asked_about_if_they_are_like_people():
    with pytest.raises(unwash.InputError, match=r"people among the 5 full rows above the header.*`header_row=6`"):
        read(written(*LINES[:5], HEADER, *LINES[5:]))
    assert len(read("t.csv", header_row=6)[0].suing.y) == 395
    assert "Skipped 1 full row above the header" in read(written(QUESTIONS, HEADER, *LINES))[1]


def test_such_rows_are_counted_and_verified():
    file = written(HEADER, QUESTIONS, *LINES, summary(SUMS, "Total"))
    result = unwash.gap_range(file, "approved", sensitive_features="sex", deltas=0.1, drop="score")
    assert result.input.left_out_rows == {"not people": 2} and unwash.verify(save_bare(result, "out"), file).ok
    assert len(read(pd.read_csv(file))[0].suing.y) == 400


@pytest.fixture(scope="module")
def model():
    return unwash.gap_range(TABLE, "approved", sensitive_features="sex", deltas=0.1, drop="score").honest.model


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([QUESTIONS, *LINES], "Row 2 looks like a note or a second header"),
        ([*LINES[:9], HEADER, *LINES[9:]], "Row 11 repeats the header"),
        ([*LINES[:9], ",,,,,,", *LINES[9:]], "Row 11 is empty"),
        (["-,-,,,-,-,-", *LINES], "Row 2 is empty"),
        ([*LINES, summary(SUMS, "Total")], "Row 402 looks like a total"),
        ([*LINES, "Source: the vendor"], "Row 402 looks like a note"),
        ([*LINES, "TRAILER,400"], "Row 402 looks like a note"),
    ],
)
def test_predict_stops_at_a_row_that_may_be_no_person(model, lines, message):
    with pytest.raises(unwash.InputError, match=f"^{message}.*`people_only=True`"):
        model.predict(written(HEADER, *lines))
    assert model.predict("t.csv", people_only=True).tolist() == model.predict(TABLE).tolist()


def test_predict_gives_one_answer_for_each_row(model):
    sparse = TABLE[model.columns].astype({"income": float, "age": float})
    sparse.loc[::9] = np.nan, np.nan, "N", np.nan
    sparse.loc[[5, 399]] = np.nan
    sparse.to_csv("t.csv", index=False)
    sparse.to_parquet("t.parquet")
    expected = (margins(model.to_dict(), sparse) > 0).tolist()
    assert model.predict(sparse).tolist() == model.predict("t.parquet").tolist() == expected
    assert model.predict("t.csv", as_is="income").tolist() == expected
    # Blank lines are no rows, and nor are the empty ones that a spreadsheet leaves below a whole table.
    assert len(model.predict(written(HEADER, *LINES[:9], "", *LINES[9:], ",,,,,,", ",,,,,,"))) == 400


def test_a_category_that_the_model_knows_is_no_label_of_a_total():
    table = TABLE.assign(job=TABLE["job"].replace("Chef", "Average"))
    model = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1, drop="score").honest.model
    table[:9].assign(job=["Clerk"] * 8 + ["Average"]).to_csv("t.csv", index=False)
    assert len(model.predict("t.csv")) == 9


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
        ("job=Clerk,Cheff", "'Cheff'.*If you meant 'Chef'.*`as_is='job'`"),
        (["year=2022", "income=" + str(YEARS["income"][1])], "No row meets every condition"),
    ],
)
def test_a_where_that_is_a_slip_is_refused(where, message):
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


def test_hidden_rows_are_asked_about_and_days_can_be_asked_for():
    YEARS.assign(day=pd.to_datetime(YEARS["year"].astype(str))).to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    for row in range(2, 602, 3):
        book.active.row_dimensions[row].hidden = True
    book.save("t.xlsx")
    with pytest.raises(unwash.InputError, match=r"hides 200 rows.*`where='year=2023,2024'`\..*`as_is='year'`"):
        read("t.xlsx")
    answers = [{"as_is": "approved"}, {"as_is": "year"}, {"where": "day=2023-01-01,2024-01-01"}, {"where": "year=2022"}]
    assert [len(read("t.xlsx", **answer)[0].suing.y) for answer in answers] == [600, 600, 400, 200]


def test_where_goes_by_the_spelling_if_the_column_has_it():
    YEARS.assign(version=["1.1", "1.10", "0.5"] * 200).to_csv("t.csv", index=False)
    for value, year in (("1.10", 2023), ("1.1", 2022), ("0.50", 2024)):
        assert rows_and_years(f"version={value}") == (200, year, year)


def rows_and_years(where):
    """The number of rows that this condition keeps, and their first and last year."""
    inspection = unwash.inspect("t.csv", where=where)
    year = next(column for column in inspection.columns if column.name == "year")
    return inspection.rows, year.low, year.high
