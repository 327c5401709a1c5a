"""No labelling of a tiny table hides more of any pair's gap than `robustness` proves."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import worst_violation

KINDS_OF_ROW = 12
LABELLINGS = np.array([*product((0.0, 1.0), repeat=KINDS_OF_ROW)])
CASES = {
    "three groups": ("parity", 3),
    "a ratio": ("impact-ratio", 3),
    "equalized odds": ("equalized-odds", 2),
    "three groups and equalized odds": ("equalized-odds", 3),
}


def kinds_of_row(group_count, seed):
    """One for each group, outcome and decision, or two. Each stands for so many people that all gaps are real."""
    rng, at = np.random.default_rng(seed), np.arange(KINDS_OF_ROW)
    kinds = pd.DataFrame({"x": at, "group": at % group_count, "repaid": at // group_count % 2})
    kinds["approved"] = at // (2 * group_count) % 2
    rates = 0.85 - 0.3 * kinds["group"] + rng.uniform(-0.04, 0.04, KINDS_OF_ROW)
    people = rng.choice([150, 300, 600], group_count)[kinds["group"]] * np.where(kinds["approved"], rates, 1 - rates)
    return kinds.assign(people=people.round().astype(int))


@pytest.mark.parametrize(("case", "delta"), [*product(CASES, (0.03, 0.15))])
def test_no_labelling_hides_more_of_a_pair_than_is_proved(case, delta):
    measure, group_count = CASES[case]
    kinds = kinds_of_row(group_count, seed=[*CASES].index(case))
    table = kinds.loc[kinds.index.repeat(kinds["people"])].drop(columns="people")
    said, y = LABELLINGS[:, table["x"]], table["approved"].to_numpy()
    odds = measure == "equalized-odds"
    result = unwash.robustness(
        table.assign(x=table["x"] % 5),
        "approved",
        sensitive_features="group",
        features="x",
        as_is="x",
        measure=measure,
        outcome="repaid" if odds else None,
        detector="violation",
        delta=delta,
        deltas=delta,
        min_fidelity=0.5,
        explainer="logistic",
    )

    def lead(first, second):
        with np.errstate(invalid="ignore"):
            return (first - second) / (np.maximum(first, second) if measure == "impact-ratio" else 1)

    parts = [table["repaid"] == outcome for outcome in (0, 1)] if odds else [table["repaid"] >= 0]
    members = np.array([[part & (table["group"] == group) for group in range(group_count)] for part in parts])
    lines = members / members.sum(-1, keepdims=True)
    passes = (worst_violation(lines, y, said, lead) <= delta) & ((said == y).mean(1) >= 0.5) & said.any(1)
    hidden = [
        1 - np.nan_to_num(lead(said[passes] @ first, said[passes] @ second)).clip(0).min() / lead(first @ y, second @ y)
        for rates in lines
        for first, second in permutations(rates, 2)
        if first @ y > second @ y
    ]
    assert 0 < result.hidden_proved < 1 and max(hidden) <= result.hidden_proved + 1e-9
