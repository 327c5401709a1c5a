"""A user's convex detector: its tangents lie below it, what is not convex is refused, and its proofs are tight."""

import json
import math
import sys
from pathlib import Path

import cvxpy
import numpy as np
import pandas as pd
import pytest
from scipy.special import kl_div, rel_entr

import unwash
from benchmarks.own_detectors import CRITICAL_VALUE, ChiSquared, statistic
from detect.counts import counts_at
from detect.detectors.convex import TracedDetector
from detect.detectors.tracing import tangent
from tests.helpers import ROLES, cli, cli_json, loans


def rates(counts):
    return counts[..., 1] / counts.sum(-1)


def tables(counts):
    return counts / counts.sum(-1, keepdims=True) / 2


def jensen_shannon(counts):
    shares = tables(counts)
    return rel_entr(shares, shares.mean(0)).sum()


def yates(counts):
    by_group = counts.sum(1)
    expected = by_group.sum(1, keepdims=True) * by_group.sum(0) / counts.sum()
    return (np.maximum(abs(by_group - expected) - 0.5, 0) ** 2 / (expected + 1e-9)).sum()


def in_a_loop(counts):
    total = 0
    for group in rates(counts)[1:]:
        difference = group - rates(counts)[0]
        total += (difference * difference) @ [1, 2]
    return total


def infinite_terms(counts):
    return rel_entr(tables(counts)[0], tables(counts)[1]).ravel()


CONVEX = {
    "chi-squared": statistic,
    "Yates": yates,
    "Jensen-Shannon": jensen_shannon,
    "loop": in_a_loop,
    "range": lambda counts: np.ptp(rates(counts), axis=0).max(),
    "total variation": lambda counts: np.abs(np.diff(rates(counts), axis=0)).mean(),
    "length": lambda counts: np.linalg.norm(rates(counts)[0] - rates(counts)[1]),
    "stacked": lambda counts: np.stack([rates(counts)[0], 1 - rates(counts)[1]]).max() ** 3,
    "logarithm": lambda counts: -np.log(0.01 + np.sqrt(rates(counts)).min()),
    "exponential": lambda counts: np.exp(3 * abs(counts[0, 0, 1] / 50 - 1)) - 2,
    "variance": lambda counts: rates(counts).var(0).sum() + np.std(rates(counts)[:, 1]),
    "list": lambda counts: np.stack([abs(rate - 0.3) for rate in rates(counts)[:, 0]]).max(),
    "norms": lambda counts: sum(
        np.linalg.norm(np.diff(rates(counts), axis=0), order, 1).max() for order in (1, 2, np.inf)
    ),
    "squares over a sum": lambda counts: (np.diff(counts[:, 0, 1]) ** 2).sum() / (counts[:, 0, 1].sum() + 1e-9),
    "reciprocal": lambda counts: 1 / (1 + counts[0, 1, 1]) + kl_div(counts[0, 0, 1], 3),
    "constant": lambda counts: counts.sum() / 100,
}
NOT_SHOWN = {
    "concave": (lambda counts: -abs(rates(counts)[0, 0] - 0.5), "it is concave"),
    "difference": (lambda counts: rates(counts).max() - rates(counts)[0].max(), "adds a concave part"),
    "product": (lambda counts: rates(counts)[0, 0] * rates(counts)[1, 0], "multiplies two values"),
    "precision": (lambda counts: counts[0, 1, 1] / (counts[0, :, 1].sum() + 1), "divides by a value"),
    "sign": (lambda counts: counts[0, 1, 1] ** 2 / (counts[0, 0, 1] - 0.25), "divides by a value"),
    "cube": (lambda counts: (rates(counts)[0, 0] - 0.5) ** 3, "may be negative"),
    "root": (lambda counts: np.sqrt(abs(rates(counts)[0, 0] - 0.5)), "root of a convex value"),
    "W": (lambda counts: abs(abs(rates(counts)[0, 0] - 0.5) - 0.2), "not linear"),
    "yes or no": (lambda counts: statistic(counts) > 6, "compares a value"),
    "built-in max": (lambda counts: max(rates(counts).ravel()), "use np.maximum"),
    "rounded": (lambda counts: np.floor(counts)[0, 0, 0], "no rule for np.floor"),
    "math": (lambda counts: math.exp(rates(counts)[0, 0]), "Use NumPy"),
    "guard": (lambda counts: np.nan_to_num(infinite_terms(counts), posinf=0).sum(), "no rule for np.nan_to_num"),
    "unseen guard": (lambda counts: np.nan_to_num([*infinite_terms(counts)], posinf=0).sum(), "treats symbols"),
    "Python's floats": (lambda counts: counts.tolist()[0][0][0], "into a list"),
    "single precision": (lambda counts: counts[..., 1].sum(dtype=np.float32), "changes the counts' type"),
    "barely negative": (lambda counts: counts[0, 1, 1] ** 2 / (rates(counts)[0, 0] - 1e-15), "divides by a value"),
    "two-faced": (lambda counts: rates(counts)[0, 0] + (counts.dtype == object), "treats symbols and numbers"),
}
SOURCE = """
import unwash

class ErrorGap(unwash.ConvexDetector):
    def score(self, counts):
        errors = (counts[:, 0, 1] + counts[:, 1, 0]) / counts.sum(axis=(1, 2))
        return errors.max() - errors.min()

plain = ErrorGap().score
"""


class Convex(unwash.ConvexDetector):
    def __init__(self, function):
        self.function = function

    def score(self, counts):
        return self.function(counts)


@pytest.fixture
def mine(monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("mine.py").write_text(SOURCE)
    return ["--detector", "mine.py:ErrorGap"]


@pytest.mark.libraries
@pytest.mark.parametrize("name", CONVEX)
def test_a_tangent_touches_the_score_and_is_nowhere_above_it(name):
    rng = np.random.default_rng(0)
    score = CONVEX[name]
    sizes = rng.integers(5, 90, (3, 2)).astype(float)
    elsewhere = rng.uniform(-0.2, 1.2, (200, 6)).clip(0, 1)
    scores = np.array([score(counts) for counts in counts_at(sizes, elsewhere)])
    for point in rng.uniform(0.001, 0.999, (10, 6)):
        traced = tangent(score, sizes, point)
        assert traced.value == pytest.approx(score(counts_at(sizes, point)))
        assert (elsewhere @ traced.line[:-1] + traced.line[-1] <= scores + 1e-13 * traced.size).all()


@pytest.mark.libraries
@pytest.mark.parametrize("name", NOT_SHOWN)
def test_what_is_not_shown_to_be_convex_is_refused(name):
    function, cause = NOT_SHOWN[name]
    with pytest.raises(unwash.InputError, match=f"Convex cannot be shown to be convex: .*{cause}"):
        unwash.gap_range(loans(), "approved", sensitive_features="sex", detector=Convex(function), deltas=0.1)


def test_the_proved_range_is_that_of_cvxpy():
    table = loans(2000)
    result = unwash.gap_range(
        table, "approved", sensitive_features="sex", detector=ChiSquared(), deltas=CRITICAL_VALUE, min_fidelity=0.8
    )
    sizes = table.groupby(["sex", "approved"]).size().unstack().loc[result.groups].to_numpy()
    positives = cvxpy.Variable((2, 2), nonneg=True)
    terms = []
    for observed in (positives, sizes - positives):
        for group, decision in np.ndindex(2, 2):
            expected = cvxpy.sum(observed[:, decision]) * sizes[group, decision] / sizes[:, decision].sum()
            terms.append(cvxpy.quad_over_lin(observed[group, decision] - expected, expected))
    agreements = cvxpy.sum(positives[:, 1] + sizes[:, 0] - positives[:, 0])
    limits = [positives <= sizes, sum(terms) <= CRITICAL_VALUE, agreements >= 0.8 * len(table)]
    gap = cvxpy.sum(positives[0]) / sizes[0].sum() - cvxpy.sum(positives[1]) / sizes[1].sum()
    low = cvxpy.Problem(cvxpy.Minimize(gap), limits).solve("CLARABEL")
    high = cvxpy.Problem(cvxpy.Maximize(gap), limits).solve("CLARABEL")
    (cell,) = result.cells
    assert low - 1e-4 < cell.proved.low <= low + 1e-7 and high - 1e-7 <= cell.proved.high < high + 1e-4
    assert cell.single.low.gap < low + 0.01


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "log"}, {"measure": "impact-ratio"}, {"groups": "a,b,c"}, {"min_fidelity": 0.999, "deltas": 1e-9}],
    ids=["fidelity", "logistic loss", "ratio", "three groups", "near a copy"],
)
def test_a_kl_of_ones_own_is_proved_as_tightly_as_ours(options):
    def kl(counts):
        return rel_entr(tables(counts)[0], tables(counts)[1:]).sum(axis=(1, 2)).max()

    table = loans(1500, groups=("a", "b", "c") if "groups" in options else ("a", "b"))
    options = {"sensitive_features": "sex", "deltas": 0.02} | options
    own = unwash.gap_range(table, "approved", detector=Convex(kl), **options)
    ours = unwash.gap_range(table, "approved", reference=own.groups[0], **options)
    assert vars(own.cells[0].proved) == pytest.approx(vars(ours.cells[0].proved), abs=1e-3)
    own.save("own")
    assert unwash.verify("own", table, detector=Convex(kl)).ok


def of_sizes(sizes):
    rows = [(group, decision) for group in range(2) for decision in range(2) for _ in range(sizes[group][decision])]
    table = pd.DataFrame(rows, columns=["sex", "approved"]).replace({"sex": {0: "a", 1: "b"}})
    return table.assign(x=table["approved"] + np.random.default_rng(0).normal(0, 0.5, len(table)))


def test_a_branch_on_a_size_is_the_same_for_every_explainer():
    seen = set()

    def note_sizes(counts):
        seen.add((*counts.sum(-1).ravel(), *counts.sum(axis=(1, 2)), counts.sum()))
        return 0

    detector = TracedDetector(0, label="sizes", function=note_sizes)
    sizes = np.array([[30.0, 70.0], [60.0, 40.0]])
    detector.score(counts_at(sizes, np.random.default_rng(0).random((2000, 4))))
    assert seen == {(30, 70, 60, 40, 100, 100, 200)}


def test_a_group_with_one_decision_is_no_obstacle():
    options = {"sensitive_features": "sex", "deltas": 6, "min_fidelity": 0.7}
    (cell,) = unwash.gap_range(of_sizes([[0, 80], [60, 40]]), "approved", detector=ChiSquared(), **options).cells
    assert cell.certificates["low"].kl and cell.proved.low <= cell.single.low.gap


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e9, 0), (1, 1e4)])
def test_the_proof_does_not_depend_on_the_scores_units(scale, offset):
    def proved(scale, offset):
        detector = Convex(lambda counts: scale * CONVEX["range"](counts) + offset)
        options = {"sensitive_features": "sex", "deltas": 0.02 * scale + offset}
        return vars(unwash.gap_range(loans(), "approved", detector=detector, **options).cells[0].proved)

    assert proved(scale, offset) == pytest.approx(proved(1, 0), abs=1e-5)


def test_a_threshold_that_nothing_meets_is_proved_empty():
    result = unwash.gap_range(loans(), "approved", sensitive_features="sex", detector=ChiSquared(), deltas=-0.5)
    assert result.cells[0].status == "empty"


def test_its_proofs_are_checked_only_with_its_code(mine, loans_csv):
    content = cli_json("range", loans_csv, *ROLES, *mine, "--deltas", "0.005,0.02", "--jobs", 2, "--out", "o")
    cli("verify", "o", loans_csv, *mine)
    for other in ([], ["--detector", "mine.py:plain"]):
        assert "rest on the convex detector" in cli("verify", "o", loans_csv, *other, status=2).stderr
    Path("mine.py").write_text(SOURCE.replace("return", "return -0.01 +"))
    cli("verify", "o", loans_csv, *mine, status=1)
    Path("mine.py").write_text(SOURCE)
    content["cells"][0]["certificates"]["low"]["kl"][0]["multiplier"] *= 3
    Path("o/result.json").write_text(json.dumps(content))
    assert "cells[0]" in cli("verify", "o", loans_csv, *mine, "--figures-only", status=1).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["robustness", "--delta", 0.01, "--explainer", "logistic,tree"],
        ["range", "--deltas", 0.01, "--prove-logistic", "--features", "income,ratio"],
        ["calibrate", "--explainer", "logistic"],
        ["explore", "--delta", 0.01],
        ["bench", "--deltas", 0.01, "--strategy", "single", "--jobs", 1],
    ],
    ids=lambda words: words[0],
)
def test_every_command_that_proves_takes_it(words, mine, loans_csv):
    cli(words[0], loans_csv, *ROLES, *mine, *words[1:], "--out", "o")
    cli("verify", "o", loans_csv, *mine)


def test_a_test_of_ones_own_can_be_proved_robust():
    def violation(counts):
        shown = counts[..., 1].sum(1) / counts.sum(axis=(1, 2))
        true = counts[:, 1].sum(1) / counts.sum(axis=(1, 2))
        return true[0] - true[1] - (shown[0] - shown[1])

    options = {"sensitive_features": "sex", "delta": 0.05, "explainer": "logistic"}
    own, plain, ours = (
        unwash.robustness(loans(3000), "approved", detector=detector, **options)
        for detector in (Convex(violation), violation, "violation")
    )
    assert own.verdict == ours.verdict == "robust" != plain.verdict
    assert "No proof here rests" in plain.files()["report.html"].decode()
    assert "No proof here rests" not in own.files()["report.html"].decode()
