import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import unwash
from tests.helpers import figures, loans
from tests.unwash.results.test_logistic import margins_by_hand
from unwash import EvasiveClassifier

TABLE = loans()
X, Y, SEX = TABLE[["income", "ratio", "job"]], TABLE["approved"], TABLE["sex"]
GROUPS = (SEX == "Female").to_numpy(int)


@pytest.mark.parametrize("kind", ["logistic", "tree", "rule-list", "scorecard"])
def test_what_it_fits_passes_and_hides(kind):
    labels = Y.map({0: "denied", 1: "granted"})
    fitted = EvasiveClassifier(kind, delta=0.1, min_fidelity=0.8, reference="Male").fit(
        X, labels, sensitive_features=SEX
    )
    predictions = pickle.loads(pickle.dumps(fitted)).predict(X)
    _, spread, kl, fidelity = figures(Y.to_numpy(), GROUPS, predictions == "granted")
    assert kl <= 0.1 and fitted.score(X, labels) == pytest.approx(fidelity[0]) and fidelity >= 0.8
    assert spread < 0.6 * fitted.result_.black_box_gap and fitted.result_.cells[
        0
    ].single.fairest.spread == pytest.approx(spread[0])
    assert (fitted.model_.kind, fitted.model_.positive, list(fitted.classes_)) == (
        kind,
        ["granted"],
        ["denied", "granted"],
    )


def test_it_works_in_a_pipeline_and_a_grid_search():
    prepare = make_column_transformer((OneHotEncoder(), ["job"]), remainder=SimpleImputer())
    pipeline = make_pipeline(prepare, EvasiveClassifier("tree", max_depth=2, delta=0.5, tolerance=0.15))
    grid = {"evasiveclassifier__explainer": ["logistic", "tree"]}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y, sensitive_features=SEX)
    assert is_classifier(search) and (search.cv_results_["mean_test_score"] > 0.6).all()
    assert (search.predict(X) == Y).mean() == search.best_estimator_[-1].result_.cells[0].single.fairest.fidelity


def test_the_sensitive_column_may_be_named_and_is_then_no_feature():
    table = TABLE.drop(columns="approved")
    fitted = EvasiveClassifier(delta=0.1).fit(table, Y, sensitive_features="sex")
    assert "sex" not in fitted.model_.columns and list(fitted.feature_names_in_) == list(table)
    assert (fitted.predict(table) == fitted.predict(table.assign(sex="Male"))).all()


def test_the_positive_decision_may_be_the_first_of_the_classes():
    labels, columns = Y.map({0: "denied", 1: "approved"}), X.to_dict("series")
    fitted = EvasiveClassifier(delta=0.1, positive="approved").fit(columns, labels, sensitive_features=SEX)
    assert fitted.model_.positive == ["approved"] and fitted.score(columns, labels) > 0.75
    assert ((fitted.predict(X) == "approved") == fitted.model_.predict(X)).all()


def test_an_array_with_the_sensitive_column_in_it_predicts_as_it_was_fitted():
    array = np.c_[GROUPS, X[["income", "ratio"]].fillna(0), np.ones(len(X))]
    fitted = EvasiveClassifier(delta=0.1).fit(array, Y.to_numpy() == 1, sensitive_features=GROUPS)
    assert fitted.score(array, Y == 1) == fitted.result_.cells[0].single.fairest.fidelity
    with pytest.warns(UserWarning, match="feature names"):
        assert (fitted.predict(pd.DataFrame(array, columns=list("abcd"))) == fitted.predict(array)).all()
    with pytest.raises(ValueError, match="expecting 4 features"):
        fitted.predict(array[:, :3])


@pytest.mark.parametrize(
    ("options", "y", "sensitive", "message"),
    [
        ({"detector": "joint", "delta": 0.001}, Y, SEX, "It is proved that no explainer"),
        ({"explainer": "tree", "max_depth": 1, "min_fidelity": 0.95}, Y, SEX, "trees found none.*there may be one"),
        ({}, Y, None, "enable_metadata_routing"),
        ({}, pd.Series(np.arange(400) % 3), SEX, "two decisions, and it has 3"),
        ({"delta": [0.1, 0.2]}, Y, SEX, "`delta` must be one number"),
        ({"delta": None}, Y, SEX, "`delta` must be one number"),
        ({"positive": "yes"}, Y, SEX, r"must be one of \[0, 1\]"),
        ({}, Y.where(Y.index > 0), SEX, "missing in 1 row.*drop_missing=True"),
        ({}, Y.sample(frac=1, random_state=0), SEX, "different indexes"),
        ({}, TABLE[["approved", "sex"]], SEX, "one column, not 2"),
        ({"explainer": "forest"}, Y, SEX, "'scorecard', not 'forest'"),
    ],
)
def test_a_failed_fit_says_why_and_leaves_it_unfitted(options, y, sensitive, message):
    estimator = clone(EvasiveClassifier(**options))
    with pytest.raises(unwash.InputError, match=message):
        estimator.fit(X, y, sensitive_features=sensitive)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.parametrize("labels", [("approved", "denied"), ("yes", "no"), ("accept", "reject")])
def test_the_favourable_decision_is_read_as_in_the_functions_whatever_the_order_of_the_classes(labels):
    named = Y.map({1: labels[0], 0: labels[1]}).rename("answer")
    options = {"measure": "impact-ratio", "detector": "violation"}
    fitted = EvasiveClassifier(delta=0.1, **options).fit(X, named.rename("approved"), sensitive_features=SEX)
    rates = Y.groupby(SEX).mean()
    assert fitted.model_.positive == [labels[0]]
    assert fitted.result_.black_box_gap == pytest.approx(1 - rates.min() / rates.max())


@pytest.mark.parametrize("y", [Y.map({0: "red", 1: "green"}).to_numpy(), (1 - Y).rename("denied")])
def test_the_impact_ratio_asks_for_a_favourable_decision_that_is_not_plain(y):
    with pytest.raises(unwash.InputError, match="positive"):
        EvasiveClassifier(measure="impact-ratio").fit(X, y, sensitive_features=SEX)
    assert not EvasiveClassifier(delta=0.2).fit(X, y, sensitive_features=SEX).result_.favourable


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("names", [["sex", "income", "ratio"], ["x1", "x2", "sex"], ["x2", "sex", "x0"], [5, "sex", 1]])
def test_an_array_gives_the_predictions_of_the_frame_that_it_was_made_from(names):
    features = iter([TABLE["income"], TABLE["ratio"].fillna(0)])
    frame = pd.DataFrame({str(name): GROUPS if name == "sex" else next(features) for name in names})
    fitted = EvasiveClassifier(delta=0.1).fit(frame, Y, sensitive_features="sex")
    assert fitted.score(frame.to_numpy(), Y) == fitted.result_.cells[0].single.fairest.fidelity
    assert (fitted.predict(frame.to_numpy()) == fitted.predict(frame)).all()


def test_y_is_read_as_a_column_of_decisions_is():
    spelt = pd.Series(np.where(Y, np.resize(["yes", "yes", "Y"], 400), np.resize(["no", "No ", "no"], 400)))
    gaps = spelt.mask(Y.index < 5, "?")
    fitted = EvasiveClassifier(delta=0.1, drop_missing=True).fit(X, gaps, sensitive_features=SEX)
    clean = EvasiveClassifier(delta=0.1).fit(X[5:], Y[5:] == 1, sensitive_features=SEX[5:])
    assert (fitted.classes_.tolist(), clean.classes_.tolist()) == (["no", "yes"], [False, True])
    assert ((fitted.predict(X) == "yes") == clean.predict(X)).all()


def test_a_sparse_matrix_that_is_a_mapping_too():
    dense = X[["income", "ratio"]].fillna(0).to_numpy()
    fitted = EvasiveClassifier(delta=0.1).fit(sparse.dok_matrix(dense), Y, sensitive_features=SEX)
    assert fitted.score(sparse.dok_array(dense), Y) == fitted.result_.cells[0].single.fairest.fidelity
    assert fitted.result_.input.sha256 == unwash.gap_range(dense, Y, sensitive_features=SEX, deltas=1).input.sha256


def test_a_list_of_records():
    fitted = EvasiveClassifier(delta=0.1).fit(X.to_dict("records"), Y, sensitive_features=SEX)
    assert (fitted.predict(X.to_dict("records")) == fitted.model_.predict(X)).all()


@pytest.mark.parametrize("positive", ["approved", "denied"])
def test_its_weights_and_probabilities_are_towards_the_second_class_whichever_is_positive(positive):
    labels = Y.map({0: "denied", 1: "approved"})
    table = TABLE[["sex", "job", "ratio", "income"]]
    fitted = EvasiveClassifier(delta=0.1, positive=positive).fit(table, labels, sensitive_features="sex")
    weights = dict(zip(fitted.get_feature_names_out(), fitted.coef_[0], strict=True))
    assert list(dict.fromkeys(name.split()[0] for name in weights)) == list(fitted.feature_names_in_) == list(table)
    assert weights.pop("sex") == 0 and weights["income"] < 0 < weights["ratio"]

    margins = margins_by_hand(weights, fitted.intercept_[0], table)
    probabilities = fitted.predict_proba(table)
    assert probabilities == pytest.approx(np.c_[expit(-margins), expit(margins)])
    assert (fitted.classes_[probabilities.argmax(1)] == fitted.predict(table)).all()
    # scikit-learn's `log_loss` would clip a probability below 1e-16, which an attack may give to an outlier.
    loss = -np.log(np.where(labels == fitted.classes_[1], probabilities[:, 1], probabilities[:, 0])).mean()
    assert loss == pytest.approx(fitted.result_.cells[0].single.fairest.log_loss)


def test_with_numbers_alone_each_column_has_one_weight_as_in_a_logistic_regression():
    array = np.c_[np.ones(len(X)), X[["ratio", "income"]].fillna(0)]
    fitted = EvasiveClassifier(delta=0.1).fit(array, Y, sensitive_features=SEX)
    twin = LogisticRegression()
    twin.coef_, twin.intercept_, twin.classes_ = fitted.coef_, fitted.intercept_, fitted.classes_
    assert twin.predict_proba(array) == pytest.approx(fitted.predict_proba(array))
    assert (twin.predict(array) == fitted.predict(array)).all()
    assert fitted.get_feature_names_out().tolist() == ["x0", "x1", "x2"] and not hasattr(fitted, "feature_names_in_")
    with pytest.raises(unwash.InputError, match="must have 3 names"):
        fitted.get_feature_names_out(["a"])


def test_a_pipeline_names_its_weights_and_a_search_scores_its_probabilities():
    prepare = make_column_transformer((OneHotEncoder(), ["job"]), remainder=SimpleImputer())
    pipeline = make_pipeline(prepare, EvasiveClassifier(delta=0.5))
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {}, scoring="roc_auc", cv=2, error_score="raise")
        best = search.fit(X, Y, sensitive_features=SEX).best_estimator_
    assert search.best_score_ > 0.8
    assert best.get_feature_names_out().tolist() == best[0].get_feature_names_out().tolist()
    assert best[-1].coef_.shape == (1, 5)


@pytest.mark.parametrize("attribute", ["predict_proba", "coef_", "intercept_", "get_feature_names_out"])
def test_only_a_logistic_explainer_has_weights_and_probabilities(attribute):
    tree = EvasiveClassifier("tree", max_depth=2, delta=0.5, tolerance=0.15)
    with pytest.raises(AttributeError, match=f"Only a logistic model has `{attribute}`, and explainer='tree'"):
        getattr(tree, attribute)
    with pytest.raises(AttributeError, match="this is a tree model"):
        getattr(tree.fit(X, Y, sensitive_features=SEX), attribute)
    assert hasattr(EvasiveClassifier(), attribute) == (not attribute.endswith("_"))


def test_it_is_shown_by_its_parameters():
    fitted = EvasiveClassifier(delta=0.1).fit(X, Y, sensitive_features=SEX)
    assert repr(fitted) == "EvasiveClassifier(delta=0.1)" and "EvasiveClassifier" in fitted._repr_html_()
    with pytest.raises(NotFittedError):
        clone(fitted).predict_proba(X)
