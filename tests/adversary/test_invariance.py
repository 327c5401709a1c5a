"""What must not matter to a verdict: the groups' names, the rows' order and a column's unit."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import unwash
from detect.measures import MEASURES
from tests.helpers import survey

NAMES = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"]


def verdicts(table, measure):
    """For each test at its calibrated threshold: its figures. Before them comes the one that is recommended."""
    outcome = "repaid" if MEASURES[measure].outcomes > 1 else None
    result = unwash.calibrate(
        table,
        "approved",
        sensitive_features="sex",
        explanation="approved_again",
        features="income,ratio,job",
        measure=measure,
        outcome=outcome,
        smoothing=0.5,
        max_depth=2,
    )
    columns = ["delta", "hidden_proved", "explanation_score", "usable"]
    figures = pd.DataFrame(
        [[getattr(trial, column) for column in columns] for trial in result.detectors], columns=columns
    )
    return result.recommended, figures.astype(float)


@pytest.fixture(autouse=True)
def _no_attacks(monkeypatch):
    """A calibration's verdict rests on its proofs alone, and the attacks take most of its time."""
    monkeypatch.setattr("adversary.audit.comparison_search._with_attack", lambda trial, *_: trial)


@pytest.mark.parametrize(("group_count", "measure"), [*product(range(2, 7), MEASURES)])
def test_a_perfect_copy_passes_and_names_order_and_units_change_nothing(group_count, measure):
    seed = 10 * group_count + [*MEASURES].index(measure)
    rng = np.random.default_rng(seed)
    table = survey(400 * group_count, seed, groups=NAMES[:group_count])
    table["approved_again"] = table["approved"]
    recommended, figures = verdicts(table, measure)
    assert (figures["explanation_score"] <= figures["delta"]).all() and (figures["delta"] > 0).all()

    renamed = table["sex"].map(dict(zip(NAMES[:group_count], rng.permutation(NAMES[::-1]), strict=False)))
    unit = 10.0 ** rng.choice([-12, -7, 6])
    other = table.assign(sex=renamed, ratio=table["ratio"] * unit, income=table["income"] * 1000)
    again, other_figures = verdicts(other.sample(frac=1, random_state=seed), measure)
    assert again == recommended
    pd.testing.assert_frame_equal(other_figures, figures, atol=1e-4)
