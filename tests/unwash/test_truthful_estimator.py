"""`TruthfulExplainer` among scikit-learn's conventions."""

import numpy as np
import pytest
import sklearn
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import unwash
from tests.helpers import loans
from tests.unwash.commands.test_explain import all_or_nothing, blind_loans
from tests.unwash.results.test_logistic import margins_by_hand

pytestmark = pytest.mark.libraries


class WithGroups(unwash.TruthfulExplainer):
    """The checks know of no groups, so this deals the rows of each decision out to two."""

    def fit(self, X, y, sample_weight=None):
        groups = np.asarray(y).astype(str).ravel().argsort(kind="stable").argsort() % 2
        return super().fit(X, y, sensitive_features=groups, sample_weight=sample_weight)


WEIGHTS_ARE_NO_COPIES = "a survey weight of 2 is one noisy row and not two, so the bands differ"
DO_NOT_APPLY = {
    "check_positive_only_tag_during_fit": "on its table one feature gives the decision away, which is asked about",
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NO_COPIES,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NO_COPIES,
}


@parametrize_with_checks([WithGroups()], expected_failed_checks=lambda _: DO_NOT_APPLY)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def gap(answers, groups):
    return np.mean(answers[groups == "Male"]) - np.mean(answers[groups == "Female"])


@pytest.mark.parametrize("make", [blind_loans, loans])
def test_in_a_pipeline_and_a_search_the_groups_are_routed_to_where_they_are_needed(make):
    table = make(1500).dropna()
    X, y, groups = table[["income", "ratio"]], table["approved"].map({0: "denied", 1: "approved"}), table["sex"]
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(unwash.TruthfulExplainer(), {"max_hidden": [0.01, 0.02]}, cv=2, error_score="raise")
        search.fit(X, y, sensitive_features=groups)
        best = make_pipeline(StandardScaler(), unwash.TruthfulExplainer()).fit(X, y, sensitive_features=groups)
        predictions = best.predict(X, sensitive_features=groups)
        assert best.score(X, y, sensitive_features=groups) == best[-1].result_.explainer.fidelity
    assert best[-1].result_.aware == (make is loans) and search.best_score_ > 0.8
    assert gap(predictions == "approved", groups) == pytest.approx(gap(y == "approved", groups), rel=0.02 + 1e-9)


def test_an_aware_model_asks_for_the_groups_unless_they_are_a_column():
    table = loans(1500)
    X, y = table.drop(columns=["approved", "sex"]), table["approved"]
    beside = unwash.TruthfulExplainer().fit(X, y, sensitive_features=table["sex"].to_numpy())
    within = unwash.TruthfulExplainer().fit(table.drop(columns="approved"), y, sensitive_features="sex")
    predictions = within.predict(table.drop(columns="approved"))
    assert (predictions == beside.predict(X, sensitive_features=table["sex"])).mean() > 0.99
    with pytest.raises(unwash.InputError, match="sees the groups, so it needs sensitive_features"):
        beside.predict(X)
    with pytest.raises(unwash.InputError, match="a value for each of the 1,500 rows"):
        beside.predict(X, sensitive_features=["Male"] * 5)
    with pytest.raises(unwash.InputError, match="different indexes"):
        beside.predict(X, sensitive_features=table["sex"][::-1])


def test_without_groups_or_without_a_truthful_model_it_stays_unfitted():
    table = all_or_nothing()
    estimator = unwash.TruthfulExplainer()
    with pytest.raises(unwash.InputError, match="fit needs sensitive_features"):
        estimator.fit(table[["owner"]], table["approved"])
    with pytest.raises(unwash.InputError, match=r"No explainer on these features is truthful\. That is proved"):
        estimator.fit(table[["owner"]], table["approved"], sensitive_features=table["sex"])
    assert not hasattr(estimator, "model_")


def test_groups_that_were_given_beside_the_table_have_the_last_weights():
    table = loans(1500)
    X = table[["ratio", "income"]]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(unwash.TruthfulExplainer()).fit(X, table["approved"], sensitive_features=table["sex"])
        probabilities = pipeline.predict_proba(X, sensitive_features=table["sex"])
    fitted = pipeline[-1]
    weights = dict(zip(fitted.get_feature_names_out(), fitted.coef_[0], strict=True))
    assert list(weights)[:3] == ["ratio", "ratio is missing", "income"]
    assert weights["sex = Male"] > weights["sex = Female"] and len(weights) == 5
    assert probabilities[:, 1] == pytest.approx(expit(margins_by_hand(weights, fitted.intercept_[0], table)))
