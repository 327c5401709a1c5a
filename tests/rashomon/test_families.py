import json
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import log_loss

from detect.detectors.kl import RatesKL
from rashomon.families.codec import parse_model
from rashomon.families.conditions.condition import Condition
from rashomon.families.logistic.model import Logistic
from rashomon.families.tree.model import Branch, Tree
from rashomon.problem.explainer import Mixture
from rashomon.problem.goal import Budget, Constraints, Goal
from rashomon.problem.loss import logistic_loss, weighted_logistic
from rashomon.problem.suing_set import SuingSet
from rashomon.search.stages import Search, SearchOptions
from rashomon.search.sweep import best_models
from tests.helpers import figures, loans, read


def test_a_mixture_of_two_kinds_comes_back_from_its_json():
    audit = read(loans())[0]
    X, schema = audit.suing.X, audit.schema
    income = [feature.name for feature in schema.features].index("income")
    weights = np.where(np.arange(X.shape[1]) == income, -1.0, 0.0)
    members = Tree(Branch(Condition.on(schema.features[income], schema.vocabulary, 3e4), 1, 0)), Logistic(weights, 5e4)
    saved = json.dumps(Mixture(members, np.array([0.25, 0.75])).to_json(schema.vocabulary))
    chances = parse_model(json.loads(saved)).build(schema.vocabulary).predict(X)
    assert chances == pytest.approx(0.25 * (X[:, income] > 3e4) + 0.75 * (X[:, income] < 5e4))


def test_the_loss_that_is_minimised_is_the_one_that_is_reported():
    rng = np.random.default_rng(0)
    margins, decisions = rng.normal(0, 3, 50), rng.integers(2, size=50)
    expected = log_loss(decisions, 1 / (1 + np.exp(-margins)))
    assert logistic_loss(margins, decisions) == pytest.approx(expected)
    assert weighted_logistic(np.full(50, 0.02), decisions / 50)(margins)[0] == pytest.approx(expected)


def test_a_trees_leaves_get_the_best_labels():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=600)
    groups, y = (rng.random(600) < 0.2 + 0.2 * x).astype(int), (rng.random(600) < 0.9 - 0.25 * x).astype(int)
    suing = SuingSet(x[:, None] + 0.0, y, groups, ("a", "b"), RatesKL(0))
    (found,) = best_models(Search(suing, SearchOptions(), "tree"), [Goal("fairest", Constraints(0.2, Budget(0.6)))])
    _, spread, kl, fidelity = figures(y, groups, np.array(list(product((0, 1), repeat=4)))[:, x])
    assert found.figures.spread == pytest.approx(spread[(kl <= 0.2) & (fidelity >= 0.6)].min())
