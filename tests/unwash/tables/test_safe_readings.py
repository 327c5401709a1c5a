"""Doubts that get a safe reading, tables that get none, and how `inspect` shows them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans, read, save_bare

TABLE = loans(600).assign(vendor=lambda table: (table["income"] / 2e4 - 2 * table["ratio"] > 0.6).astype(int))
ROW = np.arange(600)
RNG = np.random.default_rng(0)
AGE = 20 + ROW * 7 % 50


def inspected(table, **options):
    options = {"decisions": "approved", "sensitive_features": "sex", "explanation": "vendor"} | options
    return unwash.inspect(table, **options)


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (AGE, [-999]),
        (AGE, [-9, -8]),
        (AGE, [999]),
        (ROW % 50 * 1000, [-9]),
        (ROW % 2, [9]),
        (AGE / 7, [-99.9]),
        (AGE, [123456789012]),
        (np.array([f"{age * 10:.1f}" for age in AGE]), ["99,999"]),
        (np.array([f"2024-01-{1 + row % 28:02}" for row in ROW]), ["9999-12-31"]),
    ],
    ids=range(9),
)
def test_a_code_in_a_feature_is_missing_unless_the_column_is_taken_as_it_is(others, codes):
    coded = TABLE.assign(x=np.where(ROW % 9, others, np.resize(codes, 600)))
    blank = TABLE.assign(x=pd.Series(others).where(ROW % 9 > 0))
    audit, notices = read(coded, explanation="vendor")
    assert audit.content_sha256 == read(blank, explanation="vendor")[0].content_sha256
    assert re.search(f"'{codes[0]}'.* in column 'x' \\(67 rows\\) as missing.*`as_is='x'`", notices)
    assert inspected(coded).columns[-1].missing == 67 and inspected(coded, as_is="x").columns[-1].missing == 0


def test_a_model_reads_the_codes_that_it_was_made_with_in_any_spelling():
    coded = TABLE.assign(x=np.where(TABLE["approved"] & (ROW % 2), 9999, AGE), day=pd.Timestamp(2024, 1, 1))
    coded["day"] = (
        (coded["day"] + pd.to_timedelta(AGE, "D")).dt.as_unit("s").where(ROW % 3 > 0, np.datetime64("2999-12-31", "s"))
    )
    blank = coded.assign(x=coded["x"].mask(coded["x"] == 9999), day=coded["day"].where(ROW % 3 > 0))
    result = unwash.gap_range(coded.drop(columns="vendor"), "approved", sensitive_features="sex", deltas=0.1)
    assert unwash.verify(save_bare(result, "out"), coded).ok
    model = unwash.load_result("out").honest.model
    assert "x is missing if it is 9999\nday is missing if it is 2999-12-31" in str(model)
    written = coded.assign(x=coded["x"].map("{:,}".format), day=coded["day"].dt.strftime("%d %b %Y"))
    written.to_csv("t.csv", index=False)
    assert model.predict("t.csv").tolist() == model.predict(coded).tolist() == model.predict(blank).tolist()
    assert (model.predict(blank) == coded["approved"]).mean() == result.honest.fidelity


@pytest.mark.parametrize(
    ("name", "values", "tag"),
    [
        ("ticket", RNG.permutation(10**6)[:600] + 10**7, "identifier"),
        ("SERIALNO", 2018000000000 + ROW * 17, "identifier"),
        ("is_male", (TABLE["sex"] == "Male") * 1, "copies a group"),
        ("title", np.where(TABLE["sex"] == "Male", "Mr", np.resize(["Ms", "Mrs"], 600)), "copies a group"),
    ],
)
def test_identifiers_and_copies_of_the_group_are_no_features_unless_they_are_named(name, values, tag):
    table = TABLE.assign(**{name: values})
    inspection = inspected(table)
    assert (inspection.columns[-1].role, inspection.columns[-1].doubts) == ("left out", [tag])
    assert len(inspection.notices) == 1 and f"Left out column '{name}'" in inspection.notices[0]
    for answer in ({"as_is": name}, {"features": ["income", name]}):
        assert inspected(table, **answer).columns[-1].role == "feature"
    assert inspected(table, aware=True).columns[-1].role == ("left out" if tag == "identifier" else "feature")


def test_replicate_weights_and_other_weights_are_no_features():
    weights = {
        name: 1 + RNG.integers(90, size=600) for name in ("PWGTP", "WGTP", "PWGTP1", "PWGTP2", "repwt1", "repwt2")
    }
    table = TABLE.assign(weight=50 + AGE, **weights)
    audit, notices = read(table, explanation="vendor", sample_weight="PWGTP")
    assert audit.features == ["income", "ratio", "job", "weight"] and "'WGTP', 'PWGTP1', 'PWGTP2', 'repwt1'" in notices
    assert "PWGTP2" in read(table, explanation="vendor", sample_weight="PWGTP", as_is="PWGTP2")[0].features


def test_a_clean_table_gets_no_notice():
    innocent = {
        "amount": RNG.permutation(80_000)[:600] + 10_000,
        "worth": np.round(RNG.lognormal(12, 1, 600)),
        "change": ROW % 3 - 1,
        "days": ROW % 40 - 1,
        "degrees": ROW % 30 - 9,
        "age": ROW % 100,
        "Einkommen": 10_000 + 100 * ROW.take(TABLE["income"].argsort().argsort()),
        "clock": 1_700_000_000_000 + RNG.permutation(600) * 977,
        "serial_day": 44_000 + RNG.permutation(900)[:600],
        "loan_officer_id": ROW % 40,
        "branch_id": ROW % 60,
        "height": 150 + AGE,
        "weight": 40 + AGE,
        "hours": np.where(ROW % 50, AGE, 99),
        "rating": ["Average", "Good", "Total"] * 200,
        "opened": [f"13/01/{year % 100:02}" for year in 1990 + ROW % 30],
    }
    TABLE.assign(**innocent).to_csv("t.csv", index=False)
    assert inspected("t.csv").notices == inspected("t.csv", decisions=None, sensitive_features=None).notices == []
    for groups in (
        ["Male"] * 29 + ["Female"],
        ["Group A"] * 29 + ["Group B"],
        ["White", "Other", "None of these"],
        ["Exempt", "Non-exempt"],
        ["east"] * 29 + ["west"],
        ["group_a"] * 29 + ["group_b"],
        ["<30", ">30"],
    ):
        inspection = inspected(TABLE.assign(sex=np.resize(groups, 600)))
        assert inspection.columns[3].doubts == [] and not inspection.faults


def test_a_measure_with_an_identifiers_name_stays_a_feature():
    table = TABLE.assign(price_index=3 * TABLE["income"].rank(method="first"), file_number=3 * RNG.permutation(600))
    assert read(table, explanation="vendor")[0].features == ["income", "ratio", "job", "price_index"]


def test_each_dummy_of_three_groups_is_a_copy():
    table = loans(600, groups=("a", "b", "c"))
    audit, notices = read(table.join(pd.get_dummies(table["sex"], prefix="is", dtype=int)))
    assert re.findall(r"'(\w+)': it copies the sensitive", notices) == ["is_a", "is_b", "is_c"]
    assert audit.features == ["income", "ratio", "job"]


@pytest.mark.parametrize(
    "name", ["Unknown", "Prefer not to say", "Sex Not Available", "Patient Refused", "NA", "Not asked"]
)
def test_no_answer_is_no_group_unless_it_is_named(name):
    table = TABLE.assign(sex=TABLE["sex"].where(ROW % 4 > 0, name))
    audit, notices = read(table)
    assert audit.content_sha256 == read(TABLE[ROW % 4 > 0])[0].content_sha256
    assert audit.table.left_out == {"no answer": 150} and f"Left out '{name}' (150 rows)" in notices
    for answer in ({"groups": ["Male", "Female", name]}, {"as_is": "sex"}):
        assert set(read(table, **answer)[0].suing.names) == {"Male", "Female", name}
    assert len(read(table, sensitive=["sex", "job"])[0].suing.y) == 450
    ages = TABLE.assign(age=np.where(ROW % 4, AGE.astype(str), name))
    assert len(read(ages, sensitive="age", cut_points=40, drop_missing=name == "NA")[0].suing.y) == 450


def test_an_answer_to_a_question_leaves_the_columns_safe_readings_on():
    table = TABLE.assign(person_id=ROW // 20, sex=np.resize(["Male", "Female", "None", "Unknown"], 600))
    audit = read(table, explanation="vendor", as_is="person_id,sex")[0]
    assert set(audit.suing.names) == {"Male", "Female", "None"} and audit.features == ["income", "ratio", "job"]


def test_single_precision_is_read_as_shown_in_any_container():
    scores = np.float32(np.where(TABLE["approved"], 0.7, 0.2) + ROW % 3 / 10)
    for decisions in (list(scores), pd.Series(scores, dtype="category")):
        assert (
            read(TABLE.drop(columns="approved"), decisions, cutoff=0.7)[0].suing.y.tolist()
            == TABLE["approved"].tolist()
        )


def test_stata_and_sas_letters_are_missing():
    TABLE.assign(sex=np.where(ROW % 5, 1 + ROW % 2, ".r"), x=np.where(ROW % 7, AGE, ".A")).to_csv("t.csv", index=False)
    inspection = inspected("t.csv", drop_missing=True)
    assert (
        inspection.groups == {"2": 240, "1": 240}
        and inspection.columns[-1].missing == ((ROW % 7 == 0) & (ROW % 5 > 0)).sum()
    )


def test_a_constant_fairwash_is_named():
    table = pd.DataFrame(
        {"grade": list("AABB") * 50, "sex": list("mmmf") * 50, "approved": [1, 1, 1, 0] * 45 + [0, 1, 0, 1] * 5}
    )
    result = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=0.01)
    assert result.explainer.fidelity == table["approved"].mean() and "constant: it says yes" in result.notices[-1]


FAULTY = TABLE.astype({"income": object, "ratio": object, "approved": object, "sex": object})
FAULTY.loc[5, "income"] = "3O"
FAULTY.loc[7, "ratio"] = "0..5"
FAULTY.loc[9, "approved"] = "maybe"
FAULTY.loc[11, "sex"] = None


def test_one_message_has_every_fault():
    FAULTY.to_csv("t.csv", index=False)
    first, *faults = cli("range", "t.csv", *ROLES, status=2).stderr.splitlines()
    assert first == "Error: 4 things need a decision."
    expected = [
        "'sex' is missing.*row 13.*--drop-missing",
        "row 11: 'maybe'.*--positive",
        "row 7: '3O'.*--missing",
        "row 9: '0..5'",
    ]
    assert all(re.search(*pair) for pair in zip(expected, faults, strict=True))
    shown = cli_json("inspect", "t.csv", *ROLES, status=2)
    assert shown["faults"] == [fault.removeprefix("- ") for fault in faults]
    assert [column["name"] for column in shown["columns"] if column["doubts"]] == ["income", "ratio", "sex", "approved"]
    with pytest.raises(unwash.InputError, match=r"(?s)no column 'aproved'.*no column 'gender'"):
        read(TABLE, "aproved", "gender")


def test_inspect_and_the_appendix_of_a_report():
    table = TABLE.assign(name=[f"Person {row}" for row in ROW], day=pd.to_datetime(ROW % 31, unit="D"), part=ROW % 6)
    table.loc[1, "job"] = "<b>Astronaut"
    table.loc[2, "sex"] = None
    table.to_csv("t.csv", index=False)
    words = [*ROLES, "--explanation", "vendor", "--where", "part=1,2,3", "--drop-missing"]
    shown = cli_json("inspect", "t.csv", *words)
    kept = table[table["part"].isin([1, 2, 3])].dropna(subset="sex")
    assert (shown["rows"], shown["left_out_rows"]) == (299, {"where": 300, "missing": 1})
    assert shown["groups"] == kept["sex"].value_counts().to_dict()
    income, ratio, job, *others = shown["columns"]
    assert (income["low"], income["high"], ratio["missing"]) == (kept["income"].min(), kept["income"].max(), 1)
    assert (job["levels"], job["commonest"]) == (4, kept["job"].value_counts().index[:3].tolist())
    assert [column["role"] for column in others] == [
        "sensitive",
        "decision",
        "explanation",
        "left out",
        "feature",
        "filter",
    ]
    assert "1970-01-01" in cli("inspect", "t.csv", *words).stdout
    result = cli_json("calibrate", "t.csv", *words, "--detector", "rates", "--explainer", "logistic", "--out", "o")
    appendix = Path("o/report.html").read_text(encoding="utf-8").split("Appendix")[1]
    assert result["columns"] == shown["columns"] and "300 outside --where" in appendix and "1970 to 1970" in appendix
    assert "Person" not in appendix and "Astronaut" not in appendix


def column_of(values, **options):
    """The encoded columns of a feature with these values, repeated in a file, and the notices."""
    table = loans(len(values) * 10).assign(x=values * 10).drop(columns="ratio")
    table.to_csv("t.csv", index=False, sep=options.pop("separator", ","))
    audit, notices = read("t.csv", features="x", **options)
    return audit.suing.X[: len(values)].T.tolist(), notices


def test_bands_and_words_among_numbers():
    plain = [*range(36, 50)]
    (numbers, absent), notices = column_of([*plain, "<20%", "20%-<30%", "50 to 60", "70+", "Exempt", "not asked"])
    assert numbers == [*plain, 20, 25, 55, 70, 0, 0] and absent == [0] * 18 + [1, 1]
    assert "first in row 16" in notices and "'20%-<30%' as 25" in notices and "'Exempt' as missing" in notices
    assert column_of([*(number / 100 for number in plain), "<20%", "20%-<30%"])[0][0][-2:] == [0.2, 0.25]
    assert column_of([*(f"{number},5" for number in plain), "1,5-2,5"], separator=";")[0][0][-2:] == [49.5, 2]
    assert column_of([*(f"{number}%" for number in plain), ">60"])[0][0][-1] == 0.6
    assert column_of([*plain, "10.000-20.000"], separator=";", decimal=",")[0][0][-1] == 15000
    for odd, message in (("100.000+", "`decimal=','`"), ("over 1 million", "one unit"), ("02134-5678", "not a number")):
        with pytest.raises(unwash.InputError, match=message):
            column_of([*plain, odd], separator=";")
    assert "read as categories" in column_of(["1", "2", "3-5", "3-5", "6+", "6+"])[1]


def test_a_trailing_minus_is_a_bottom_code_only_beside_near_values():
    assert column_of(["1939-", "1950", "2020"])[0] == [[1939, 1950, 2020]]
    assert column_of(["5-", "10", "300"], as_is="x")[0] == [[-5, 10, 300]]
    assert column_of(["15-", "10-", "300"])[0] == [[-15, -10, 300]]
    assert column_of(["1939-", "1950", "1200"])[0] == [[-1939, 1950, 1200]]


def test_two_digit_years_that_run_across_1930():
    years = [*range(1921, 1960, 3)]
    numbers, notices = column_of([f"13/01/{year % 100}" for year in years])
    assert numbers == [[(pd.Timestamp(year, 1, 13) - pd.Timestamp(0)).days for year in years]]
    assert "'x' as 1921 to 1957" in notices
    assert "as 2010 to 2031" in column_of([f"13/01/{year}" for year in range(10, 33, 3)], date_order="day-first")[1]


def test_a_model_keeps_its_lowest_band_and_its_century():
    built = np.where(ROW % 7, (1940 + ROW % 80).astype(str), "1939-")
    table = TABLE.assign(built=built, born=[f"13/01/{21 + row % 38}" for row in ROW])
    clean = TABLE.assign(built=[int(year[:4]) for year in built], born=[f"19{21 + row % 38}-01-13" for row in ROW])
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1)
    assert unwash.verify(save_bare(result, "out"), table).ok
    result.honest.model.save("m.json")
    assert json.loads(Path("m.json").read_text())["format"] > 1
    model = unwash.load_model("m.json")
    for rows in (slice(None), slice(None, None, 7), slice(None, None, 38)):
        assert model.predict(table[rows]).tolist() == model.predict(clean[rows]).tolist()


@pytest.mark.parametrize("other", ["0{}.2021", "2021.0{}", "1{}.30"], ids=["month", "year first", "time"])
def test_a_month_or_a_time_is_no_evidence_of_a_decimal_point(other):
    table = TABLE.assign(income=["1.802", "357"] * 300, ratio=[other.format(1 + row % 9) for row in ROW])
    table.to_csv("t.csv", index=False, sep=";")
    with pytest.raises(unwash.InputError, match=r"'1\.802' could have .*`decimal=','`"):
        read("t.csv")
    assert read("t.csv", features="income", decimal=",")[0].suing.X[:2, 0].tolist() == [1802, 357]


def test_other_spellings_of_roles():
    assert column_of(["02.1970", "03.1970"], separator=";")[0] == [[31, 59]]
    assert column_of(["1", "-8", "-9"], missing="-8,-9")[0] == [[1, 0, 0], [0, 1, 1]]
    assert column_of(["1", "9", "none, sorry"], missing="none, sorry,9")[0] == [[1, 0, 0], [0, 1, 1]]
    assert column_of(["1,5", "9", "7"], separator=";", missing="-99,9")[0] == [[1.5, 9, 7]]
    mixed = np.where(TABLE["approved"], np.resize(["Y", "yes", "TRUE"], 600), np.resize(["N", "no"], 600))
    audit, notices = read(TABLE.assign(approved=mixed))
    assert (audit.suing.y == TABLE["approved"]).all() and not notices
    with pytest.raises(unwash.InputError, match="has -1 in"):
        read(TABLE.assign(approved=np.where(TABLE["approved"], 1, -(ROW % 2))))
    born = pd.Timestamp("1979-01-01") + pd.to_timedelta(ROW, "D")
    for values in (born, born.strftime("%d/%m/%Y")):
        suing = read(TABLE.assign(born=values), sensitive="born", cut_points="1980-01-01")[0].suing
        assert (suing.groups == suing.names.index("born < 1980-01-01")).tolist() == (ROW < 365).tolist()
        with pytest.raises(unwash.InputError, match=r"holds 600 dates.*`cut_points='1980-01-01'`"):
            read(TABLE.assign(born=values), sensitive="born")


def test_a_frame_in_single_precision_verifies_against_its_file():
    table = TABLE.assign(other=TABLE["ratio"] * 3.3).astype({"ratio": "float32"})
    table.to_csv("t.csv", index=False)
    save_bare(unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1), "out")
    assert unwash.verify("out", "t.csv").faults == []
