"""Scorecards and rule lists as people type them, against the same arithmetic in pandas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import loans

ROWS = pd.DataFrame(
    {
        "age": [18, 25, 30, 35, 60, None] * 4,
        "job": ["clerk", "nurse", "R and D", None] * 6,
        "net pay": np.arange(24) * 1000,
        "joined": pd.date_range("2020-01-01", periods=24, freq="MS").strftime("%Y-%m-%d"),
    }
)
AGE = ROWS["age"].fillna(0)
PAY = ROWS["net pay"]


def typed(text, encoding="utf-8"):
    Path("model.txt").write_text(text, encoding)
    return unwash.load_model("model.txt")


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("predict 1 if the points add up to more than 640:", lambda total: total > 640),
        ("Approve if the points add up to at least 640", lambda total: total >= 640),
        ("decline if the points add up to less than 640:", lambda total: total >= 640),
        ("predict 1 if the points add up to at most 640:", lambda total: total <= 640),
        ("predict 0 if the points add up to at least 627.5:", lambda total: total < 627.5),
    ],
)
def test_a_scorecard_with_any_points(heading, expected):
    model = typed(
        f"""# From page 3 of the vendor's note
        {heading}
          600
          +40 points if 25 <= age < 35
          -12.5 if age is missing
          +40 if job is one of nurse, "R and D"
          +27.5 if job is not clerk
          \u221215 if net pay \u2264 $5000
          +15 if joined >= 2021-06-01
        """.replace("\n", "\r\n"),
        "utf-8-sig",
    )
    total = 600 + 40 * AGE.between(25, 34) - 12.5 * ROWS["age"].isna() + 40 * ROWS["job"].isin(["nurse", "R and D"])
    total += 27.5 * (ROWS["job"] != "clerk") - 15 * (PAY <= 5000) + 15 * (ROWS["joined"] >= "2021-06-01")
    assert {640, 627.5} <= set(total) and model.predict(ROWS).tolist() == expected(total).tolist()
    model.save("model.json")
    assert unwash.load_model("model.json") == model and model.to_dict()["format"] == 3


def test_a_scorecard_as_a_brochure_has_it():
    model = typed(
        """Approve if score >= 60
        Base score: 50
        Job = Nurse: +20 points
        age under 21: -15 pts
        age between 25 and 30: 10
        +5 if net pay is 20000 or more
        job is over the road: 99"""
    )
    total = 50 + 20 * (ROWS["job"] == "nurse") - 15 * (AGE < 21) + 10 * AGE.between(25, 30) + 5 * (PAY >= 20_000)
    assert model.predict(ROWS).tolist() == (total >= 60).tolist()
    rules = typed("if job is nurse and age is between 20 and 26: keep\nelse: drop")
    assert (
        rules.positive == ["keep"] and rules.predict(ROWS).tolist() == ((ROWS["job"] == "nurse") & (AGE == 25)).tolist()
    )


def test_decimal_points_add_up_exactly():
    model = typed("predict 1 if the points add up to more than 0.3:\n+0.1 if age > 0\n+0.2 if age > 20")
    assert not model.predict(ROWS).any()


def test_a_rule_list_of_any_length():
    idle = "else if age > 1000: predict 1\n" * 60
    model = typed(
        "if age >= 25 and net pay < 15000 and job is not 'nurse' then approve\n"
        f"{idle}else if job = nurse and age < 25: predict 0\nelse if 35 >= age > 18: predict 0\notherwise: yes"
    )
    first = (AGE >= 25) & (PAY < 15000) & (ROWS["job"] != "nurse")
    refused = ((ROWS["job"] == "nurse") & (AGE < 25)) | AGE.between(19, 35)
    assert model.predict(ROWS).tolist() == (first | ~refused).tolist()
    assert str(model).startswith("if age >= 25 and net pay < 15000 and job is not nurse: predict 1")


@pytest.mark.parametrize("kind", ["rule-list", "scorecard"])
def test_a_printed_model_can_be_typed_back(kind):
    table = loans(600)
    model = unwash.explain(table, "approved", sensitive_features="sex", explainer=kind).best.model
    assert (typed(str(model)).predict(table) == model.predict(table)).all()


def test_json_by_hand_needs_no_format_and_has_any_points_and_size():
    items = [{"column": "net pay", "above": 400 * step, "points": 1000.25} for step in range(60)]
    Path("card.json").write_text(json.dumps({"kind": "scorecard", "items": items, "threshold": 30_000}))
    assert unwash.load_model("card.json").predict(ROWS).tolist() == (PAY > 11_600).tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("+5 if age > 3", "it needs a line such as `predict 1 if the points"),
        ("", "it needs a line"),
        ("if age > 3: predict 1", "a last line such as `else: predict 0`"),
        ("if age > 3: refer\nelse: 0", r"in line 2 \('else: 0'\), the predictions must be 1 and 0"),
        ("\nif age > 3 or age < 1: 1\nelse: 0", "in line 2 .*, `or` is not read"),
        ("if age > 40,000: 1\nelse: 0", "could be read in two ways"),
        ("if age > old: 1\nelse: 0", "'old' is not a number"),
        ("if age: 1\nelse: 0", "'age' is no condition"),
        ("else: 0\nif age > 3: 1", "there is more after"),
        ("+1 if age > 3 and job is clerk", "one condition, or a range"),
        ("+1 if 35 < age < 25", "one condition, or a range"),
        ("+1 if age > 3\nelse: 0", "both points and rules"),
        ("My card\n+1 if age", "(?s)in line 1 .*starts with #.*Also, in line 2"),
        ("if age > 3: 1\nif age is old: 1\nelse: 0", "both as numbers and as categories"),
    ],
)
def test_what_cannot_be_read_is_named(text, cause):
    with pytest.raises(unwash.InputError, match=cause):
        typed(text)


def test_another_encoding_and_a_pickle_are_refused():
    with pytest.raises(unwash.InputError, match="not UTF-8"):
        typed("if job is café: 1\nelse: 0", "cp1252")
    with pytest.raises(unwash.InputError, match="is a pickle"):
        unwash.load_model("vendor.joblib")
