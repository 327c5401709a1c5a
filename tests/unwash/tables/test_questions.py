"""Doubts that stop the run: one message has them all, and each flag or keyword that it gives is an answer."""

import ast
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import unwash
from detect.messages import speaking_to
from tests.helpers import ROLES, cli, cli_json, loans, read

TABLE = loans(600).assign(vendor=lambda table: (table["income"] / 2e4 - 2 * table["ratio"] > 0.6).astype(int))
ROW = np.arange(600)
AGE = 20 + ROW * 7 % 50
SEX = TABLE["sex"]
APPROVED = TABLE["approved"]
SCORE = 400 + ROW * 7 % 200 + 200 * APPROVED
DECIDED = np.where(APPROVED, "approved", "denied")
BORN = [f"13/01/{21 + row % 38}" for row in ROW]
BY_AGE = ["--decision", "approved", "--sensitive", "age", "--cut-points", "40"]
BY_SCORE = ["--decision", "approved", "--sensitive", "sex", "--cutoff", "600"]
BY_BIRTH = ["--decision", "approved", "--sensitive", "born", "--cut-points", "1980-01-01"]
BY_OUTCOME = [*ROLES, "--measure", "equal-opportunity", "--outcome", "repaid"]

# The columns that raise each doubt, the flags of the run, the column to be named, and what is said of it.
DOUBTS = {
    "code in a group": ({"sex": np.where(ROW % 9, 1 + ROW % 2, 9)}, ROLES, "sex", "has 9 in 67 rows"),
    "negative code in a group": ({"sex": np.where(ROW % 9, 1 + ROW % 2, -1)}, ROLES, "sex", "has -1 in 67 rows"),
    "two codes": ({"sex": np.resize([1, 2, 1, 2, 7, 9], 600)}, ROLES, "sex", "has 7 and 9 in 200 rows"),
    "-1 beside 0 and 1": ({"sex": ROW % 3 - 1}, ROLES, "sex", "has -1 in 200 rows"),
    "code among words": ({"sex": SEX.where(ROW % 9 > 0, "-999")}, ROLES, "sex", "has -999 in 67 rows"),
    "code among dates": (
        {"born": [f"{1970 + row % 20 if row % 9 else 9999}-12-31" for row in ROW]},
        BY_BIRTH,
        "born",
        "far in the future",
    ),
    "code among weights": (
        {"w": np.where(ROW % 9, 1 + ROW % 3, 9999)},
        [*ROLES, "--sample-weight", "w"],
        "w",
        "like a code",
    ),
    "denmark": ({"sex": np.resize(["DE", "DK", "SE"], 600)}, ROLES, "sex", "may be a group"),
    "hyphen": (
        {"sex": np.resize(["White", "African American", "African-American"], 600)},
        ROLES,
        "sex",
        "another spelling",
    ),
    "long panel": ({"pidp": ROW // 20}, ROLES, "pidp", "stands in 20 rows"),
    "another weight": ({"weight_final": 1 + ROW % 3}, ROLES, "weight_final", "named like a survey weight"),
    "code in a cut group": ({"age": np.where(ROW % 9, AGE, -999)}, BY_AGE, "age", "has -999 in 67 rows"),
    "code in a score": ({"approved": np.where(ROW % 9, SCORE, 999)}, BY_SCORE, "approved", "has 999 in 67 rows"),
    "code beside 0 and 1": (
        {"approved": APPROVED.where(ROW % 9 > 0, -9)},
        [*ROLES, "--positive", "1"],
        "approved",
        "-9",
    ),
    "code in an explanation": (
        {"vendor": np.where(ROW % 9, TABLE["vendor"] / 2 + ROW % 40 / 100, -1)},
        [*ROLES, "--cutoff", "0.5"],
        "vendor",
        "has -1 in 67 rows",
    ),
    "code in an outcome": (
        {"repaid": np.where(ROW % 9, APPROVED ^ (ROW % 5 == 0), 99)},
        [*BY_OUTCOME, "--outcome-positive", "1"],
        "repaid",
        "has 99 in 67 rows",
    ),
    "misspelt group": ({"sex": SEX.where(ROW >= 9, "Femle")}, ROLES, "sex", "row 2: 'Femle' is probably a misspelling"),
    "initial of a group": ({"sex": SEX.where(ROW % 4 > 0, "M")}, ROLES, "sex", "'M' may be another spelling of 'Male'"),
    "none": ({"sex": SEX.where(ROW % 4 > 0, "None")}, ROLES, "sex", r"'None' \(150 rows\), which may be a group"),
    "region": ({"sex": np.resize(["EU", "NA", "APAC"], 600)}, ROLES, "sex", r"'NA' \(200 rows\), which may be a group"),
    "other or unknown": ({"sex": SEX.where(ROW % 4 > 0, "Other/Unknown")}, ROLES, "sex", "may be a group"),
    "unknown decision": (
        {"approved": np.where(ROW % 9, DECIDED, "Unknown")},
        [*ROLES, "--positive", "approved"],
        "approved",
        "'Unknown' in 67 rows, which would count as negative",
    ),
    "misspelt decision": (
        {"approved": np.where(ROW % 99, DECIDED, "aproved")},
        [*ROLES, "--positive", "approved"],
        "approved",
        "'aproved' in 7 rows.*add it to --positive",
    ),
    "same people": (
        {"person_id": ROW // 2, "model": np.resize(["A", "B"], 600)},
        ROLES,
        "person_id",
        "stands in 2 rows.*--where model=A",
    ),
    "some people again": ({"customerId": ROW % 500}, ROLES, "customerId", "500 different values in 600 rows"),
    "weight": ({"PWGTP": 1 + ROW % 90}, ROLES, "PWGTP", "named like a survey weight.*--sample-weight PWGTP"),
    "reversed explanation": ({"vendor": 1 - TABLE["vendor"]}, ROLES, "vendor", "other way.*--explanation-positive 0"),
    "reversed outcome": (
        {"repaid": (APPROVED + (ROW % 5 > 0)) % 2},
        BY_OUTCOME,
        "repaid",
        "other way.*--outcome-positive 0",
    ),
    "leak": ({"rate": APPROVED * (1 + ROW % 7)}, ROLES, "rate", "gives away the decision.*--drop rate"),
    "trailing minus": (
        {"wage": np.where(ROW % 11, [f"{age * 500:,}" for age in AGE], "9,000-")},
        ROLES,
        "wage",
        "'9,000-' is the only negative number",
    ),
    "trailing minus in a group": ({"age": np.where(ROW % 9, AGE.astype(str), "18-")}, BY_AGE, "age", "only negative"),
    "order of dates": ({"day": ["01/02/2024", "03/04/2024"] * 300}, ROLES, "day", "day first or month first"),
    "century": (
        {"born": BORN},
        [*BY_BIRTH[:-1], "1940-01-01"],
        "born",
        "century",
    ),
}
FLAG = re.compile(r"--(?:as-is|missing|drop|where|sample-weight|\w+-positive|date-order) \S+(?: --drop-missing)?")
KEYWORDS = re.compile(r"`(\w+=[^`]+)`")


def pasted(arguments):
    """The keyword arguments that this text gives when it is pasted into a call."""
    call = ast.parse(f"f({arguments})", mode="eval").body
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


def as_keywords(words):
    """The keywords of `unwash.inspect` for these flags and their values."""
    keywords = {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}
    keywords["decisions"] = keywords.pop("decision")
    keywords["sensitive_features"] = keywords.pop("sensitive")
    return keywords


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_is_one_question_and_each_flag_in_it_is_an_answer(doubt):
    columns, words, name, finding = DOUBTS[doubt]
    TABLE.assign(**columns).to_csv("t.csv", index=False)
    words = ["inspect", "t.csv", "--explanation", "vendor", *words]
    (question,) = cli_json(*words, status=2)["faults"]
    assert f"'{name}'" in question and re.search(finding, question)
    answers = [flag.rstrip(".:") for flag in FLAG.findall(question) if "COL=" not in flag and "African" not in flag]
    assert f"--as-is {name}" in answers
    for answer in answers:
        assert cli_json(*words, *shlex.split(answer))["faults"] == [], answer


@pytest.mark.parametrize("doubt", DOUBTS)
def test_in_python_each_keyword_in_a_question_is_an_answer(doubt):
    columns, words, name, _ = DOUBTS[doubt]
    TABLE.assign(**columns).to_csv("t.csv", index=False)
    options = as_keywords(words) | {"explanation": "vendor"}
    (question,) = unwash.inspect("t.csv", **options).faults
    assert "--" not in question
    answers = [pasted(arguments) for arguments in KEYWORDS.findall(question) if "COL=" not in arguments]
    assert {"as_is": name} in answers
    for answer in answers:
        assert unwash.inspect("t.csv", **options, **answer).faults == [], answer


def test_questions_are_data():
    with pytest.raises(unwash.InputError) as caught:
        read(TABLE.assign(PWGTP=1 + ROW % 90))
    assert caught.value.code == "possible-weight"
    with pytest.raises(unwash.InputError) as caught:
        read(TABLE.assign(PWGTP=1 + ROW % 90, sex=np.where(ROW % 9, 1 + ROW % 2, 9)))
    assert caught.value.code == "several-faults"
    assert [fault.code for fault in caught.value.message.values["faults"].parts] == ["possible-code", "possible-weight"]
    assert "give `missing='sex=9', drop_missing=True`." in str(caught.value)
    with speaking_to("shell"):
        assert "give --missing sex=9 --drop-missing." in str(caught.value)


@pytest.mark.parametrize("slip", ["Femle", "Femael", "Mal", "Femalle", "Fenale"])
def test_each_kind_of_slip_in_a_group(slip):
    with pytest.raises(unwash.InputError, match=f"row 88: '{slip}' is probably a misspelling of '(Fem|M)ale'"):
        read(TABLE.assign(sex=SEX.where(ROW != 88, slip)))


def test_one_message_lists_every_question():
    names = ["code in a score", "misspelt group", "weight", "some people again", "trailing minus", "order of dates"]
    table = TABLE.assign(rate=APPROVED * (1 + ROW % 7), vendor=1 - TABLE["vendor"])
    for name in names:
        table = table.assign(**DOUBTS[name][0])
    table.to_csv("t.csv", index=False)
    words = ["t.csv", *BY_SCORE, "--explanation", "vendor"]
    first, *questions = cli("range", *words, "--quiet", status=2).stderr.splitlines()
    assert first == "Error: 8 things need a decision."
    columns = [re.search(r"--as-is (\w+)\.$", question)[1] for question in questions]
    assert sorted(columns) == ["PWGTP", "approved", "customerId", "day", "rate", "sex", "vendor", "wage"]
    assert cli_json("inspect", *words, "--as-is", ",".join(columns))["rows"] == 600
    assert len(cli("detect", *words, status=2).stderr.splitlines()) == 1 + 5  # it uses no feature


def test_one_message_has_the_questions_about_every_explanation():
    explanations = {"first": 1 - TABLE["vendor"], "second": 1 - APPROVED}
    with pytest.raises(unwash.InputError, match=r"(?s)'first' seems to run.*'second' seems to run"):
        unwash.fraud_detect(APPROVED, explanations, sensitive_features=SEX)
    compared = unwash.fraud_detect(APPROVED, explanations, sensitive_features=SEX, as_is="first,second")
    assert compared.explanations[1].fidelity == 0


@pytest.mark.parametrize("doubt", ["misspelt group", "same people", "weight", "code in a group"])
def test_held_out_rows_get_the_same_questions(doubt):
    columns, _, name, finding = DOUBTS[doubt]
    table = TABLE.drop(columns="vendor")
    first = table.assign(sex=1 + ROW % 2) if doubt == "code in a group" else table
    table.assign(**columns).to_csv("t.csv", index=False)
    with (
        speaking_to("shell"),
        pytest.raises(unwash.InputError, match=f"In the held-out rows: .*{finding}.*--as-is {name}"),
    ):
        unwash.robustness(first, "approved", sensitive_features="sex", delta=0.1, holdout="t.csv")


def test_held_out_rows_are_asked_about_what_only_they_have_and_can_be_answered_for():
    table = TABLE.drop(columns="vendor").assign(age=AGE)
    unseen = table.assign(age=np.where(ROW % 9, AGE, -999), PWGTP=1 + ROW % 90, sex=SEX.where(ROW % 6 > 0, "Unknown"))
    options = {"sensitive_features": "sex", "strategy": "honest", "deltas": 0.1, "jobs": 1, "holdout": unseen}
    with pytest.raises(unwash.InputError, match=r"(?s)held-out rows: 2 things.*PWGTP.*`missing='age=-999'`"):
        unwash.bench(table, "approved", **options)
    result = unwash.bench(table, "approved", as_is="PWGTP", missing={"age": -999}, **options)
    assert "Left out 'Unknown' (100 rows)" in str(result.notices) and result.runs[0].holdout_fidelity > 0.7


def test_a_model_asks_about_codes_and_categories_that_are_new_to_it():
    table = TABLE.drop(columns="vendor").assign(days=ROW % 40 - 1, hours=np.where(ROW % 3, 999, ROW % 20))
    model = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1).honest.model
    assert len(model.predict(table[(table["days"] < 0) | (table["days"] > 30) | (ROW % 3 == 0)])) > 200
    gains = table.assign(days=np.select([ROW == 5, ROW == 6, ROW % 50 == 7], [9999, 12_000, 4000], ROW % 2))
    wide = unwash.gap_range(gains, "approved", sensitive_features="sex", deltas=0.1).honest.model
    assert len(wide.predict(gains[:6])) == 6
    coded = table.assign(income=table["income"].where(ROW % 9 > 0, 99_999_999), ratio=table["ratio"].where(ROW > 5, -9))
    with pytest.raises(unwash.InputError, match=r"(?s)`missing='income=99999999'`.*`missing='ratio=-9'`"):
        model.predict(coded)
    blank = table.assign(income=table["income"].where(ROW % 9 > 0), ratio=table["ratio"].where(ROW > 5))
    assert model.predict(coded, missing=["income=99999999", "ratio=-9"]).tolist() == model.predict(blank).tolist()
    with pytest.raises(unwash.InputError, match=r"'job' has .* none of the model's categories.*`as_is='job'`"):
        model.predict(table.assign(job=1 + ROW % 3))


def test_dates_that_a_spreadsheet_may_have_swapped():
    days = pd.date_range("2020-01-01", periods=600)
    cells = [pd.Timestamp(day.year, day.day, day.month) if day.day < 13 else f"{day:%d/%m/%Y}" for day in days]
    with pytest.raises(unwash.InputError, match="swapped their days and months"):
        read(TABLE.assign(day=cells))


def test_scores_that_run_the_other_way():
    risk = np.where(APPROVED, ROW % 5, 5 + ROW % 5)
    table = TABLE.assign(risk=risk, vendor_risk=9 - 9 * TABLE["vendor"] + ROW % 3 / 9).drop(columns="approved")
    with pytest.raises(unwash.InputError, match=r"'vendor' seems to run the other way.*`positive='below'`"):
        read(table, "risk", explanation="vendor", cutoff=5)
    for explanation in ("vendor", "vendor_risk"):
        audit = read(table, "risk", explanation=explanation, cutoff=5, positive="below")[0]
        assert (audit.suing.y == APPROVED).all() and (audit.explanations.values == TABLE["vendor"]).all()
        assert audit.decisions.positive == ["< 5.0"]
    decided = table.drop(columns="risk").assign(approved=APPROVED)
    with pytest.raises(unwash.InputError, match="`explanation_positive='below'`"):
        read(decided, explanation="vendor_risk", cutoff=5)
    for side, expected in (("below", TABLE["vendor"]), ("above", 1 - TABLE["vendor"])):
        audit = read(decided, explanation="vendor_risk", cutoff=5, explanation_positive=side)[0]
        assert (audit.explanations.values == expected).all()


DECILES = TABLE.assign(sex=np.where(ROW % 7, 1 + ROW % 2, 9), approved=1 + ROW * 3 % 5 + 5 * APPROVED, kids=ROW % 10)


@pytest.mark.parametrize("missing", ["sex=9", " Sex = 9,99", {"sex": [9]}, ["sex=9", "income=-1"]])
def test_a_code_can_be_declared_for_one_column(missing):
    audit = read(DECILES, cutoff=6, missing=missing, drop_missing=True)[0]
    assert audit.content_sha256 == read(DECILES[DECILES["sex"] < 9], cutoff=6)[0].content_sha256


def test_a_code_for_the_whole_table_is_asked_about_where_it_is_an_ordinary_value():
    options = {"cutoff": 6, "drop_missing": True, "drop": "kids"}
    with pytest.raises(
        unwash.InputError, match=r"`missing='9'` would also .* column 'approved' is 9.*`missing=\['sex=9'"
    ):
        read(DECILES, missing=9, **options)
    assert len(read(DECILES, missing=9, as_is="approved", **options)[0].suing.y) == (DECILES["sex"] < 9).sum()
    both = (DECILES["sex"] < 9) & (DECILES["approved"] != 9)
    assert len(read(DECILES, missing=[9, "approved=9"], **options)[0].suing.y) == both.sum()


def test_infinity_can_be_declared_missing():
    table = TABLE.assign(ratio=TABLE["ratio"].fillna(np.inf))
    assert read(table, missing=np.inf)[0].content_sha256 == read(TABLE)[0].content_sha256


def test_an_answer_that_names_no_column():
    with pytest.raises(unwash.InputError, match=r"no column 'sexx'\. Did you mean 'sex'"):
        read(TABLE, missing="sexx=9")
    assert "`as_is` names 'sexx', which is no column" in read(TABLE, as_is="sexx")[1]


def test_two_codes_or_one_number_with_a_decimal_comma():
    table = TABLE.assign(age=np.where(ROW % 9, AGE, 98 + ROW % 2))
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    with pytest.raises(unwash.InputError, match=r"one number or two.*`missing=\['98', '99'\]`") as caught:
        read("t.csv", missing="98,99")
    with speaking_to("shell"):
        assert "--missing 98 --missing 99" in str(caught.value)
    assert read("t.csv", missing=[98, 99])[0].content_sha256 == read(table, missing="98,99")[0].content_sha256


def test_a_model_keeps_the_codes_of_its_own_columns():
    table = TABLE.drop(columns="vendor").assign(kids=np.where(APPROVED & (ROW % 2), 5, ROW % 5), cars=ROW % 6)
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1, missing="kids=5")
    rules = {rule["column"]: rule.get("missing") for rule in result.honest.model.to_dict()["encoding"]["columns"]}
    assert rules == {"income": None, "ratio": None, "job": None, "kids": ("5",), "cars": None}
    blank = table.assign(kids=pd.Series(table["kids"]).mask(table["kids"] == 5))
    assert result.honest.model.predict(table).tolist() == result.honest.model.predict(blank).tolist()


@pytest.mark.parametrize(
    ("name", "positive", "is_known"), [("rejected", None, False), ("rejected", 0, True), ("hired", None, True)]
)
def test_inspect_says_if_the_positive_decision_may_be_unwanted(name, positive, is_known):
    table = loans().rename(columns={"approved": name})
    result = unwash.inspect(table, name, sensitive_features="sex", positive=positive)
    assert result.favourable == is_known
    assert ("not known to be the one that people want" in result._repr_html_()) != is_known
