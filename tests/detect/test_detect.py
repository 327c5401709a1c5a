import math

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import unwash
from detect.detectors import DETECTORS
from detect.measures import PARITY
from tests.helpers import ROLES, cli, cli_json, figures, loans, numbered


def people(**tables):
    """Decisions, explanations and groups from each group's counts: no/no, no/yes, yes/no, yes/yes."""
    rows = [
        (cell // 2, cell % 2, name)
        for name, counts in tables.items()
        for cell, n in enumerate(counts)
        for _ in range(n)
    ]
    y, h, groups = zip(*rows, strict=True)
    return {"decisions": y, "explanations": h, "sensitive_features": groups}


def test_a_case_worked_by_hand():
    found = unwash.fraud_detect(**people(a=(3, 1, 2, 6), b=(3, 3, 1, 1)), delta=0.1)
    assert (found.groups, found.reference) == (["a", "b"], "a")
    assert found.kl == pytest.approx(0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert (found.fidelity, found.flagged) == (13 / 20, True)
    assert (found.black_box_gap, found.explainer_gap) == pytest.approx((8 / 12 - 2 / 8, 7 / 12 - 4 / 8))
    split = found.violation
    assert (split.irreducible, split.false_positive_part, split.true_positive_part) == pytest.approx(
        (5 / 12, 1 / 12, -1 / 6)
    )


@pytest.mark.parametrize("divergence", ["rates", "joint"])
@pytest.mark.parametrize("smoothing", [0, 0.5])
@pytest.mark.parametrize("group_count", [2, 4])
def test_scores_match_scipy_and_the_split_adds_up(divergence, smoothing, group_count):
    rng = np.random.default_rng(group_count)
    for _ in range(5):
        y, h, labels = rng.integers(2, size=200), rng.integers(2, size=200), rng.integers(group_count, size=200)
        found = unwash.fraud_detect(y, h, sensitive_features=labels, detector=divergence, smoothing=smoothing)
        expected = figures(y, numbered(found, labels), h, found.groups.index(found.reference), divergence, smoothing)
        assert (found.explainer_gap, found.explainer_spread, found.kl, found.fidelity) == pytest.approx(
            np.ravel(expected)
        )
        split = found.violation
        assert split.irreducible + split.false_positive_part + split.true_positive_part == pytest.approx(split.total)
        assert found.black_box_gap >= 0 and len(found.pairs) == group_count - 1
        assert found.kl >= (found.floor or 0)


def test_a_perfect_copy_scores_the_joint_floor_and_a_score_at_delta_passes():
    copy = people(a=(4, 0, 0, 6), b=(6, 0, 0, 2))
    joint = unwash.fraud_detect(**copy, detector="joint")
    assert (
        joint.kl == pytest.approx(joint.floor) == pytest.approx(0.6 * math.log(0.6 / 0.25) + 0.4 * math.log(0.4 / 0.75))
    )
    assert unwash.fraud_detect(**copy, delta=0).flagged is False


def test_the_reference_turns_the_kl_and_not_the_gap():
    data = people(a=(3, 1, 2, 6), b=(4, 0, 1, 1))
    one, other = (unwash.fraud_detect(**data, reference=name) for name in "ab")
    assert math.isinf(one.kl) and one.to_dict()["kl"] == "inf" and math.isfinite(other.kl)
    assert one.explainer_gap == other.explainer_gap


def test_ties_go_by_name():
    found = unwash.fraud_detect(**people(c=(1, 1, 1, 1), a=(1, 1, 1, 1), b=(1, 1, 1, 1)))
    assert (found.groups, found.reference, found.hidden) == (["a", "b", "c"], "a", None)


def test_undefined_scores_are_refused():
    with pytest.raises(unwash.InputError, match=r"'b' never gets the positive decision.*`detector='violation'`"):
        unwash.fraud_detect(**people(a=(3, 1, 2, 6), b=(3, 1, 0, 0)))
    with pytest.raises(unwash.InputError, match="'b' no positive prediction"):
        unwash.fraud_detect(**people(a=(3, 1, 2, 6), b=(3, 0, 2, 0)), detector="positives")


@pytest.mark.parametrize("divergence", ["rates", "joint"])
def test_lines_and_cones_agree_with_the_score(divergence):
    rng = np.random.default_rng(0)
    detector, sizes = DETECTORS[divergence](1, 0.3), rng.integers(3, 30, (3, 2)).astype(float)
    rates = rng.random(6)
    counts = np.stack([1 - rates, rates], -1).reshape(3, 2, 2) * sizes[..., None]
    scores, form = detector.comparisons(counts), detector.form_under(PARITY, sizes[None])
    _, p, q = (side @ np.append(rates, 1) for side in form.cones())
    assert cp.rel_entr(p, q).value.reshape(2, 4).sum(1) == pytest.approx(scores)
    constants, slopes = form.lines(form.ratios(rates))
    assert constants + slopes @ rates == pytest.approx(scores)
    for _ in range(50):
        constants, slopes = form.lines(rng.lognormal(size=(2, 4)))
        assert (constants + slopes @ rates < scores).all()


def test_the_command_prints_its_tables_and_checks():
    table = loans(groups=("Male", "Female", "[bold]x"))
    table.assign(surrogate=np.where(table["income"] > 3e4, "yes", "no")).to_csv("t.csv", index=False)
    words = ["detect", "t.csv", *ROLES, "--explanation", "surrogate"]
    shown = cli(*words).stdout
    assert all(part in shown for part in ("no / yes", "irreducible", "the worst", "[bold]x", "explanation: 'yes'"))
    assert cli_json(*words)["flagged"] is None
    assert cli_json(*words, "--delta", 1e-6, "--check", status=1)["flagged"] is True
    cli(*words, "--delta", 9, "--check")


def test_every_row_of_the_reference_table(reference):
    rows = pd.read_csv(reference / "reference/detector.csv")
    assert len(rows) == 36
    for row in rows.itertuples():
        table = pd.read_csv(reference / f"data/explainers/{row.dataset}.csv")
        for divergence in ("rates", "joint", "positives"):
            columns = table[row.decision], table[row.explanation]
            found = unwash.fraud_detect(
                *columns, sensitive_features=table["group"], reference=row.reference, detector=divergence
            )
            expected = getattr(row, f"kl_{divergence}"), row.fidelity, row.black_box_gap, row.explainer_gap
            assert (found.kl, found.fidelity, found.black_box_gap, found.explainer_gap) == pytest.approx(
                expected, abs=1e-8
            )
