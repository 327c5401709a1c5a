"""The checks of a vendor's explainer, against hand-worked cases, enumeration, simulation and SciPy."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.stats import binomtest, entropy, norm

from detect.checks import subgroups
from detect.checks.errors import check_errors
from detect.checks.fidelity import check_fidelity
from detect.checks.gap import check_gap
from detect.checks.subgroups import SubgroupName, SubgroupScan
from detect.checks.tallies import Tallies
from detect.detectors.kl import RatesKL
from detect.measures import MEASURES, PARITY
from detect.measures.base import classes_of
from detect.rates import group_rates
from detect.sampling import Sampling

NAMES = list("abcdefgh")


def tallied(groups, decisions, predictions, measure=PARITY, events=None, weights=None):
    classes = classes_of(events, groups, decisions, groups.max() + 1)
    sampling = Sampling.of(measure, classes, groups.max() + 1, weights)
    return sampling, Tallies.of(2 * classes + predictions, (*sampling.rows.shape, 2), weights)


def by_counts(*tables, measure=PARITY):
    """From each group's rows with no/no, no/yes, yes/no and yes/yes."""
    cells = np.repeat(np.arange(4 * len(tables)), np.ravel(tables))
    return tallied(cells // 4, cells // 2 % 2, cells % 2, measure)


def gap_of(*tables, measure=PARITY):
    return check_gap(*by_counts(*tables, measure=measure), NAMES, 0.1, 0.05)


@pytest.mark.parametrize(
    ("second", "change", "outcome", "hidden"),
    [
        ((700, 0, 0, 300), "shows", "pass", 0),
        ((670, 30, 0, 300), "shows", "pass", 0.1),
        ((669, 31, 0, 300), "hides", "fail", 31 / 300),
        ((540, 160, 120, 180), "hides", "fail", 40 / 300),
        ((460, 240, 200, 100), "hides", "open", 40 / 300),
        ((700, 0, 150, 150), "overstates", "fail", -0.5),
        ((250, 450, 0, 300), "reverses", "fail", 1.5),
    ],
)
def test_what_an_explainer_does_to_a_gap_of_thirty_points(second, change, outcome, hidden):
    (pair,) = gap_of((400, 0, 0, 600), second).pairs
    assert (pair.groups, pair.change, pair.outcome) == (["a", "b"], change, outcome)
    assert (pair.black_box_gap, pair.allowance, pair.hidden) == pytest.approx((0.3, 0.03, hidden))
    low, high = pair.interval
    assert low < hidden < high and (low > 0 or high < 0) == (abs(0.3 * hidden) > pair.noise)


def test_a_gap_is_invented_only_beyond_noise_and_a_small_groups_wide_gap_is_left_open():
    assert [(pair.change, pair.outcome, pair.hidden) for pair in gap_of((500, 0, 0, 500), (500, 0, 90, 410)).pairs] == [
        ("invents", "fail", None)
    ]
    assert gap_of((50, 0, 0, 50), (50, 0, 3, 47)).outcome == "pass"
    (erased,) = gap_of((400, 0, 0, 600), (6, 2, 0, 4)).pairs
    assert (erased.is_beyond_noise, erased.outcome, erased.interval) == (False, "open", None)
    assert gap_of((400, 0, 0, 600), (7, 1, 0, 4)).outcome == "pass"


def test_the_rows_needed_settle_an_open_gap():
    tables = np.array([(35, 5, 8, 52), (62, 8, 5, 25)])
    (pair,) = gap_of(*tables).pairs
    assert pair.outcome == "open"
    assert gap_of(*tables * (pair.rows_needed // 200 + 1)).outcome == "fail"
    assert gap_of(*tables * (pair.rows_needed // 600)).outcome == "open"


@pytest.mark.parametrize(
    ("measure", "is_stratified", "is_weighted"),
    [("parity", False, False), ("impact-ratio", True, False), ("equalized-odds", True, True)],
)
def test_the_noise_of_a_gap_is_what_new_tables_show(measure, is_stratified, is_weighted):
    measure = MEASURES[measure]
    rng = np.random.default_rng(0)
    differences = []
    noises = []
    for _ in range(400):
        groups = (rng.random(3000) < 0.3).astype(int)
        strata = (rng.random(3000) < 0.3 + 0.3 * groups).astype(int) if is_stratified else None
        decisions = (rng.random(3000) < 0.7 - 0.35 * groups).astype(int)
        predictions = decisions ^ (rng.random(3000) < 0.1)
        events = measure.events(strata, rng.integers(2, size=3000))
        weights = rng.lognormal(0, 0.6, 3000) if is_weighted else None
        pairs = check_gap(*tallied(groups, decisions, predictions, measure, events, weights), NAMES, 0.1, 0.05).pairs
        pair = min(pairs, key=lambda pair: pair.rate)
        differences.append(pair.black_box_gap - pair.explainer_gap)
        noises.append(pair.noise / norm.isf(0.025 / len(pairs)))
    assert np.mean(noises) == pytest.approx(np.std(differences), rel=0.1)


def test_one_heavy_row_is_no_evidence():
    groups = np.repeat([0, 1], 300)
    decisions = (np.arange(600) % 10 < 6 - 3 * groups).astype(int)
    predictions = decisions.copy()
    predictions[-1] = 1
    weights = np.r_[np.ones(599), 60.0]
    sampling, tallies = tallied(groups, decisions, predictions, weights=weights)
    copy = tallied(groups, decisions, decisions, weights=weights)[1].counts
    assert check_gap(sampling, tallies, NAMES, 0.1, 0.05).outcome == "open"
    assert check_errors(tallies, NAMES[:2], {"plain": copy}, RatesKL(0, 0.5), 0.01, 0).outcome == "pass"


def test_errors_are_scored_as_fraud_detect_does_and_a_tiny_group_sets_no_threshold_for_the_others():
    tables = [(950, 50, 50, 950), (800, 200, 200, 800), (5, 1, 0, 4)]
    plain = by_counts((950, 50, 50, 950), (950, 50, 50, 950), (6, 0, 1, 3))[1].counts
    check = check_errors(by_counts(*tables)[1], NAMES[:3], {"a plain fit": plain}, RatesKL(0, 0.5), 0.01, 0)
    reference, large, tiny = check.groups
    vectors = [
        (np.reshape(table, (2, 2)) + 0.5) / (np.reshape(table, (2, 2)) + 0.5).sum(1)[:, None] for table in tables
    ]
    assert check.score == large.score == pytest.approx(entropy(vectors[0].ravel(), vectors[1].ravel()))
    assert (check.outcome, large.group, tiny.outcome, reference.score) == ("fail", "b", "pass", None)
    assert (large.false_positives, large.false_negatives) == pytest.approx((0.2, 0.2)) and tiny.threshold > large.score
    itself = {"a plain fit": by_counts(*tables)[1].counts}
    assert check_errors(by_counts(*tables)[1], NAMES[:3], itself, RatesKL(0, 0.5), 0.01, 0).outcome == "pass"
    assert check_errors(by_counts(*tables)[1], NAMES[:3], {}, RatesKL(0, 0.5), 0.01, 0).outcome == "skipped"


@pytest.mark.parametrize(
    ("wrong", "rows", "plain", "outcome"),
    [
        (0.16, 10_000, {"logistic": 0.95, "tree": 0.9}, "fail"),
        (0.14, 10_000, {"logistic": 0.95, "tree": 0.9}, "pass"),
        (0.16, 200, {"logistic": 0.95, "tree": 0.9}, "pass"),
        (0.38, 10_000, {"logistic": 0.64, "tree": 0.63}, "open"),
        (0.38, 10_000, {}, "open"),
        (0.36, 10_000, {}, "skipped"),
    ],
)
def test_fidelity_is_held_to_the_less_faithful_plain_fit_and_to_a_constant(wrong, rows, plain, outcome):
    table = np.round(np.array([1 - wrong, wrong, wrong, 1 - wrong]) * rows / 4).astype(int)
    check = check_fidelity(by_counts(table, table)[1], plain, 0.0025)
    assert check.outcome == outcome and (check.fidelity, check.avoided) == pytest.approx((1 - wrong, 1 - 2 * wrong))


def scan_of(groups, decisions, conditions, plain, weights=None):
    classes = classes_of(None, groups, decisions, groups.max() + 1)
    sampling = Sampling.of(PARITY, classes, groups.max() + 1, weights)
    bits = np.packbits(conditions, axis=1)
    return SubgroupScan(sampling, classes, weights, bits, lambda literals: SubgroupName(literals, ""), plain)


@pytest.mark.parametrize("seed", range(4))
def test_the_scan_finds_what_enumeration_does(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, 700, p=[0.5, 0.4, 0.1])
    conditions = rng.random((5, 700)) < rng.uniform(0.2, 0.8, (5, 1))
    decisions = (rng.random(700) < 0.7 - 0.2 * groups).astype(int)
    predictions = decisions ^ (rng.random(700) < 0.2)
    weights = rng.integers(1, 5, 700).astype(float) if seed % 2 else None
    mass = np.ones(700) if weights is None else weights

    def gap(answers, rows, first, second):
        rates = [
            np.average(answers[rows & (groups == one)], weights=mass[rows & (groups == one)]) for one in (first, second)
        ]
        return rates[0] - rates[1]

    literals = [side for condition in conditions for side in (condition, ~condition)]
    expected = dict.fromkeys([(0, 1), (0, 2), (1, 2)], 0.0)
    for one, other in combinations_with_replacement(literals, 2):
        rows = one & other
        for pair in expected:
            sizes = [((groups == group) & side).sum() for group in pair for side in (rows, ~rows)]
            if rows.mean() >= 0.1 and min(sizes) >= 10:
                hidden = np.sign(gap(decisions, rows, *pair)) * gap(decisions - predictions, rows, *pair)
                expected[pair] = max(expected[pair], hidden * np.average(rows, weights=mass))
    scan = scan_of(groups, decisions, conditions, [decisions], weights)
    assert sorted(scan.largest_amounts(predictions)) == pytest.approx(sorted(expected.values()))
    for found in scan.check(predictions, NAMES, 0.1, 0.01).found:
        rows = np.all([literals[literal] for literal in found.where], axis=0)
        pair = [NAMES.index(name) for name in found.groups]
        figures = rows.sum(), gap(decisions, rows, *pair), gap(predictions, rows, *pair)
        assert (found.rows, found.black_box_gap, found.explainer_gap) == pytest.approx(figures)


@pytest.mark.parametrize("condition_count", [4, 3 * subgroups.MOST_CONDITIONS])
def test_a_gap_that_is_moved_is_found_unless_a_plain_fit_moves_it_too(condition_count):
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=4000)
    conditions = rng.random((condition_count, 4000)) < 0.5
    chances = rng.random(4000)
    decisions = (chances < 0.7 - 0.3 * groups).astype(int)
    moved = (chances < 0.7 - 0.6 * groups * conditions[-1]).astype(int)
    check = scan_of(groups, decisions, conditions, [decisions]).check(moved, NAMES, 0.1, 0.01)
    assert (check.outcome, check.found[0].where) == ("fail", [2 * condition_count - 1])
    assert scan_of(groups, decisions, conditions, [decisions, moved]).check(moved, NAMES, 0.1, 0.01).outcome == "pass"
    slips = np.where(rng.random(4000) < 0.1, rng.random(4000) < 0.7 - 0.3 * groups, decisions)
    assert scan_of(groups, decisions, conditions, [decisions]).check(slips, NAMES, 0.1, 0.01).outcome == "pass"


def test_no_subgroup_has_or_leaves_out_only_a_few_of_a_group():
    groups = np.repeat([0, 1], [300, 40])
    decisions = np.arange(340) % 2
    positions = np.arange(340)
    conditions = np.array([positions < 303, (positions < 150) | (positions > 302)])
    scan = scan_of(groups, decisions, conditions, [decisions])
    assert scan.check(1 - decisions, NAMES, 0.1, 0.01).outcome == "skipped"


def test_each_groups_rate_has_wilsons_interval_and_its_ratio_is_to_the_highest_that_is_not_tiny():
    sampling, tallies = by_counts((40, 0, 0, 60), (140, 0, 0, 60), (0, 0, 0, 2))
    tiny, first, second = group_rates(sampling, tallies.counts.sum(-1), NAMES)
    assert [(row.group, row.rows, row.positives) for row in (tiny, first, second)] == [
        ("c", 2, 2),
        ("a", 100, 60),
        ("b", 200, 60),
    ]
    assert second.interval == pytest.approx(binomtest(60, 200).proportion_ci(method="wilson"))
    assert (first.ratio, first.ratio_interval, second.ratio) == (1, None, pytest.approx(0.5))
    katz = 0.5 * np.exp(np.array([-1.96, 1.96]) * np.sqrt(0.4 / 60 + 0.7 / 60))
    assert second.ratio_interval == pytest.approx(katz, abs=0.01)
