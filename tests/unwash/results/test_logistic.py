"""A logistic model's weights and probabilities, against sums that are worked out from the raw frame."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import unwash
from tests.helpers import loans

ONLY_LOGISTIC = ["predict_proba", "coef_", "intercept_", "get_feature_names_out"]
STUMP = {"kind": "tree", "root": {"column": "age", "above": 40, "yes": {"predict": 1}, "no": {"predict": 0}}}
BY_AGE = {"kind": "logistic", "intercept": 0, "terms": [{"column": "age", "weight": 1}]}
OTHER_KINDS = {
    "<tree model on 1 column, of depth 1>": STUMP,
    "<rule-list model on 1 column, with 1 rule>": {
        "kind": "rule-list",
        "rules": [{"if": [{"column": "age", "above": 40}], "predict": 1}],
        "default": 0,
    },
    "<scorecard model on 1 column, with 1 item>": {
        "kind": "scorecard",
        "items": [{"column": "age", "above": 40, "points": 2}],
        "threshold": 1,
    },
    "<mixture model on 1 column, with 2 members>": {
        "kind": "mixture",
        "members": [{"weight": 0.5, "model": BY_AGE}, {"weight": 0.5, "model": BY_AGE}],
    },
}


def margins_by_hand(weights, intercept, table):
    """The weighted sums, from nothing but the names of the terms."""
    total = np.full(len(table), intercept)
    for name, weight in weights.items():
        if name.endswith(" is missing"):
            values = table[name.removesuffix(" is missing")].isna()
        elif " = " in name:
            column, category = name.split(" = ")
            values = table[column] == category
        elif table[name].dtype.kind == "M":
            values = (table[name] - pd.Timestamp("1970-01-01")).dt.days
        else:
            values = table[name].fillna(0)
        total += weight * values.to_numpy(float)
    return total


def typed(body):
    Path("model.json").write_text(json.dumps(body))
    return unwash.load_model("model.json")


def awkward_loans():
    """Loans with missing numbers, a missing category, dates and many rare categories."""
    table = loans()
    rng = np.random.RandomState(1)
    table.loc[20:39, "job"] = None
    table["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.randint(1000, size=400), "D")
    table["town"] = rng.choice(["Ash", "Elm", "Oak"], 400)
    table.loc[100:159, "town"] = [f"Hamlet {letter}{other}" for letter in "abcdef" for other in "abcdefghij"]
    return table


def test_the_weights_give_the_probabilities_and_the_predictions_also_once_it_is_saved():
    table = awkward_loans()
    result = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=0.05, as_is="town")
    for reported in (result.honest, result.explainer):
        reported.model.save("model.json")
        loaded = unwash.load_model("model.json")
        assert loaded.get_feature_names_out().tolist() == result.honest.model.get_feature_names_out().tolist()
        assert loaded.coef_.tolist() == reported.model.coef_.tolist()
        for model in (reported.model, loaded):
            assert model.feature_names_in_.tolist() == ["income", "ratio", "job", "opened", "town"]
            weights = dict(zip(model.get_feature_names_out(), model.coef_[0], strict=True))
            assert {"ratio is missing", "job is missing", "job = Chef", "town = Hamlet aa"} < weights.keys()
            margins = margins_by_hand(weights, model.intercept_[0], table)
            probabilities = model.predict_proba(table)
            assert probabilities == pytest.approx(np.c_[expit(-margins), expit(margins)], abs=1e-9)
            assert (model.classes_[probabilities.argmax(1)] == model.predict(table)).all()
            assert log_loss(table["approved"], probabilities) == pytest.approx(reported.log_loss)


def test_the_more_probable_answer_is_the_prediction_even_on_the_boundary_and_far_from_it():
    model = typed(BY_AGE)
    rows = pd.DataFrame({"age": [-1e4, -1e-30, 0, 1e-30, 1e4]})
    no, yes = model.predict_proba(rows).T
    assert model.predict(rows).tolist() == (yes > no).tolist() == (yes >= 0.5).tolist() == [0, 0, 0, 1, 1]
    assert yes == pytest.approx([0, 0.5, 0.5, 0.5, 1]) and no + yes == pytest.approx(1)


def test_the_weights_are_in_the_order_in_which_an_array_is_read():
    model = typed(BY_AGE | {"terms": [{"column": "x1", "weight": 2}, {"column": "x0", "weight": -3}]})
    rows = np.array([[1.0, 0.5], [0.2, 1.0]])
    assert model.feature_names_in_.tolist() == ["x0", "x1"] and model.n_features_in_ == 2
    assert model.predict_proba(rows)[:, 1] == pytest.approx(expit(rows @ model.coef_[0]))


@pytest.mark.parametrize(("shown", "body"), OTHER_KINDS.items())
def test_other_kinds_say_why_they_have_no_weights(shown, body):
    model = typed(body)
    assert repr(model) == shown and model.feature_names_in_.tolist() == ["age"]
    remedy = "chance_of_positive" if model.kind == "mixture" else "only says yes or no"
    for attribute in ONLY_LOGISTIC:
        with pytest.raises(AttributeError, match=f"`{attribute}`, and this is a {model.kind} model.*{remedy}"):
            getattr(model, attribute)
