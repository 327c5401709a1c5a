"""Under each measure, no labelling of a tiny table beats a proof, and a ratio's proofs are as tight as SciPy's."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq, linprog
from scipy.stats import entropy

from detect.detectors import DETECTORS
from detect.groups import order_groups
from detect.measures import MEASURES
from rashomon import ENDS, Budget, Constraints, Goal, Search, SearchOptions, SuingSet
from tests.helpers import worst_violation

ROWS = 13
LABELLINGS = np.array([*product((0.0, 1.0), repeat=ROWS)])
ABOUT = {"equal-opportunity": [1], "predictive-equality": [0], "equalized-odds": [1, 0]}


def tiny(name, detector, seed):
    """Two groups in two strata, or three in one. Every other table has weights."""
    rng, at = np.random.default_rng(seed), np.arange(ROWS)
    count, outcome = 2 + seed % 2, at // (2 + seed % 2) % 2
    groups, strata = at % count, at // 4 % 2 * (count == 2)
    weights, measure = rng.integers(1, 9, ROWS) / 8 if seed // 2 % 2 else np.ones(ROWS), MEASURES[name]
    y = rng.integers(2, size=ROWS)
    while any(len(set(y[groups == group])) < 2 for group in range(count)):
        y = rng.integers(2, size=ROWS)
    by_row = {"events": measure.events(strata, outcome), "weights": weights}
    ordered = order_groups(groups, "abc"[:count], y, measure, 0, **by_row)
    detector, X = DETECTORS[detector](ordered.reference), rng.integers(3, size=(ROWS, 2)) + 0.0
    suing = SuingSet(X, y, ordered.index, ordered.names, detector, ordered.measure, **by_row)
    lines = []  # [part, group, row]
    for about in [outcome == own for own in ABOUT.get(name, [])] or [outcome >= 0]:
        own = weights * about * (suing.groups == np.arange(count)[:, None])
        within = [own * (strata == stratum) for stratum in set(strata)]
        lines.append(sum(one / one.sum(1, keepdims=True) * one.sum() / own.sum() for one in within))
    return suing, np.array(sorted(lines, key=lambda part: -round(np.ptp(part @ y), 12)))


def figures(suing, lines, said):
    """The gap, spread, score and error of each labelling."""

    def lead(first, second):
        with np.errstate(invalid="ignore"):
            return (first - second) / (np.maximum(first, second) if suing.measure.ratio else 1)

    rates, theirs, y = lines @ said.T, lines[0] @ suing.y, suing.y
    if suing.detector.name == "violation":
        score = worst_violation(lines, y, said, lead)
    else:
        classes = (
            np.array([[(suing.groups == g) & (y == d) for d in (0, 1)] for g in range(len(theirs))]) * suing.weights
        )
        tables = np.stack([classes @ (1 - said.T), classes @ said.T], 2)
        vectors = (tables / (tables.sum(2, keepdims=True) if suing.detector.name == "rates" else 1)).reshape(
            len(theirs), 4, -1
        )
        score = np.max([entropy(vectors[suing.detector.reference], vector) for vector in vectors], 0)
    error = np.abs(said - y) @ suing.weights / suing.weights.sum()
    return lead(*rates[0, :2]), lead(rates.max(1), rates.min(1)).max(0), score, error


def proved(suing, goals):
    search = Search(suing, SearchOptions())
    search.run_stage("", goals, ("prove",))
    return search.findings


@pytest.mark.parametrize("detector", ["rates", "joint", "violation"])
@pytest.mark.parametrize("measure", MEASURES)
def test_no_labelling_beats_a_proof(measure, detector):
    informative = 0
    for seed in range(4):
        suing, lines = tiny(measure, detector, seed)
        gap, spread, score, error = figures(suing, lines, LABELLINGS)
        ours = suing.figure_table(np.array([suing.counts(said) for said in LABELLINGS[::97].astype(int)]))
        defined = ~np.isnan(gap[::97])
        assert ours[defined, :3] == pytest.approx(np.c_[gap, spread, score][::97][defined], abs=1e-9)
        first = np.unique(suing.X, axis=0, return_index=True, return_inverse=True)
        on_features = (LABELLINGS[:, first[1][first[2].ravel()]] == LABELLINGS).all(1)
        cells = [Constraints(delta, Budget(floor)) for delta, floor in product((0.03, 0.4), (0.5, 0.85))]
        capped = Constraints(0.4, max_spread=0.15), Constraints(budget=Budget(0.7), max_spread=0.15)
        goals = [
            *(Goal(end, cell) for end in ENDS for cell in cells),
            Goal("error", capped[0]),
            Goal("score", capped[1]),
        ]
        found = proved(suing, goals)
        values = {"low": gap, "high": -gap, "fairest": spread, "error": error, "score": np.maximum(score, 0)}
        # Each certificate is offered to every goal, so all are held to each.
        for goal, certificate in product(goals, found.certificates):
            within = (np.c_[spread, score, error] <= goal.constraints.caps()[:3]).all(1) & ~np.isnan(gap)
            within &= on_features | (certificate.scope == "any")
            assert certificate.bound(goal) <= values[goal.objective][within].min(initial=np.inf) + 1e-12
            assert not (certificate.empties(goal.constraints) and within.any())
        informative += sum(found.proof(goal).bound(goal) > -0.9 * abs(goal.sign) + 0.01 for goal in goals)
    assert informative > 10  # bounds that say more than that a gap lies between -1 and 1


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
@pytest.mark.parametrize(("delta", "floor"), [(0.05, 0.9), (0.6, 0.9), (0.6, 0.8), (0.1, 0.2)])
def test_the_range_of_a_ratio_is_that_of_scipys_programs(seed, delta, floor):
    suing, ((first, second),) = tiny("impact-ratio", "violation", seed)
    shares, y = suing.weights / suing.weights.sum(), suing.y

    def excess(gap):
        """Positive for just those explainers whose gap is above this."""
        return min(1, 1 - gap) * first - min(1, 1 + gap) * second

    def reach(gap, sign):
        rows = [(1 - 2 * y) * shares, -excess(suing.black_box.gap - delta), -first - second]
        return linprog(sign * excess(gap), rows, [1 - floor - y @ shares, 0, -1e-3], bounds=(0, 1)).fun

    for end, sign in (("low", 1), ("high", -1)):
        goal = Goal(end, Constraints(delta, Budget(floor)))
        exact = -sign if reach(-sign, sign) > -1e-12 and reach(-sign * 0.999, sign) < 0 else brentq(reach, -1, 1, sign)
        assert sign * exact - 1e-4 <= proved(suing, [goal]).proof(goal).bound(goal) <= sign * exact + 1e-9
