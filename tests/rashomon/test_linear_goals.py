"""Goals made of linear functions, held to enumeration, to SciPy's linear programs and to exact arithmetic."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from detect.detectors.base import Detector
from detect.detectors.kl import RatesKL
from detect.detectors.violation import ViolationTest
from detect.errors import InputError
from detect.measures import MEASURES
from detect.measures.base import WIDEST, GroupPair
from rashomon import (
    FAMILIES,
    Band,
    Budget,
    Constraints,
    Goal,
    Prices,
    Search,
    SearchOptions,
    SizeLimits,
    SuingSet,
    certify,
    changed_predictions,
    effort,
    group_rate_sum,
    linear_function,
    merge_rows,
    optimise,
    pair_gap,
    positive_share,
    prove_logistic,
    read_ranges,
    summable,
    sweep,
)
from rashomon.families.conditions.layout_goal import BANDS, N_CAPS, VALUE
from tests.helpers import ROOT, figures
from tests.rashomon.test_branches import labellings
from tests.toys import MissedPositives, Stumps

KINDS = ["logistic", "tree", "rule-list", "scorecard"]
SMALL = SizeLimits(max_depth=2, max_rules=3, max_items=3)
PAIRS = [(0, 1), (0, 2), (1, 2)]


def table(rows, seed=0, *, weighted=False, levels=None, detector=None, measure="parity"):
    """Three groups and two features. With `levels`, each feature takes that many values, so rows repeat."""
    rng = np.random.default_rng(seed)
    groups = np.arange(rows) % 3
    X = rng.normal(size=(rows, 2)) - 0.5 * np.column_stack([groups, groups == 2])
    y = (X.sum(1) + 0.6 + 0.6 * rng.normal(size=rows) > 0).astype(int)
    y[:6] = [0, 0, 0, 1, 1, 1]
    if levels:
        X = np.clip(np.floor(X + levels / 2 + 0.4), 0, levels - 1)
    weights = summable(rng.lognormal(sigma=0.5, size=rows)) if weighted else None
    return SuingSet(X, y, groups, ("a", "b", "c"), detector or MissedPositives(0), MEASURES[measure], weights=weights)


class Problem:
    """A goal, and beside it the same problem as arrays over the rows, written with none of the project's code.

    It is to minimise `constant + costs . p` where `rows @ p <= limits`, for predictions p.
    """

    def __init__(self, suing, name, delta=None, floor=0.7):
        self.suing = suing
        y = suing.y
        self.weights = np.ones(len(y)) if suing.weights is None else suing.weights
        self.rows, self.limits, bands = [], [], []
        everyone = self.share(y >= 0)
        error = everyone * (1 - 2 * y), everyone @ y
        reference = (suing.X[:, 0] > np.median(suing.X[:, 0])).astype(int)
        changes = self.weights * (1 - 2 * reference), self.weights @ reference
        changed = changed_predictions(suing, reference)

        def band(function, costs, constant, lower, upper):
            bands.append(Band(function, lower, upper))
            self.rows += [costs, -costs]
            self.limits += [upper - constant, constant - lower]

        if name == "pair":
            objective, self.costs, self.constant = pair_gap(suing, GroupPair(0, 2, 1)), self.gap(2, 1), 0
        elif name == "truthful":
            objective, (self.costs, self.constant) = "error", error
            for first, second in PAIRS:
                function, gap = pair_gap(suing, GroupPair(0, first, second)), self.gap(first, second)
                width = 0.011 + 2.2 / len(y)
                band(function, gap, 0, 0.5 * gap @ y - width, 0.5 * gap @ y + width)
        elif name == "most changed":
            objective, self.costs, self.constant = -changed, -changes[0], -changes[1]
            band(positive_share(suing), everyone, 0, 0.401, 0.599)
        elif name == "few changed":
            objective, self.costs, self.constant = "low", self.gap(0, 1), 0
            band(changed, *changes, 0.101 * self.weights.sum(), 0.301 * self.weights.sum())
        else:
            self.costs, self.constant = 1e4 * np.random.default_rng(1).normal(size=len(y)), -3e5
            objective = linear_function(suing, self.costs, self.constant)
            band(changed, *changes, -1.0, 0.451 * self.weights.sum())
        self.rows.append(error[0])
        self.limits.append(1 - floor - error[1])
        if delta is not None and isinstance(suing.detector, MissedPositives):
            true_rates = [self.share((suing.groups == group) & (y == 1)) for group in range(3)]
            self.rows += [sign * (true_rates[0] - other) for other in true_rates[1:] for sign in (1, -1)]
            self.limits += [delta] * 4
        self.goal = Goal(objective, Constraints(delta, Budget(floor), bands=bands))
        self.width = np.abs(self.costs).sum()

    def share(self, members):
        return self.weights * members / (self.weights @ members)

    def gap(self, first, second):
        return self.share(self.suing.groups == first) - self.share(self.suing.groups == second)

    def value(self, predictions):
        return self.constant + predictions @ self.costs

    def allows(self, predictions):
        return (predictions @ np.array(self.rows).T <= np.array(self.limits) + 1e-11).all(-1)

    def least(self, predictions):
        """The optimum among these models."""
        return self.value(predictions[self.allows(predictions)]).min(initial=np.inf)

    def relaxed(self, basis, *, mixture=False):
        """The optimum over `basis @ z`, for z in a box or, for a mixture, a distribution."""
        total = {"A_eq": np.ones((1, basis.shape[1])), "b_eq": [1]} if mixture else {}
        answer = linprog(self.costs @ basis, np.array(self.rows) @ basis, self.limits, bounds=(0, 1), **total)
        return self.constant + answer.fun if answer.success else np.inf

    def points(self):
        """The basis in which equal rows have one prediction."""
        point = np.unique(self.suing.X, axis=0, return_inverse=True)[1].ravel()
        return np.eye(point.max() + 1)[point]

    def solve(self, kind="logistic", **options):
        """The search's answer, after a check of all that it claims of its explainers."""
        search = Search(self.suing, SearchOptions(**({"size_limits": SMALL} | options)), kind)
        (optimum,) = optimise(search, [self.goal])
        values = [optimum.proved.bound, optimum.proved_on_features.bound]
        for explainer in filter(None, [optimum.mixture, optimum.single]):
            predictions = explainer.model.predict(self.suing.X)
            assert self.allows(predictions)
            assert self.goal.constraints.admit(self.suing.score(explainer.model))
            assert self.goal.value(explainer) == pytest.approx(self.value(predictions), abs=1e-11 * self.width)
            values.append(self.goal.value(explainer))
        assert values == sorted(values)
        assert not optimum.notes
        return optimum

    def near(self, value, share):
        return pytest.approx(value, abs=share * self.width)


NAMES = ["pair", "truthful", "most changed", "few changed", "any weights"]
SETTINGS = [(None, False), (0.15, False), (0.15, True)]  # delta, and whether rows have weights


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("delta", "weighted"), SETTINGS)
def test_the_proofs_and_the_mixture_are_scipys_optima(name, delta, weighted, monkeypatch):
    monkeypatch.setitem(FAMILIES, "stump", Stumps)
    problem = Problem(table(300, weighted=weighted, levels=6), name, delta, floor=0.62)
    optimum = problem.solve("stump")
    X = problem.suing.X
    stumps = np.array([(X[:, column] > value) == side for column, value, side in product((0, 1), range(-1, 6), (0, 1))])
    for proved, basis in ((optimum.proved, np.eye(300)), (optimum.proved_on_features, problem.points())):
        truth = problem.relaxed(basis)
        assert proved.bound <= truth + 1e-10 * problem.width
        assert proved.bound == problem.near(truth, 1e-5)
    best_mixture = problem.relaxed(stumps.T + 0.0, mixture=True)
    if optimum.mixture is None:
        assert best_mixture == np.inf
    else:
        assert problem.goal.value(optimum.mixture) == problem.near(best_mixture, 5e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(2))
def test_no_labelling_beats_a_proof_under_the_kl(name, seed):
    suing = table(14, seed, levels=3, detector=RatesKL(0))
    problem = Problem(suing, name, 0.3, floor=0.55)
    optimum = problem.solve()
    every = np.array(list(product((0, 1), repeat=14)))
    passing = every[figures(suing.y, suing.groups, every, 0)[2] <= 0.3]
    points = problem.points()
    on_features = passing[((passing @ points) % points.sum(0) == 0).all(1)]
    rounding = 1e-15 * problem.width  # in the enumeration's own sums
    assert optimum.proved.bound - rounding <= problem.least(passing) < np.inf
    assert optimum.proved_on_features.bound - rounding <= problem.least(on_features)
    assert optimum.proved.bound >= problem.relaxed(np.eye(14)) - 1e-5 * problem.width  # the bound with no detector


@pytest.mark.parametrize("measure", ["parity", "impact-ratio", "equalized-odds"])
@pytest.mark.parametrize("detector", [RatesKL(0), ViolationTest(0)], ids=["rates", "violation"])
def test_no_labelling_beats_a_proof_under_any_measure_and_limits(measure, detector):
    rng = np.random.default_rng(0)
    suing = table(12, detector=detector, measure=measure)
    suing = replace(suing, events=suing.measure.events(None, np.arange(12) // 3 % 2))
    every = np.array(list(product((0, 1), repeat=12)))
    scored = suing.figure_table(np.array([suing.counts(predictions) for predictions in every]))
    costs, others = rng.normal(size=(2, 12))
    function, limited = linear_function(suing, costs, 5.0), linear_function(suing, others)
    values = {function: 5 + every @ costs, "high": -scored[:, 0], "fairest": scored[:, 1], "error": 1 - scored[:, 3]}
    search, informative = Search(suing, SearchOptions()), 0
    cells = [Constraints(delta, Budget(0.7), spread) for delta, spread in product((None, 0.4), (None, 0.3, 0.6))]
    goals = [Goal(key, replace(cell, bands=[Band(limited, -0.5, 0.5)])) for key, cell in product(values, cells)]
    search.run_stage("", goals, ("prove",))
    for goal in goals:
        passing = replace(goal.constraints, bands=()).admit(scored) & (np.abs(every @ others) <= 0.5)
        truth = values[goal.objective][passing].min(initial=np.inf)
        assert all(certificate.bound(goal) <= truth + 1e-14 for certificate in search.findings.certificates)
        informative += search.findings.proof(goal).bound(goal) > np.nanmin(values[goal.objective]) + 0.01
    assert informative >= 6


@pytest.mark.parametrize("measure", ["parity", "impact-ratio"])
@pytest.mark.parametrize("kind", KINDS[1:])
def test_the_annealing_of_conditions_steers_by_the_true_values(kind, measure):
    suing, rng = table(200, weighted=True, levels=6, measure=measure), np.random.default_rng(0)
    objective = linear_function(suing, rng.normal(size=200) / 200, 0.5)
    changed, share = changed_predictions(suing, suing.y).normalised, positive_share(suing)
    goal = Goal(objective, Constraints(bands=[Band(changed, upper=0.3), Band(share, 0.4, 0.5)]))
    family = FAMILIES[kind](suing, SMALL)
    run = family.annealer(goal, family.grid.full).finished_run(family.constant_layout(1), np.ones(N_CAPS), 100, rng)
    model = family.export(run.layout)
    excess = max(changed.value(model) - 0.3, abs(share.value(model) - 0.45) - 0.05)
    assert run.figures[[VALUE, BANDS]] == pytest.approx([objective.value(model), excess], abs=2e-7)
    assert 0 < share.value(model) < 1


def shallow_trees(X):
    """The predictions of every tree of depth 2."""
    splits = [X[:, column] > value for column in (0, 1) for value in range(-1, int(X.max()))]
    literals = [*splits, *(~split for split in splits)]
    return np.array([np.where(root, yes, no) for root in splits for yes, no in product(literals, repeat=2)], dtype=int)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("delta", "weighted"), [(None, False), (0.3, True)])
@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_the_single_model_is_the_best_of_an_enumeration(kind, name, delta, weighted):
    suing = table(60, 3, weighted=weighted, levels=4)
    problem = Problem(suing, name, delta, floor=0.55)
    distinct, point = np.unique(suing.X, axis=0, return_inverse=True)
    models = shallow_trees(suing.X) if kind == "tree" else labellings(distinct)[:, point.ravel()]
    optimum = problem.solve(kind)
    best = problem.least(models)
    if best == np.inf:
        assert optimum.single is None
    else:
        assert problem.goal.value(optimum.single) == problem.near(best, 1e-9)
    best_mixture = problem.relaxed(np.unique(models, axis=0).T + 0.0, mixture=True)
    assert problem.goal.value(optimum.mixture) >= best_mixture - 1e-9 * problem.width


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_comes_near_to_the_best_mixture(kind, name):
    problem = Problem(table(900, weighted=kind in KINDS[::2]), name, 0.2)
    optimum = problem.solve(kind, size_limits=SizeLimits(3, 4, 5))
    single, mixture = (problem.goal.value(explainer) for explainer in (optimum.single, optimum.mixture))
    assert single - mixture < 0.03 * problem.width


@pytest.mark.parametrize("kind", KINDS)
def test_a_function_reaches_what_the_named_goal_does_on_a_sampled_table(kind, monkeypatch):
    """Row weights take another way through the searches than a named gap does, and here those see only a sample."""
    monkeypatch.setattr(effort, "MAX_GRID_COHORTS", 1500)
    suing = table(4000, detector=RatesKL(0))
    by_rows = linear_function(suing, Problem(suing, "pair").gap(0, 1))
    constraints = Constraints(0.1, Budget(0.75))
    reached = []
    for objective in ("low", by_rows):
        search = Search(suing, SearchOptions(size_limits=SMALL), kind)
        (optimum,) = optimise(search, [Goal(objective, constraints)])
        reached.append([optimum.single.figures.gap, optimum.mixture.figures.gap, optimum.proved.bound])
    assert reached[1][:2] == pytest.approx(reached[0][:2], abs=0.01)
    assert reached[1][2] == pytest.approx(reached[0][2], abs=1e-5)
    assert reached[1][0] < search.findings.honest.figures.gap - 0.03


def test_a_cap_on_the_loss_bounds_the_changes_of_every_sampled_logistic_model():
    suing = table(150)
    search = Search(suing, SearchOptions())
    honest = search.findings.honest
    reference = honest.model.predict(suing.X)
    cap = honest.figures.log_loss + 0.01
    goal = Goal(-changed_predictions(suing, reference), Constraints(budget=Budget(max_log_loss=cap)))
    (optimum,) = optimise(search, [goal])
    noise = np.random.default_rng(0).normal(size=(40_000, 3))
    margins = honest.model.margins(suing.X) + 0.4 * noise @ np.column_stack([np.ones(150), suing.X]).T
    within = np.logaddexp(0, (1 - 2 * suing.y) * margins).mean(1) <= cap
    most_sampled = ((margins[within] > 0) != reference).sum(1).max()
    changed = (optimum.single.model.predict(suing.X) != reference).sum()
    assert optimum.single.figures.log_loss <= cap
    assert most_sampled <= changed == -goal.value(optimum.single) <= -optimum.proved.bound < 150 / 4

    # The cuts for a gap that is given by row weights are as good as those for the named gap.
    gap = linear_function(suing, Problem(suing, "pair").gap(0, 1))
    named, by_rows = (
        optimise(Search(suing, SearchOptions()), [Goal(objective, goal.constraints)])[0] for objective in ("low", gap)
    )
    assert by_rows.proved.bound == pytest.approx(named.proved.bound, abs=1e-3)


class WorstErrorGap(Detector):
    """A detector that is known only by its scores."""

    name = "error-gap"

    def comparisons(self, counts):
        errors = (counts[..., 0, 1] + counts[..., 1, 0]) / counts.sum((-2, -1))
        return np.abs(errors[..., 1:] - errors[..., :1]) ** 0.5


def test_a_detector_that_is_not_convex_is_passed():
    problem = Problem(table(300, detector=WorstErrorGap(0)), "most changed", 0.2)
    optimum = problem.solve()
    assert optimum.single.figures.score <= 0.2
    assert optimum.proved.bound == problem.near(problem.relaxed(np.eye(300)), 1e-5)


@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_under_a_ratio_a_band_holds_the_four_fifths_rule(kind):
    suing = table(300, measure="impact-ratio")
    problem = Problem(suing, "most changed", floor=0.6)
    problem.rows.append(0.8 * problem.share(suing.groups == 0) - problem.share(suing.groups == 1))
    problem.limits.append(0)
    bands = (*problem.goal.constraints.bands, Band(group_rate_sum(suing, [-0.8, 1, 0]), lower=0))
    problem.goal = replace(problem.goal, constraints=replace(problem.goal.constraints, bands=bands))
    optimum = problem.solve(kind)
    assert optimum.single.figures.gap <= 0.2 + 1e-12
    assert optimum.proved.bound == problem.near(problem.relaxed(np.eye(300)), 1e-5)
    # The ratio's own range, under the same bands.
    search = Search(suing, SearchOptions(size_limits=SMALL), kind)
    sweep(search, [problem.goal.constraints])
    ranges = read_ranges(search, problem.goal.constraints)
    assert ranges.single["high"].figures.gap <= ranges.proof.range(ranges.constraints)["high"]
    assert ranges.proof.range(ranges.constraints)["high"] == pytest.approx(0.2, abs=1e-4)


def test_bands_that_cannot_be_met_are_proved_empty():
    suing = table(90)
    for band in (Band(positive_share(suing), 0.95), Band(changed_predictions(suing, suing.y), 30, 1e300)):
        (optimum,) = optimise(
            Search(suing, SearchOptions()), [Goal("error", Constraints(None, Budget(0.8), None, [band]))]
        )
        assert (optimum.single, optimum.mixture, optimum.proved.bound) == (None, None, np.inf)


def test_a_band_on_the_objective_itself_is_its_bound():
    suing = table(90)
    changed = changed_predictions(suing, suing.y)
    (optimum,) = optimise(Search(suing, SearchOptions()), [Goal(changed, Constraints(bands=[Band(changed, 25)]))])
    assert changed.value(optimum.single) == 25 >= optimum.proved.bound > 25 - 1e-6


def test_a_band_is_met_exactly_by_the_figure_that_is_reported():
    suing = table(90, weighted=True)
    honest = Search(suing, SearchOptions()).findings.honest
    gap, reported = pair_gap(suing, WIDEST), honest.figures.gap
    assert Constraints(bands=[Band(gap, reported, reported)]).admit(honest)
    assert not Constraints(bands=[Band(gap, np.nextafter(reported, 1))]).admit(honest)
    assert not Constraints(bands=[Band(-gap, np.nextafter(-reported, 1))]).admit(honest)
    with pytest.raises(TypeError, match="Pass the scored explainer"):
        Constraints(bands=[Band(gap, 0, 1)]).admit(honest.figures)


def test_no_certificate_proves_more_than_exact_arithmetic():
    rng = np.random.default_rng(0)
    suing = table(21, levels=2, weighted=True)
    rows = merge_rows(suing)
    exact = np.vectorize(Fraction, otypes=[object])
    weights = exact(suing.weights)
    gap_costs = sum(
        sign * weights * (suing.groups == g) / weights[suing.groups == g].sum() for g, sign in ((1, 1), (2, -1))
    )
    tight = 0
    for _ in range(300):
        scale = 10.0 ** rng.choice([-90, -8, 0, 0, 9, 90])
        costs, others = rng.normal(size=(2, 21)) * 10 ** rng.uniform(-rng.choice([0, 12]), 0, (2, 21))
        constant = scale * rng.normal() * rng.choice([0, 1, 1e9])
        objective, limited = linear_function(suing, scale * costs, constant), linear_function(suing, others, 0.1)
        gap = pair_gap(suing, GroupPair(0, 1, 2))
        on_limited, on_gap = rng.normal(size=2) * 10.0 ** rng.choice([-300, -9, 0, 0, 12], 2)
        limits = np.sort(rng.uniform(-1, 1, 2)) * np.abs(others).min() + 0.1, np.sort(rng.uniform(-1, 1, 2))
        goal = Goal(objective, Constraints(bands=[Band(limited, *limits[0]), Band(gap, *limits[1])]))
        multipliers = {objective.normalised: 1.0, limited.normalised: on_limited, gap: on_gap}
        scope = rng.choice(["any", "features"])
        bound = certify(rows, replace(Prices.unconstrained(suing), linear_multipliers=multipliers), scope).bound(goal)

        # The Lagrangian's least value, in the objective's units.
        first = Fraction(on_limited) * Fraction(objective.scale) / Fraction(limited.scale)
        second = Fraction(on_gap) * Fraction(objective.scale)
        row_costs = exact(scale * costs) + first * exact(others) + second * gap_costs
        point = rows.point_of_row if scope == "features" else np.arange(21)
        truth = Fraction(constant) + sum(min(row_costs[point == number].sum(), 0) for number in set(point))
        lower, upper = limited.extremes
        limit = min(limits[0][1], upper) if first > 0 else max(limits[0][0], lower)
        truth += first * (Fraction(0.1) - Fraction(limit)) - second * Fraction(limits[1][int(second > 0)])
        assert bound <= truth
        tight += bound > truth - abs(truth) * Fraction(1, 10**9)
    assert tight > 200


def test_the_answer_depends_on_neither_the_jobs_nor_the_units():
    suing = table(300)
    costs = np.random.default_rng(0).normal(size=300)
    answers = []
    for jobs, unit in ((1, 1.0), (2, 1.0), (1, 2.0**-40)):
        function = linear_function(suing, unit * costs)
        goals = [Goal(objective, Constraints(0.2, Budget(0.75))) for objective in (function, -function)]
        optima = optimise(Search(suing, SearchOptions(jobs=jobs)), goals)
        answers.append([(function.value(best.single) / unit, best.proved.bound / unit) for best in optima])
    assert answers[0] == answers[1] == answers[2]


def test_a_goal_without_functions_never_rests_on_a_certificate_with_any():
    suing = table(90)
    problem = Problem(suing, "few changed")
    search = Search(suing, SearchOptions())
    (optimum,) = optimise(search, [problem.goal])
    plain = Goal("low", replace(problem.goal.constraints, bands=()))
    assert optimum.proved.certificate.prices.linear_multipliers
    assert optimum.proved.certificate.bound(plain) == -np.inf
    assert not search.findings.proof(plain).prices.linear_multipliers


@pytest.mark.parametrize("name", ["pair", "few changed"])
def test_the_branch_and_bound_refuses_linear_functions(name):
    problem = Problem(table(60), name)
    with pytest.raises(InputError, match="cannot take a goal with"):
        prove_logistic(Search(problem.suing, SearchOptions()), [problem.goal])


BAD_INPUT = {
    "bad-coefficients": lambda suing: linear_function(suing, [np.nan] * 30),
    "coefficients-out-of-range": lambda suing: linear_function(suing, [1e308] * 30),
    "reference-not-binary": lambda suing: changed_predictions(suing, [2] * 30),
    "no-such-pair": lambda suing: pair_gap(suing, GroupPair(0, 1, 3)),
    "ratio-not-linear": lambda suing: pair_gap(table(30, measure="impact-ratio"), WIDEST),
    "empty-band": lambda suing: Band(positive_share(suing), 0.6, 0.4),
    "other-rows": lambda suing: optimise(
        Search(table(33), SearchOptions()), [Goal(changed_predictions(suing, suing.y), Constraints())]
    ),
}


@pytest.mark.parametrize("code", BAD_INPUT)
def test_bad_input_is_refused(code):
    with pytest.raises(InputError) as error:
        BAD_INPUT[code](table(30))
    assert error.value.code == code


def test_the_example_in_the_docs():
    page = (ROOT / "docs/development.md").read_text()
    (code,) = re.findall(r"## Set a new goal\n.*?```python\n(.*?)```", page, re.DOTALL)
    names = {"suing": table(300)}
    exec(code, names)
    assert 0 < names["reached"] <= names["proved"] < 300
