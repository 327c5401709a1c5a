"""Trees, rule lists and scorecards as files: how they predict and print, and which are refused."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import unwash
from tests.helpers import follow, loans

OLD, PRIVATE = {"column": "age", "above": 37.5}, {"column": "work", "one_of": ["Private", None]}
TREE = {
    "kind": "tree",
    "root": OLD | {"yes": PRIVATE | {"yes": {"predict": 0}, "no": {"predict": 1}}, "no": {"predict": 0}},
}
RULES = {
    "kind": "rule-list",
    "rules": [{"if": [OLD, PRIVATE | {"not": True}], "predict": 1}, {"if": [OLD | {"not": True}], "predict": 0}],
    "default": 1,
}
CARD = {"kind": "scorecard", "items": [OLD | {"points": 3}, PRIVATE | {"points": -2}], "threshold": 1}
ROWS = pd.DataFrame({"age": [40, 40, 40, 30, None], "work": ["State", "Private", None, "State", "Private"]})


def model_from(content):
    Path("model.json").write_text(json.dumps({"format": 2} | content))
    return unwash.load_model("model.json")


def nested(depth):
    return OLD | {"yes": nested(depth - 1), "no": {"predict": 0}} if depth else {"predict": 1}


@pytest.mark.parametrize(
    ("content", "predictions", "lines"),
    [
        (
            TREE,
            [1, 0, 0, 0, 0],
            ["if age <= 37.5: predict 0", "else if work is one of Private, missing: predict 0", "else: predict 1"],
        ),
        (
            RULES,
            [1, 1, 1, 0, 0],
            [
                "if age > 37.5 and work is not one of Private, missing: predict 1",
                "else if age <= 37.5: predict 0",
                "else: predict 1",
            ],
        ),
        (
            CARD,
            [1, 0, 0, 0, 0],
            [
                "predict 1 if the points add up to more than 1:",
                "  +3 if age > 37.5",
                "  -2 if work is one of Private, missing",
            ],
        ),
    ],
    ids=["tree", "rule-list", "scorecard"],
)
def test_a_model_written_by_hand_predicts_prints_and_is_saved_as_written(content, predictions, lines):
    model = model_from(content)
    assert model.predict(ROWS).tolist() == follow(content, ROWS).tolist() == predictions
    assert str(model).splitlines() == lines
    assert model.to_dict().items() >= content.items() and model.to_dict()["format"] == 1 + (content is not TREE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TREE | {"root": nested(33)}, "the tree is too deep"),
        (TREE | {"root": OLD | {"yes": {"predict": 1}}}, r"at `root\.no`"),
        (TREE | {"root": nested(1) | {"yes": {"predict": 2}}}, r"root\.yes\.predict"),
        (TREE | {"root": nested(1) | {"one_of": ["a"]}}, "either `above` or `one_of`"),
        (RULES | {"rules": RULES["rules"] * 5001}, "the rule list is too long: it has 10,002 rules"),
        (RULES | {"rules": [{"if": [OLD] * 10_001, "predict": 1}]}, "the rule is too long: it has 10,001 conditions"),
        (RULES | {"rules": [{"if": [], "predict": 1}]}, r"rules\.0\.if"),
        (RULES | {"rules": [{"if": [OLD | {"not": "no"}], "predict": 1}]}, r"rules\.0\.if\.0\.not"),
        (TREE | {"root": []}, "at `root`: Input should be a valid dictionary.$"),
        (RULES | {"default": None}, "default"),
        (CARD | {"items": CARD["items"] * 5001}, "the scorecard is too long: it has 10,002 items"),
        (CARD | {"items": [OLD | {"points": "6"}]}, r"items\.0\.points"),
        (CARD | {"items": [OLD | {"points": True}]}, r"items\.0\.points"),
        (CARD | {"items": [OLD | {"points": 1, "not": True}]}, r"items\.0\.not.*not known"),
        (CARD | {"items": [OLD | {"points": 1}, PRIVATE | {"column": "age", "points": 1}]}, "as numbers and as cat"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_malformed_model_is_refused_by_name(content, message):
    with pytest.raises(unwash.InputError, match=message):
        model_from(content)


@pytest.mark.parametrize("kind", ["tree", "rule-list", "scorecard"])
def test_the_commonest_category_can_be_named_and_an_unseen_one_is_not_taken_for_it(kind):
    table = loans(600).assign(job=list("aaaabcdefghij" * 50)[:600])
    table["approved"] = table["job"] == "a"
    found = unwash.fairwash(
        table, "approved", sensitive_features="sex", max_gap=1, explainer=kind, as_is="job"
    ).explainer
    found.model.save("model.json")
    later = table.assign(job=table["job"].replace("b", "never seen"))
    for model in (found.model, unwash.load_model("model.json")):
        assert str(model).count("job") == 1 and ("job is a" in str(model) or "job is not a" in str(model))
        assert (model.predict(later) == table["approved"]).all()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["$1,250", "$3,400"], "$2000"),
        (["-$3,400", "-$1,250"], "-$2000"),
        (["12%", "19%"], "16%"),
        (["2021-03-01", "2021-03-02"], "2021-03-01"),
        (["60 kg", "85 kg"], "70 kg"),
    ],
)
def test_a_threshold_is_printed_in_the_columns_unit(values, words):
    table = pd.DataFrame({"x": values * 50, "approved": [0, 1] * 50, "sex": list("aabb") * 25})
    result = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=1, explainer="tree", as_is="x")
    assert str(result.explainer.model) == f"if x > {words}: predict 1\nelse: predict 0"


def test_text_that_could_be_misread_is_quoted():
    item = {"column": "pay, net", "one_of": ["missing", None, "a, b", "State gov", "x\ny"], "points": 1}
    line = str(model_from(CARD | {"items": [item]})).splitlines()[1]
    assert line == r"  +1 if 'pay, net' is one of State gov, 'a, b', 'missing', 'x\ny', missing"


@pytest.mark.parametrize("kind", ["tree", "rule-list", "scorecard"])
@pytest.mark.parametrize("values", [[30, None, 50], [-30, None, -50], ["2024-01-05", None, "2024-03-09"]])
def test_a_threshold_that_only_tells_a_missing_value_is_written_so(kind, values):
    table = pd.DataFrame({"x": values * 20, "approved": [1, 0, 1] * 20, "sex": list("ab") * 30})
    model = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=1, explainer=kind).explainer.model
    assert re.search("x is (not )?missing", str(model)) and (model.predict(table) == table["approved"]).all()
