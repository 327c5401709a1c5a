"""A model that is worked by hand, from its printed words and the numbers that a table shows, is the model scored."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import unwash
from unwash.tables.numerals import as_shown

UNITS = {
    "single precision": lambda steps: (steps / 10).astype(np.float32),
    "large": lambda steps: 20240300 + steps,
    "huge": lambda steps: 1.7e12 + 1000 * steps,
    "tiny": lambda steps: np.array([float(f"{step}e-9") for step in steps]),
    "close": lambda steps: np.array([float(f"1.{step:010d}") for step in steps]),
}


def table_in(unit):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=500)
    steps, other = rng.integers(1, 9, 500) + group, rng.integers(1, 30, 500)
    approved = steps + other / 8 + rng.normal(size=500) > 7
    return pd.DataFrame({"x": UNITS[unit](steps), "z": UNITS[unit](other), "sex": group, "approved": approved})


def holds(conditions, row):
    tests = (condition.split() for condition in conditions.split(" and "))
    return all((row[column] > Decimal(number)) == (sign == ">") for column, sign, number in tests)


def by_hand(text, row):
    """The prediction for one row of decimals, in exact arithmetic."""
    first, *lines = text.splitlines()
    if "this sum" in first:
        terms = [line.split(" * ") for line in lines]
        return sum(Decimal(term[0]) * (row[term[1]] if len(term) > 1 else 1) for term in terms) > 0
    if "points" in first:
        items = [line.split(" if ") for line in lines]
        return sum(int(points) for points, test in items if holds(test, row)) > int(first.split()[-1][:-1])
    skipped_below = None
    for line in [first, *lines]:
        indent, test, answer = re.fullmatch(r"( *)(?:else ?)?(?:if (.*))?:(?: predict (\d))?", line).groups()
        if skipped_below is not None and len(indent) > skipped_below:
            continue
        skipped_below = None if test is None or holds(test, row) else len(indent)
        if skipped_below is None and answer:
            return answer == "1"
    raise AssertionError(f"no line of this gives an answer:\n{text}")


@pytest.mark.parametrize("kind", ["logistic", "tree", "rule-list", "scorecard"])
@pytest.mark.parametrize("unit", UNITS)
def test_the_printed_model_is_the_one_that_was_scored(unit, kind):
    table = table_in(unit)
    table.to_csv("t.csv", index=False)
    found = unwash.fairwash(table, "approved", sensitive_features="sex", explainer=kind, max_gap=0.05).explainer
    shown = pd.read_csv("t.csv", usecols=["x", "z"], converters={"x": Decimal, "z": Decimal}).to_dict("records")
    said = [by_hand(str(found.model), row) for row in shown]
    assert said == found.model.predict(table).tolist() == found.model.predict("t.csv").tolist()
    assert (said == table["approved"]).mean() == found.fidelity > 0.75


@pytest.mark.parametrize("missing", [None, "-999"])
def test_a_column_in_single_precision_gives_the_result_of_its_file(missing):
    table = table_in("single precision")
    table.to_csv("t.csv", index=False)
    options = {"sensitive_features": "sex", "explainer": "tree", "max_gap": 0.05, "missing": missing}
    from_frame, from_file = (unwash.fairwash(data, "approved", **options).explainer for data in (table, "t.csv"))
    assert (from_frame.fidelity, str(from_frame.model)) == (from_file.fidelity, str(from_file.model))


def test_the_honest_tree_is_the_same_in_any_unit():
    options = {"sensitive_features": "sex", "detector": "violation", "explainer": "tree", "max_depth": 3}
    trees = [unwash.calibrate(table_in(unit), "approved", **options).honest_by_kind["tree"] for unit in UNITS]
    assert len({(tree.fidelity, tree.gap) for tree in trees}) == 1 and trees[0].fidelity > 0.85


def test_single_precision_is_read_as_numpy_prints_it():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    short = (rng.integers(-9999, 9999, 20_000) * 10.0 ** rng.integers(-9, 9, 20_000)).astype(np.float32)
    values = np.r_[any_bits[np.isfinite(any_bits)], short, np.float32([0, np.inf, np.nan])]
    np.testing.assert_array_equal(as_shown(values.astype(float)), values.astype(str).astype(float))
