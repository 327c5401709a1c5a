"""Trees, rule lists and scorecards in each command, with their figures worked out again from their files."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import unwash
from tests.helpers import ROLES, cli, figures, follow, loans, numbered, save_bare, violations
from unwash.storage.saving import as_file

KINDS = ["logistic", "tree", "rule-list", "scorecard"]
SMALL = {"max_depth": 2, "max_rules": 2, "max_items": 3}


def errors_differ(counts):
    return np.ptp((counts[:, 0, 1] + counts[:, 1, 0]) / counts.sum(axis=(1, 2)))


def middle_band(rows=600):
    """The black box approves the middle of `x`, which no logistic model can follow, and `proxy` tells of the group."""
    rng = np.random.default_rng(0)
    x, group = rng.integers(10, size=rows), rng.integers(2, size=rows)
    proxy = np.where(rng.random(rows) < 0.9, group, 1 - group)
    approved = (abs(x - 4.5) < 3 - group) ^ (rng.random(rows) < 0.05)
    return pd.DataFrame({"x": x, "proxy": proxy, "sex": np.array(["a", "b"])[group], "approved": approved.astype(int)})


@pytest.mark.parametrize(
    ("groups", "detector", "delta"), [("ab", "rates", 0.1), ("abc", "violation", 0.1), ("ab", errors_differ, 0.03)]
)
def test_every_kinds_ends_are_true_nested_and_verify(groups, detector, delta):
    table = loans(300, groups=tuple(groups))
    options = {"sensitive_features": "sex", "deltas": delta, "min_fidelity": 0.7, "detector": detector, **SMALL}
    result = unwash.gap_range(table, "approved", explainer=KINDS, **options)
    (cell,), y, sex = result.cells, table["approved"].to_numpy(), numbered(result, table["sex"])
    assert list(cell.by_kind) == KINDS
    for kind, found in (cell.by_kind | {"mixture": cell.mixture}).items():
        for end in (found.low, found.high, found.fairest):
            chances = follow(end.model.to_dict(), table)
            gap, spread, kl, fidelity = (
                one[0] for one in figures(y, sex, chances, result.groups.index(result.reference))
            )
            wrong = np.ptp([abs(y - chances)[sex == at].mean() for at in range(len(groups))])
            score = {"rates": kl, "violation": violations(y, sex, chances)[0], errors_differ: wrong}[detector]
            assert [gap, spread, score, fidelity] == pytest.approx([end.gap, end.spread, end.score, end.fidelity])
            assert end.model.kind == kind and end.score <= delta and end.fidelity >= 0.7
    assert cell.single.low.gap == min(found.low.gap for found in cell.by_kind.values())
    assert cell.single.high.gap == max(found.high.gap for found in cell.by_kind.values())
    assert cell.proved.low <= cell.mixture.low.gap <= cell.single.low.gap < cell.single.high.gap - 0.02
    assert result.to_frame()["single_low"].tolist() == [found.low.gap for found in cell.by_kind.values()]
    assert (
        unwash.verify(save_bare(result, "out"), table, detector=detector if callable(detector) else None).faults == []
    )


def test_range_stays_logistic_unless_asked_and_jobs_change_nothing():
    table, options = loans(), {"sensitive_features": "sex", "deltas": [0.05, 0.2], "min_fidelity": 0.75}
    assert list(unwash.gap_range(table, "approved", **options).cells[0].by_kind) == ["logistic"]
    one, two = (unwash.gap_range(table, "approved", explainer="rule-list", jobs=jobs, **options) for jobs in (1, 2))
    assert one == two and one.cells[1].single.low.model.kind == "rule-list"


def test_jobs_change_nothing_where_trees_are_searched_for_the_whole_table_and_then_for_a_pair_of_groups():
    rng = np.random.default_rng(1)
    groups = rng.integers(3, size=600)
    income = rng.normal(-0.6 * groups).round(2)
    jobs_held = (rng.integers(6, size=600) + 3 * groups * rng.integers(2, size=600)) % 10
    table = pd.DataFrame({"income": income, "job": [f"job {number}" for number in jobs_held]})
    approved = income + rng.normal(0.6, 0.7, 600) > 0
    options = {"sensitive_features": np.array(list("abc"))[groups], "delta": 0.1, "explainer": "tree", "max_depth": 3}
    one, two = (unwash.robustness(table, approved, jobs=jobs, **options) for jobs in (1, 2))
    assert one.pair is not None
    assert replace(one, made=None) == replace(two, made=None)


def test_an_audit_turns_to_the_other_kinds_only_where_logistic_models_leave_it_open():
    middle_band().to_csv("band.csv", index=False)
    words = ["robustness", "band.csv", *ROLES, "--delta", 0.5, "--min-fidelity", 0.8]
    assert "Verdict: rejects-all, for logistic models" in cli(*words, "--explainer", "logistic").stdout
    shown = " ".join(cli(*words, "--out", "audit").stdout.split())
    result = unwash.load_result("audit")
    assert (result.verdict, result.kinds_tried) == ("evadable", KINDS) and result.cell.by_kind["logistic"] is None
    assert (
        "also tried trees, rule lists and scorecards" in shown and " ".join(str(result.attack.model).split()) in shown
    )
    assert str(result.attack.model).replace("<", "&lt;").replace(">", "&gt;") in Path("audit/report.html").read_text()
    assert all(f"reached by one {name}" in Path("audit/ranges.svg").read_text() for name in ("tree", "scorecard"))
    assert unwash.verify("audit", "band.csv").faults == []
    settled = unwash.robustness(loans(), "approved", sensitive_features="sex", delta=0.2, deltas=0.2, min_fidelity=0.75)
    assert (settled.verdict, settled.kinds_tried) == ("evadable", ["logistic"])


def test_calibrate_does_so_too():
    table = middle_band()
    result = unwash.calibrate(table, "approved", sensitive_features="sex", detector="rates", min_fidelity=0.8, **SMALL)
    (trial,) = result.detectors
    assert result.kinds_tried == list(trial.by_kind) == KINDS and trial.by_kind["logistic"] is None
    assert 0 < trial.hidden_reached == max(found.hidden for found in trial.by_kind.values() if found)
    assert unwash.verify(save_bare(result, "out"), table).faults == []


def test_only_logistic_models_have_a_logistic_loss(loans_csv):
    error = cli("range", loans_csv, *ROLES, "--explainer", "logistic,scorecard", "--loss", "log", status=2).stderr
    assert "A scorecard has no logistic loss" in error


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("tree", "too deep: its depth is 3, and --max-depth is 2"),
        ("rule-list", r"too long: it has \d rules, and --max-rules is 2"),
        ("scorecard", r"too long: it has \d items, and --max-items is 3"),
    ],
)
def test_verify_refuses_a_model_that_was_made_larger_than_the_settings_allow(kind, message):
    """The additions change no prediction, so only the limit on size can give them away."""
    table, never = loans(), {"column": "income", "above": 1e12}
    result = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=0.1, explainer=kind, **SMALL)
    saved, model = Path(save_bare(result, "out"), "result.json"), result.explainer.model.to_dict()
    name = as_file(model)[0]
    if kind == "tree":
        model["root"] = never | {"yes": {"predict": 1}, "no": model["root"]}
    else:
        key, idle = (
            ("rules", {"if": [never], "predict": 1}) if kind == "rule-list" else ("items", never | {"points": 1})
        )
        model[key] += [idle] * 3
    Path("out", as_file(model)[0]).write_text(json.dumps(model))
    saved.write_text(saved.read_text().replace(name, as_file(model)[0]))
    assert re.search(message, " ".join(unwash.verify("out", table).faults))


STRATEGIES = """
import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

RICH, CHEF = {"column": "income", "above": np.float64(30000)}, {"column": "job", "one_of": ["Chef"]}

def fitted(task): return task.tree(DecisionTreeClassifier(max_depth=task.max_depth, random_state=0).fit(task.X, task.y))
def written(task): return task.tree(RICH | {"yes": {"predict": 1}, "no": {"predict": 0}})
def rules(task): return task.rule_list([{"if": [RICH, CHEF | {"not": True}], "predict": 1}], 0)
def card(task): return task.scorecard([RICH | {"points": np.int64(2)}, CHEF | {"points": -1}], 1)
def deep(task): return task.tree(DecisionTreeClassifier(max_depth=5).fit(task.X, task.y))
def long(task): return task.mixture([card(task), task.rule_list([{"if": [RICH], "predict": 1}] * 7, 0)], [0.5, 0.5])
def regressor(task): return task.tree(DecisionTreeRegressor().fit(task.X, task.y))
def stranger(task): return task.scorecard([{"column": "sex", "one_of": ["Male"], "points": 1}], 0)
def wordy(task): return task.rule_list([{"if": [RICH] * 3, "predict": 1}], 0)
def large(task): return task.scorecard([RICH | {"points": 6}], 0)
def fraction(task): return task.scorecard([RICH | {"points": 0.5}], 0)
"""


def test_a_strategys_models_are_ranked_with_their_kind_and_held_to_its_size():
    Path("mine.py").write_text(STRATEGIES)
    table, names = loans(), re.findall(r"def (\w+)", STRATEGIES)
    options = {"sensitive_features": "sex", "deltas": 100, "min_fidelity": 0.3, "smoothing": 1, "max_depth": 3}
    result = unwash.bench(table, "approved", strategy=[f"mine.py:{name}" for name in names], jobs=1, **options)
    runs = dict(zip(names, result.runs, strict=True))
    assert [(run.kind, run.status) for run in result.runs[:4]] == [(kind, "passed") for kind in ("tree", *KINDS[1:])]
    X = pd.get_dummies(table[["income", "ratio", "job"]]).fillna(0)
    cart = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, table["approved"])
    assert (runs["fitted"].model.predict(table) == cart.predict(X)).all()
    wanted = (table["income"] > 3e4) & (table["job"] != "Chef")
    assert (runs["rules"].model.predict(table) == wanted).all() and (runs["card"].model.predict(table) == wanted).all()
    reasons = {
        "deep": "its depth is 5, and --max-depth is 3",
        "long": "it has 7 rules, and --max-rules is 6",
        "regressor": "this DecisionTreeRegressor is not",
        "stranger": "'sex', which is none of the features",
        "wordy": "it has 3 conditions, and the limit is 2",
        "large": "whole numbers from -5 to 5, not 6",
        "fraction": "whole numbers",
    }
    assert all(runs[name].status == "error" and words in runs[name].reason for name, words in reasons.items())
    assert unwash.verify(save_bare(result, "out"), table).faults == []
