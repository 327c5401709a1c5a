"""Truthful explainers and their proofs, against enumeration, integer programs and rates worked out by pandas."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import unwash
from adversary.audit.truthful import Multipliers, TruthfulEvidence, linear_limits
from adversary.audit.truthful_search import find_truthful
from benchmarks.common import TASKS, authors_task
from benchmarks.explain import SIX_GROUPS, made_up_table, tiny_outcomes
from detect.bands import gap_bands
from rashomon import FAMILIES, Search, SearchOptions
from rashomon.proofs import labellings
from tests.helpers import MEASURED, columns_for, follow, read, save_bare, survey


def few_points(seed, points, rows, groups=2):
    """A table with one column of so many values, each with its own chance of a yes and its own mix of groups."""
    rng = np.random.default_rng(seed)
    point = rng.integers(points, size=rows)
    mix = rng.uniform(0.05, 0.95, points)
    group = rng.binomial(groups - 1, mix[point])
    approved = rng.random(rows) < (1.2 - mix + rng.normal(0, 0.15, points))[point] - 0.05 * group
    copies = rng.integers(1, 4, rows)
    return pd.DataFrame({"point": point, "sex": [f"g{g}" for g in group], "approved": approved + 0, "copies": copies})


def searched(table, **options):
    suing = read(table, features="point", **options)[0].suing
    search = Search(suing, SearchOptions())
    return find_truthful(search, {"logistic": search.findings.honest}, gap_bands(suing.sampling, suing.sizes, 0.02))


def best_labelling(evidence):
    """The highest truthful fidelity of any labelling of the points, or None."""
    suing = evidence.rows.suing
    points = suing.X[:, 0].astype(int)
    counts = [suing.counts(np.array(labels)[points]) for labels in product((0, 1), repeat=points.max() + 1)]
    return max((suing.figures(one).fidelity for one in counts if evidence.bands.hold(one)), default=None)


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_search_meets_the_best_model_of_its_kind(kind):
    for outcome in tiny_outcomes(kind, "small", cases=4):
        assert outcome.found == outcome.best_of_kind <= outcome.proved


@pytest.mark.parametrize("options", [{}, {"sample_weight": "copies"}, {"measure": "impact-ratio"}])
@pytest.mark.parametrize("seed", range(6))
def test_on_few_points_the_proof_is_the_best_labelling(seed, options, monkeypatch):
    evidence = searched(few_points(seed, 9, 400, groups=2 + seed % 2), **options)
    best = best_labelling(evidence)
    assert evidence.proved_fidelity == (best and pytest.approx(best, abs=1e-9))
    assert best is None or evidence.proved_fidelity >= best - 1e-12

    # With too few labellings, and with anybody's multipliers, it is looser but still true.
    monkeypatch.setattr(labellings, "MOST_LABELLINGS", 4)
    limits = linear_limits(evidence.rows.suing, evidence.bands)
    rng = np.random.default_rng(seed)
    others = [Multipliers(rng.random(), {limit: rng.exponential(0.3) for limit in limits}) for _ in range(10)]
    for multipliers in [evidence.multipliers, *others]:
        proved = TruthfulEvidence(evidence.rows, evidence.bands, {}, {}, multipliers).proved_fidelity
        assert best is None or proved >= best - 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_on_forty_points_the_proof_is_within_a_row_of_an_integer_program(seed):
    table = few_points(seed, 40, 1200)
    evidence = searched(table)
    first, second = (pd.crosstab(table["point"], table["sex"])[name] for name in evidence.rows.suing.names)
    gains = (2 * table["approved"] - 1).groupby(table["point"]).sum()
    band = LinearConstraint(first / first.sum() - second / second.sum(), evidence.bands.low, evidence.bands.high)
    solved = milp(-gains, constraints=band, integrality=1, bounds=Bounds(0, 1), options={"mip_rel_gap": 0})
    agreements = round((table["approved"] == 0).sum() - solved.fun)
    assert agreements <= round(1200 * evidence.proved_fidelity) <= agreements + 1


def rates_by_hand(table, answers, options):
    """Each group's rate for each outcome that counts, with strata mixed as they are among all those rows."""
    table = table.assign(answer=answers, weight=table.get(options.get("sample_weight"), 1), stratum=0)
    table["stratum"] = table.get(options.get("strata"), 0)
    parts = {"positive": table}
    if "outcome" in options:
        parts = {"true-positive": table[table["repaid"] == 1], "false-positive": table[table["repaid"] == 0]}
    rates = {}
    for rate, rows in parts.items():
        sums = rows.assign(yes=rows["answer"] * rows["weight"]).groupby(["sex", "stratum"])[["yes", "weight"]].sum()
        mix = rows.groupby("stratum")["weight"].sum() / rows["weight"].sum()
        rates[rate] = (sums["yes"] / sums["weight"]).unstack() @ mix
    return rates


@pytest.mark.parametrize(
    ("measured", "kind"), [*product(MEASURED, ["logistic"]), *zip(MEASURED, [*FAMILIES][1:], strict=True)]
)
def test_every_measure_is_shown_truly_by_the_exported_model(measured, kind):
    options = MEASURED[measured]
    table = survey(1500)[columns_for(options)]
    result = unwash.explain(table, "approved", sensitive_features="sex", explainer=kind, max_hidden=0.05, **options)
    predictions = follow(result.explainer.model.to_dict(), table)
    true, shown = (rates_by_hand(table, answers, options) for answers in (table["approved"], predictions))
    for pair in result.pairs:
        first, second = pair.groups
        gaps = [rates[pair.rate][first] - rates[pair.rate][second] for rates in (true, shown)]
        if measured == "ratio":
            gaps = [gap / rates[pair.rate][first] for gap, rates in zip(gaps, (true, shown), strict=True)]
        assert gaps == pytest.approx([pair.black_box_gap, pair.explainer_gap])
        assert pair.set_by == "share" and abs(1 - gaps[1] / gaps[0]) <= 0.05 + 1e-9
    assert [row.explainer for row in result.rates] == pytest.approx(
        [shown[row.rate][row.group] for row in result.rates]
    )
    assert 0 <= result.cost == result.unconstrained.fidelity - result.explainer.fidelity < 0.02
    assert unwash.verify(save_bare(result, "out"), table).faults == []


@pytest.mark.parametrize(("seed", "columns", "is_found"), [(0, 8, True), (1, 8, True), (0, 3, False)])
def test_of_six_groups_every_pair_is_within_its_band_or_is_named(seed, columns, is_found):
    task = made_up_table(seed, SIX_GROUPS, columns)
    result = unwash.explain(**task)
    groups = pd.Series(task["sensitive_features"])
    true, shown = (
        pd.Series(one).groupby(groups).mean() for one in (task["decisions"], result.best.model.predict(task["X"]))
    )
    by_groups = {frozenset(pair.groups): pair for pair in result.pairs}
    assert by_groups.keys() == {frozenset(pair) for pair in combinations(true.index, 2)}
    for pair in result.pairs:
        first, second = pair.groups
        gap = true[first] - true[second]
        room = max(0.02 * gap, 1 / groups.value_counts()[pair.groups].min())
        if pair.set_by != "noise":
            assert pair.is_within == (abs(shown[first] - shown[second] - gap) <= room + 1e-9)
    outside = [pair for pair in result.pairs if not pair.is_within]
    assert (result.finding == "found") == (not outside) == is_found
    assert is_found or "between {!r} and {!r}".format(*outside[0].groups) in repr(result)


def test_with_more_pairs_than_a_search_heeds_at_once_all_are_held():
    task = made_up_table(0, (200,) * 32, 8)
    result = unwash.explain(**task, aware=True)
    assert len(result.pairs) == 496 and result.finding == "found" and all(pair.is_within for pair in result.pairs)
    assert result.unconstrained.fidelity > result.explainer.fidelity > result.plain.fidelity - 0.01


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_on_the_twelve_tasks_the_truth_is_nearly_free(reference, kind):
    results = [unwash.explain(**authors_task(reference, *task), explainer=kind, seed=1) for task in TASKS]
    assert max(abs(result.explainer.hidden) for result in results) <= 0.02 + 1e-9
    assert np.median([result.cost for result in results]) <= 0.002
