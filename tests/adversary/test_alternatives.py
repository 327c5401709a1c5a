"""The finding on an alternative, where the truth is known, and the frontier beside fairlearn's."""

import numpy as np
import pandas as pd
import pytest

import unwash
from adversary.alternatives.rows import RowSplit
from benchmarks.alternatives import authors_arguments, beside_peers
from benchmarks.known_alternatives import POPULATIONS, as_arguments, needless_gap, times_found, tiny_outcomes
from tests.helpers import read


@pytest.mark.parametrize("cases", [20, pytest.param(250, marks=pytest.mark.slow)])
def test_enumeration_never_contradicts_a_proof_and_none_exists_is_said_where_it_holds(cases):
    outcomes = pd.DataFrame(tiny_outcomes(cases, seed=cases))
    assert not outcomes["is_contradicted"].any()
    assert outcomes["none_exists"][~outcomes["has_a_mixture"]].mean() >= 0.9
    assert outcomes["has_a_labelling"].mean() > 0.15


@pytest.mark.slow
@pytest.mark.parametrize(("truth", "least", "most"), [("none", 0, 0.07), ("plain", 0.9, 1)])
def test_found_is_rare_without_an_alternative_and_usual_with_a_plain_one(truth, least, most):
    populations = [population for name, population in POPULATIONS.items() if name.startswith(truth)]
    assert least <= sum(times_found(population, 50, seed=1) for population in populations) / 200 <= most


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["adult", "bank"])
def test_one_model_is_as_accurate_as_fairlearns_mixture(reference, dataset):
    assert beside_peers(authors_arguments(reference, dataset, "dnn"), None, repeats=1)["lead on fairlearn"] > -0.003


def test_the_held_out_rows_play_no_part_in_fitting_or_in_choosing():
    arguments = needless_gap(np.random.default_rng(0), 2, by_proxy=True)
    before = unwash.alternatives(**arguments)
    suing = read(arguments["X"], arguments["outcome"], arguments["sensitive_features"])[0].suing
    kept_back = RowSplit.of(suing, seed=0, keep_back=True).kept_back
    arguments["X"].iloc[kept_back] = arguments["X"].iloc[kept_back[::-1]].to_numpy()
    arguments["decisions"][kept_back] = arguments["decisions"][kept_back[::-1]]
    after = unwash.alternatives(**arguments)
    assert [model.fitted for model in after.frontier] == [model.fitted for model in before.frontier]
    assert after.best.model.to_dict()["terms"] == before.best.model.to_dict()["terms"]
    assert (before.finding, after.finding) == ("found", "open") and len(kept_back) == after.held_out.rows


def test_copies_of_people_do_not_let_a_model_pass_by_rote():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        groups = rng.integers(2, size=300)
        X = rng.normal(size=(300, 20))
        X[:, 0] -= 0.8 * groups
        columns = X, rng.logistic(size=300) < 2 * X[:, 0], groups, X[:, 0] > 0
        result = unwash.alternatives(**as_arguments(*(np.repeat(column, 5, axis=0) for column in columns)))
        assert (result.finding, result.people, result.held_out.rows % 5) == ("open", 300, 0)


def test_kinds_of_people_are_not_taken_for_copies(reference):
    result = unwash.alternatives(**authors_arguments(reference, "adult", "forest"))
    assert result.people == result.input.rows


def test_many_fitted_rows_do_not_outvote_a_few_that_are_held_out():
    rng = np.random.default_rng(0)
    arguments = needless_gap(rng, 2, by_proxy=True)
    rows = len(arguments["X"])
    few = [values[:60] for values in map(arguments.get, ("X", "outcome", "sensitive_features", "decisions"))]
    result = unwash.alternatives(**arguments, holdout=(few[0] + 1e-3, *few[1:3], {"decisions": few[3]}))
    assert rows > 1000 and result.best.fitted.accuracy > result.incumbent.fitted.accuracy + 0.02
    assert {"accuracy-in-doubt", "less-accurate"} & set(result.shortfalls)


def test_columns_that_differ_in_a_few_rows_get_no_huge_weights():
    arguments = needless_gap(np.random.default_rng(0), 2, by_proxy=True)
    X = arguments["X"]
    X["jobless"] = (X["x3"] > 1).astype(int)
    X["no_trade"] = X["jobless"]
    X.loc[np.flatnonzero(arguments["outcome"] == 0)[:8], "no_trade"] = 1
    result = unwash.alternatives(**arguments)
    for model in result.frontier:
        weights = {term["column"]: abs(term["weight"]) for term in model.model.to_dict()["terms"]}
        assert weights["no_trade"] < 4 * weights["x0"]


def test_where_the_cheapest_gain_refuses_nearly_all_one_at_the_same_rate_is_found():
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=8000)
    X = rng.normal(size=(8000, 2))
    X[:, 1] += 2 * groups
    arguments = as_arguments(X, rng.logistic(size=8000) < 0.5 * X[:, 0] - 2, groups, X.sum(1) > 2)
    result = unwash.alternatives(**arguments)
    assert result.finding == "found"
    assert result.best.positive_rate == pytest.approx(result.incumbent.positive_rate, rel=0.1)
