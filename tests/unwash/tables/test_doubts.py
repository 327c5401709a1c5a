"""What is doubted, what is not, and how `inspect` shows it."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans, read, save_bare

TABLE = loans(600).assign(vendor=lambda table: (table["income"] / 2e4 - 2 * table["ratio"] > 0.6).astype(int))
ROW, RNG = np.arange(600), np.random.default_rng(0)
AGE = 20 + ROW * 7 % 50


def inspected(table, **options):
    options = {"decisions": "approved", "sensitive_features": "sex", "explanation": "vendor"} | options
    return unwash.inspect(table, **options)


@pytest.mark.parametrize(
    ("values", "briefly", "words"),
    [
        (RNG.permutation(10**6)[:600] + 10**7, "identifier?", "--drop"),
        (np.where(ROW % 9, AGE, -999), "a code?", "-999 in 67 rows.*--missing -999"),
        (np.where(ROW % 9, AGE, -8 - ROW % 2), "a code?", "--missing -9,-8"),
        (np.where(ROW % 9, AGE, 999), "a code?", "--missing 999"),
        (np.where(ROW % 9, ROW % 50 * 1000, -9), "a code?", "--missing -9"),
        (np.where(ROW % 9, "2024-01-31", "9999-12-31"), "a code?", "9999-12-31.*--missing"),
        ((TABLE["sex"] == "Male") * 1, "copies a group", "--drop"),
        (np.where(ROW % 9, AGE.astype(str), "18-"), "trailing minus", "as -18"),
    ],
    ids=range(8),
)
def test_a_doubtful_feature_is_kept_and_named(values, briefly, words):
    found = inspected(TABLE.assign(x=values))
    assert (found.columns[-1].role, found.columns[-1].doubts) == ("feature", [briefly])
    assert len(found.notices) == 1 and re.search(f"'x'.*{words}", found.notices[0])
    assert read(TABLE.assign(x=values), explanation="vendor")[1] == found.notices[0]


def test_a_clean_table_gets_no_notice():
    innocent = {
        "amount": RNG.permutation(80_000)[:600] + 10_000,
        "worth": np.round(RNG.lognormal(12, 1, 600)),
        "change": ROW % 3 - 1,
        "days": ROW % 40 - 1,
        "hours": np.where(ROW % 50, AGE, 99),
        "rating": ["Average", "Good", "Total"] * 200,
        "opened": [f"13/01/{year % 100:02}" for year in 1990 + ROW % 30],
    }
    TABLE.assign(**innocent).to_csv("t.csv", index=False)
    assert inspected("t.csv").notices == inspected("t.csv", decisions=None, sensitive_features=None).notices == []
    for groups in (["Male"] * 29 + ["Female"], ["Group A"] * 29 + ["Group B"], ["White", "Other", "None of these"]):
        found = inspected(TABLE.assign(sex=np.resize(groups, 600)))
        assert found.columns[3].doubts == [] and not found.faults


def test_each_dummy_of_three_groups_is_a_copy():
    table = loans(600, groups=("a", "b", "c"))
    notices = read(table.join(pd.get_dummies(table["sex"], prefix="is", dtype=int)))[1]
    assert re.findall(r"'(\w+)' copies the sensitive", notices) == ["is_a", "is_b", "is_c"]


@pytest.mark.parametrize("name", ["Unknown", "Prefer not to say", "Sex Not Available", "Patient Refused", "-9"])
def test_a_group_that_is_no_answer(name):
    table = TABLE.assign(sex=TABLE["sex"].where(ROW % 4 > 0, name))
    assert re.search(f"Took '{name}'.* \\(150 rows\\).*--missing '?{name}'? --drop-missing", read(table)[1])
    assert len(read(table, missing=name, drop_missing=True)[0].suing.y) == 450


@pytest.mark.parametrize("slip", ["Femle", "Femael", "Mal", "Female."])
def test_a_misspelt_group_is_no_finding(slip):
    with pytest.raises(
        unwash.InputError, match=f"row 88: '{slip}' is probably a misspelling of '(Fem|M)ale'"
    ) as caught:
        read(TABLE.assign(sex=TABLE["sex"].where(ROW != 88, slip)))
    assert "finding" not in str(caught.value)
    assert "misspelling" in read(TABLE.assign(sex=TABLE["sex"].where(ROW >= 9, slip)))[1]


def test_scores_that_run_the_other_way():
    table = TABLE.assign(
        risk=np.where(TABLE["approved"], ROW % 5, 5 + ROW % 5), theirs=9 - 9 * TABLE["vendor"] + ROW % 3 / 9
    ).drop(columns="approved")
    with pytest.raises(unwash.InputError, match=r"'vendor' seems to run the other way.*--positive below"):
        read(table, "risk", explanation="vendor", cutoff=5)
    for explanation in ("vendor", "theirs"):
        audit, notices = read(table, "risk", explanation=explanation, cutoff=5, positive="below")
        assert (audit.suing.y == TABLE["approved"]).all() and (audit.explanations.values == TABLE["vendor"]).all()
        assert audit.decisions.positive == ["< 5.0"] and "other way" not in notices
    decided = table.drop(columns="risk").assign(approved=TABLE["approved"])
    with pytest.raises(unwash.InputError, match=r"--explanation-positive below.*stands.*--explanation-positive above"):
        read(decided, explanation="theirs", cutoff=5)
    assert "other way" in read(decided, explanation="theirs", cutoff=5, explanation_positive="above")[1]
    audit = read(decided, explanation="theirs", cutoff=5, explanation_positive="below")[0]
    assert (audit.explanations.values == TABLE["vendor"]).all()


def test_the_detector_doubts_weights_codes_and_stacked_rows():
    table = TABLE.assign(person_id=ROW // 2, PWGTP=1 + ROW % 90, age=np.where(ROW % 9, AGE, -1))
    table.to_csv("t.csv", index=False)
    words = ["--decision", "approved", "--explanation", "vendor", "--sensitive", "age", "--cut-points", 40]
    notices = " ".join(cli_json("detect", "t.csv", *words)["notices"])
    assert all(part in notices for part in ("--missing -1", "--sample-weight PWGTP", "'person_id' stands in 2 rows"))


def test_a_constant_fairwash_is_named():
    table = pd.DataFrame(
        {"grade": list("AABB") * 50, "sex": list("mmmf") * 50, "approved": [1, 1, 1, 0] * 45 + [0, 1, 0, 1] * 5}
    )
    result = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=0.01)
    assert result.explainer.fidelity == table["approved"].mean() and "constant: it says yes" in result.notices[-1]


FAULTY = TABLE.astype({"income": object, "ratio": object, "approved": object, "sex": object})
FAULTY.loc[[5], "income"], FAULTY.loc[[7], "ratio"], FAULTY.loc[[9], "approved"], FAULTY.loc[[11], "sex"] = (
    "3O",
    "0..5",
    "maybe",
    None,
)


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
    assert [one["name"] for one in shown["columns"] if one["doubts"]] == ["income", "ratio", "sex", "approved"]
    with pytest.raises(unwash.InputError, match=r"(?s)no column 'aproved'.*no column 'gender'"):
        read(TABLE, "aproved", "gender")


def test_inspect_and_the_appendix_of_a_report():
    table = TABLE.assign(name=[f"Person {at}" for at in ROW], day=pd.to_datetime(ROW % 31, unit="D"), part=ROW % 6)
    table.loc[1, "job"], table.loc[2, "sex"] = "<b>Astronaut", None
    table.to_csv("t.csv", index=False)
    words = [*ROLES, "--explanation", "vendor", "--where", "part=1,2,3", "--drop-missing"]
    shown, kept = cli_json("inspect", "t.csv", *words), table[table["part"].isin([1, 2, 3])].dropna(subset="sex")
    assert (shown["rows"], shown["left_out_rows"]) == (299, {"where": 300, "missing": 1})
    assert shown["groups"] == kept["sex"].value_counts().to_dict()
    income, ratio, job, *others = shown["columns"]
    assert (income["low"], income["high"], ratio["missing"]) == (kept["income"].min(), kept["income"].max(), 1)
    assert (job["levels"], job["commonest"]) == (4, kept["job"].value_counts().index[:3].tolist())
    assert [one["role"] for one in others] == ["sensitive", "decision", "explanation", "left out", "feature", "filter"]
    assert "1970-01-01" in cli("inspect", "t.csv", *words).stdout
    result = cli_json("calibrate", "t.csv", *words, "--detector", "rates", "--explainer", "logistic", "--out", "o")
    appendix = Path("o/report.html").read_text(encoding="utf-8").split("Appendix")[1]
    assert result["columns"] == shown["columns"] and "300 outside --where" in appendix and "1970 to 1970" in appendix
    assert "Person" not in appendix and "Astronaut" not in appendix


def column_of(values, **options):
    table = loans(len(values) * 10).assign(x=values * 10).drop(columns="ratio")
    table.to_csv("t.csv", index=False, sep=options.pop("separator", ","))
    audit, notices = read("t.csv", features="x", **options)
    return audit.suing.X[: len(values)].T.tolist(), notices


def test_bands_and_words_among_numbers():
    plain = [*range(36, 50)]
    (numbers, absent), notices = column_of([*plain, "<20%", "20%-<30%", "50 to 60", "70+", "Exempt", "not asked"])
    assert numbers == [*plain, 20, 25, 55, 70, 0, 0] and absent == [0] * 18 + [1, 1]
    assert "first in row 16" in notices and "'20%-<30%' as 25" in notices and "'Exempt' as missing" in notices
    assert column_of([*(at / 100 for at in plain), "<20%", "20%-<30%"])[0][0][-2:] == [0.2, 0.25]
    assert column_of([*(f"{at},5" for at in plain), "1,5-2,5"], separator=";")[0][0][-2:] == [49.5, 2]
    assert column_of([*(f"{at}%" for at in plain), ">60"])[0][0][-1] == 0.6
    assert column_of([*plain, "10.000-20.000"], separator=";", decimal=",")[0][0][-1] == 15000
    for odd, message in (("100.000+", "--decimal"), ("over 1 million", "one unit"), ("02134-5678", "not a number")):
        with pytest.raises(unwash.InputError, match=message):
            column_of([*plain, odd], separator=";")
    assert "read as categories" in column_of(["1", "2", "3-5", "3-5", "6+", "6+"])[1]


def test_a_trailing_minus_is_a_bottom_code_only_beside_near_values():
    assert column_of(["1939-", "1950", "2020"])[0] == [[1939, 1950, 2020]]
    assert column_of(["5-", "10", "300"])[0] == [[-5, 10, 300]]
    assert column_of(["1939-", "1950", "1200"])[0] == [[-1939, 1950, 1200]]


def test_two_digit_years_that_run_across_1930():
    years = [*range(1921, 1960, 3)]
    numbers, notices = column_of([f"13/01/{year % 100}" for year in years])
    assert numbers == [[(pd.Timestamp(year, 1, 13) - pd.Timestamp(0)).days for year in years]]
    assert "'x' as 1921 to 1957" in notices
    assert "as 2010 to 2031" in column_of([f"13/01/{year}" for year in range(10, 33, 3)], date_order="day-first")[1]


def test_a_model_keeps_such_rules():
    built = np.where(ROW % 7, (1940 + ROW % 80).astype(str), "1939-")
    table = TABLE.assign(built=built, born=[f"13/01/{21 + at % 38}" for at in ROW])
    clean = TABLE.assign(built=[int(year[:4]) for year in built], born=[f"19{21 + at % 38}-01-13" for at in ROW])
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1)
    assert unwash.verify(save_bare(result, "out"), table).ok
    result.honest.model.save("m.json")
    assert json.loads(Path("m.json").read_text())["format"] > 1
    model = unwash.load_model("m.json")
    for rows in (slice(None), slice(None, None, 7), slice(None, None, 38)):
        assert model.predict(table[rows]).tolist() == model.predict(clean[rows]).tolist()


@pytest.mark.parametrize("other", ["0{}.2021", "2021.0{}", "1{}.30"], ids=["month", "year first", "time"])
def test_a_month_or_a_time_is_no_evidence_of_a_decimal_point(other):
    table = TABLE.assign(income=["1.802", "357"] * 300, ratio=[other.format(1 + at % 9) for at in ROW])
    table.to_csv("t.csv", index=False, sep=";")
    with pytest.raises(unwash.InputError, match=r"'1\.802' could have .*--decimal"):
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
    with pytest.raises(unwash.InputError, match="third value"):
        read(TABLE.assign(approved=np.where(TABLE["approved"], 1, -(ROW % 2))))
    born = pd.Timestamp("1979-01-01") + pd.to_timedelta(ROW, "D")
    for values in (born, born.strftime("%d/%m/%Y")):
        suing = read(TABLE.assign(born=values), sensitive="born", cut_points="1980-01-01")[0].suing
        assert (suing.groups == suing.names.index("born < 1980-01-01")).tolist() == (ROW < 365).tolist()
        with pytest.raises(unwash.InputError, match=r"holds 600 dates.*--cut-points"):
            read(TABLE.assign(born=values), sensitive="born")


def test_a_frame_in_single_precision_verifies_against_its_file():
    table = TABLE.assign(other=TABLE["ratio"] * 3.3).astype({"ratio": "float32"})
    table.to_csv("t.csv", index=False)
    save_bare(unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1), "out")
    assert unwash.verify("out", "t.csv").faults == []
