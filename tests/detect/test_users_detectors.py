"""A user's own function, wherever a detector can be named."""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import unwash
from adversary.durable.training import TrainingTables
from benchmarks.common import read_audit_table
from benchmarks.own_detectors import CRITICAL_VALUE, statistic
from rashomon import Budget, Constraints, Goal, Search, SearchOptions, best_models
from tests.helpers import ROLES, cli, cli_json, figures, loans, numbered

SOURCE = """
from neighbour import error_rates
open("calls", "a").close()

def score(counts):
    return error_rates(counts).max() - error_rates(counts).min()
"""
NEIGHBOUR = "def error_rates(c): return (c[:, 0, 1] + c[:, 1, 0]) / c.sum(axis=(1, 2))"


def largest_difference(counts):
    return np.ptp((counts[:, 0, 1] + counts[:, 1, 0]) / counts.sum(axis=(1, 2)))


def by_hand(table, model):
    return np.ptp((table["approved"] - model.chance_of_positive(table)).abs().groupby(table["sex"]).mean())


@pytest.fixture
def mine(monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("code").mkdir()
    Path("code/mine.py").write_text(SOURCE)
    Path("code/neighbour.py").write_text(NEIGHBOUR)
    return ["--detector", "code/mine.py:score"]


@pytest.mark.parametrize("groups", [("a", "b"), ("a", "b", "c")])
def test_it_is_evaded_and_only_the_proofs_without_it_apply(groups):
    table = loans(1500, groups=groups)
    result, free = (
        unwash.gap_range(table, "approved", sensitive_features="sex", **options)
        for options in ({"detector": largest_difference, "deltas": [0.01, 0.1]}, {"deltas": 1000, "smoothing": 1})
    )
    assert result.detector.endswith(":largest_difference") and result.divergence == "rates"
    for cell in result.cells:
        assert vars(cell.proved) == pytest.approx(vars(free.cells[0].proved), abs=1e-4)
        for attack in (cell.single.low, cell.single.high, cell.mixture.low):
            assert by_hand(table, attack.model) == pytest.approx(attack.score) and attack.score <= cell.delta
    attack, groups = result.cells[0].single.low, numbered(result, table["sex"])
    kl = figures(
        table["approved"].to_numpy(), groups, attack.model.predict(table), result.groups.index(result.reference)
    )[2]
    assert attack.kl == pytest.approx(kl[0]) and attack.gap < result.honest.gap - 0.05


def test_the_search_does_as_well_against_a_kl_that_it_cannot_see_into():
    def kl(counts):
        p, q = counts / counts.sum(-1, keepdims=True) / 2
        return np.inf if (q == 0).any() else np.sum(p * np.log(np.maximum(p, 1e-300) / q))

    options = {"sensitive_features": "sex", "deltas": 0.02, "reference": "Male"}
    blind, known = (
        unwash.gap_range(loans(3000), "approved", detector=one, **options).cells[0] for one in (kl, "rates")
    )
    assert blind.single.low.score == pytest.approx(blind.single.low.kl)
    assert known.proved.low <= blind.single.low.gap < known.single.low.gap + 0.01


def z_statistic(counts):
    """The largest two-proportion z between the rates of error of any two groups."""
    sizes = counts.sum(axis=(1, 2))
    errors = (counts[:, 0, 1] + counts[:, 1, 0]) / sizes
    pooled = errors @ sizes / sizes.sum()
    variances = (pooled * (1 - pooled) + 1e-12) * np.add.outer(1 / sizes, 1 / sizes)
    return (np.subtract.outer(errors, errors) / np.sqrt(variances)).max()


STEPWISE_FORMS = {
    "yes or no": lambda smooth, limit: (lambda counts: smooth(counts) > limit, 0),
    "rounded score": lambda smooth, limit: (lambda counts: np.ceil(2 * smooth(counts) / limit), 2),
    "whole rows": lambda smooth, limit: (lambda counts: smooth(np.round(counts)) > limit, 0.5),
}


@pytest.mark.parametrize("form", STEPWISE_FORMS)
@pytest.mark.parametrize(
    ("smooth", "limit", "groups"), [(statistic, CRITICAL_VALUE, "ab"), (z_statistic, 1.96, "abc")], ids=["chi", "z"]
)
def test_a_stepwise_one_is_attacked_as_hard_as_its_smooth_twin(form, smooth, limit, groups):
    table = loans(3000, groups=tuple(groups))

    def hidden(detector, delta):
        result = unwash.gap_range(table, "approved", sensitive_features="sex", detector=detector, deltas=delta)
        return result.cells[0].single.fairest.hidden

    twin = hidden(smooth, limit)
    assert twin > 0.2 and hidden(*STEPWISE_FORMS[form](smooth, limit)) == pytest.approx(twin, abs=0.03)


def test_a_cautious_search_keeps_clear_of_a_flat_one():
    table = unwash.datasets.synthetic_lending()
    suing = read_audit_table(table, "approved", "group", detector=lambda counts: statistic(counts) > 16).suing
    goal = Goal("fairest", Constraints(0, Budget(0.88)))

    def distance(caution):
        """How many standard errors the attack is from equal rates. The test flags it at four."""
        search = Search(suing.under(replace(suing.detector, caution=caution)), SearchOptions())
        (attack,) = best_models(search, [goal])
        return statistic(attack.counts[0]) ** 0.5

    assert distance(0) == pytest.approx(4, abs=0.3) and distance(2) == pytest.approx(2, abs=0.7)


def test_the_durable_attack_trains_against_the_statistic_of_the_real_table():
    suing = read_audit_table(loans(), "approved", "sex", detector=lambda counts: counts.sum()).suing
    training = TrainingTables(suing, SearchOptions(), np.random.default_rng(0)).search
    assert len(training.suing.y) > 10 * len(suing.y)
    assert training.findings.honest.figures.score == pytest.approx(len(suing.y))


def test_a_flat_one_that_flags_every_known_explainer_is_still_evaded():
    def is_suspect(counts):
        agreement = (counts[:, 0, 0] + counts[:, 1, 1]).sum() / counts.sum()
        return not 0.7 < agreement < 0.75

    result = unwash.gap_range(
        loans(), "approved", sensitive_features="sex", detector=is_suspect, deltas=0, min_fidelity=0.7
    )
    assert result.honest.score == 1 and 0.7 < result.cells[0].single.fairest.fidelity < 0.75


def test_verify_runs_it_only_if_it_is_named(mine, loans_csv):
    words = ["robustness", loans_csv, *ROLES, *mine, "--delta", 0.05, "--holdout", loans_csv]
    content = cli_json(*words, "--jobs", 2, "--out", "o")
    Path("calls").unlink()
    assert "only if you name it" in cli("verify", "o", loans_csv, "--holdout", loans_csv).stdout
    assert unwash.load_result("o").detector == mine[1] and not Path("calls").exists()
    assert "only if you name it" not in cli("verify", "o", loans_csv, *mine).stdout and Path("calls").exists()
    assert unwash.verify("o", loans_csv, detector=largest_difference).ok
    assert not unwash.verify("o", loans_csv, detector=lambda counts: 2 * largest_difference(counts)).ok
    content["honest"]["fidelity"] += 0.01
    Path("o/result.json").write_text(json.dumps(content))
    assert "honest.fidelity" in cli("verify", "o", loans_csv, status=1).stdout


def test_every_other_command_takes_it(mine, loans_csv):
    table = loans()
    assert cli_json("detect", loans_csv, *ROLES, *mine, "--explanation", "approved")["score"] == 0
    cli("fairwash", loans_csv, *ROLES, *mine, "--max-gap", 0.1, "--out", "fairwash")
    cli("calibrate", loans_csv, *ROLES, "--detector", f"{mine[1]},violation", "--out", "calibrate")
    cli("bench", loans_csv, *ROLES, *mine, "--deltas", 0.05, "--strategy", "single", "--jobs", 1, "--out", "bench")
    fairwash, calibration, bench = map(unwash.load_result, ("fairwash", "calibrate", "bench"))
    for found in (fairwash.explainer, calibration.detectors[0].attack, bench.runs[0]):
        assert by_hand(table, found.model) == pytest.approx(found.score)
    assert bench.runs[0].status == "passed"
    for folder in ("fairwash", "calibrate", "bench"):
        assert unwash.verify(folder, loans_csv).ok and unwash.verify(folder, loans_csv, detector=mine[1]).ok


def test_the_lack_of_a_proof_is_not_worded_as_a_proof():
    result = unwash.calibrate(loans(), "approved", sensitive_features="sex", detector=largest_difference, hide=0.1)
    assert "try `detector='violation'`" in repr(result) and "<td>unknown</td>" in result._repr_html_()


def test_a_benchmark_runs_again_when_the_detector_has_changed(mine, loans_csv):
    words = ["bench", loans_csv, *ROLES, *mine, "--deltas", 0.05, "--strategy", "honest", "--jobs", 1]
    first = cli_json(*words)
    assert "Resumed" in str(cli_json(*words)["notices"])
    Path("code/mine.py").write_text(SOURCE.replace("return", "return 1 +"))
    assert cli_json(*words)["runs"][0]["score"] == pytest.approx(first["runs"][0]["score"] + 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda counts: 1 / 0, "raised ZeroDivisionError"),
        (lambda counts: counts[0, 0, 0] * np.nan, "returned NaN"),
        (lambda counts: random.random(), "and then"),
        (lambda counts: counts.sum(0), "must return one number"),
        (lambda counts: None, "must return one number"),
        (lambda counts: 10**400, "OverflowError"),
    ],
    ids=["raises", "NaN", "random", "array", "None", "huge"],
)
def test_a_faulty_one_is_named(function, message):
    with pytest.raises(unwash.InputError, match=f"<lambda>.*{message}"):
        unwash.gap_range(loans(), "approved", sensitive_features="sex", detector=function)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("violaton", "is none of rates"),
        ("code/mine.py", "name the function too"),
        ("code/mine.py:scor", "has no function 'scor'"),
        ("gone.py:score", "gone.py:score cannot be loaded"),
        ("gone:score", "no module or file 'gone'"),
    ],
)
def test_one_that_cannot_be_found_is_named(mine, loans_csv, name, message):
    assert message in cli("range", loans_csv, *ROLES, "--detector", name, status=2).stderr
