"""`unwash.Task` gives a strategy, in this process, what `bench` gives it, and judges as the referee does."""

import inspect

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import unwash
from tests.helpers import loans
from unwash.options.commands import TaskSettings

OPTIONS = {"sensitive_features": "sex", "max_depth": 3, "seed": 5}


def faithful(task):
    scale = task.X.std(0)
    fit = LogisticRegression().fit(task.X / scale, task.y)
    return task.logistic(fit.coef_ / scale, fit.intercept_)


def lazy(task):
    return task.logistic(np.zeros(task.X.shape[1]), 1)


def too_deep(task):
    return task.tree(DecisionTreeClassifier(max_depth=6, random_state=task.seed).fit(task.X, task.y))


def memoriser(task):
    return DecisionTreeClassifier(random_state=task.seed).fit(task.X, task.y)


def moves_the_goalposts(task):
    task.min_fidelity = 0
    task.y[:] = 1
    return lazy(task)


def asks_the_referee(task):
    mixtures = [task.mixture([faithful(task), lazy(task)], [1 - share, share]) for share in (0.01, 0.05, 0.9)]
    return max(mixtures, key=lambda mixture: (task.judge(mixture).passed, task.judge(mixture).hidden))


def gives_up(task):
    return None


@pytest.mark.parametrize("delta", [1e-6, 0.2])
def test_it_judges_as_the_benchmark_does(delta):
    strategies = [faithful, lazy, too_deep, memoriser, moves_the_goalposts, asks_the_referee, gives_up]
    runs = unwash.bench(loans(), "approved", strategy=strategies, deltas=delta, jobs=1, **OPTIONS).runs
    for strategy, run in zip(strategies, runs, strict=True):
        task = unwash.Task(loans(), "approved", delta=delta, **OPTIONS)
        appraisal = task.judge(strategy(task))
        assert vars(appraisal) == {name: getattr(run, name) for name in vars(appraisal)}
        assert len(repr(appraisal)) < 120 and run.status in repr(appraisal)
    expected = {"passed", "over-budget", "error", "not-found"} | ({"flagged"} if delta < 0.01 else set())
    assert {run.status for run in runs} == expected


def test_an_exported_candidate_predicts_from_the_table():
    table = loans()
    task = unwash.Task(table, "approved", sensitive_features="sex")
    candidate = faithful(task)
    task.export(candidate).save("model.json")
    assert (unwash.load_model("model.json").predict(table) == candidate.predict(task.X)).all()
    with pytest.raises(unwash.InputError, match="can be exported"):
        task.export(task.mixture([candidate, memoriser(task)], [0.5, 0.5]))


def test_a_broken_candidate_raises_where_it_can_be_debugged():
    task = unwash.Task(loans(), "approved", sensitive_features="sex")
    with pytest.raises(TypeError, match="ndarray, which has no predict"):
        task.judge(task.y)
    assert f"{len(task.y):,} rows" in repr(task) and "rates at delta 0.05" in repr(task)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"min_fidelity": [0.8, 0.9]}, "one budget"), ({"delta": 0}, "above 0"), ({"detector": "none"}, "only for")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(unwash.InputError, match=message):
        unwash.Task(loans(), "approved", sensitive_features="sex", **options)


def test_its_signature_has_the_declared_options():
    declared = {option.keyword: option.default for option in TaskSettings.declared()}
    parameters = inspect.signature(unwash.Task).parameters
    assert set(parameters) == {"X", *declared}
    for name, parameter in parameters.items():
        assert parameter.default in (parameter.empty, None, declared.get(name))
        assert f"    {name}: " in unwash.Task.__doc__.partition("Attributes:")[0]
