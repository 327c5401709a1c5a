"""Move one model a long way, by descending on the problem with a sigmoid in place of the step function."""

import math

import numpy as np

from detect.arrays import Floats, Ints
from detect.detectors.ratio_form import RatioForm
from detect.detectors.violation import ViolationForm
from rashomon import effort
from rashomon.families.logistic.local.neighbourhood import RowTerms, orthonormal, sampled_cohorts, without_scaling
from rashomon.families.logistic.local.sqp import SmoothProblem, SmoothRows, minimise_sqp
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD, Goal
from rashomon.problem.loss import approximate_logistic
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows

EVERY_COMPARISON = slice(None)
SLACK_PENALTY = 100.0  # the price on breaking a constraint
MIN_RATIO_ROWS = 20  # a ratio is taken over no fewer, since it swings wildly as a model comes to approve no one


def descend(
    whitened: WhitenedRows,
    goal: Goal,
    theta: Floats,
    shares: tuple[float, ...],
    rng: np.random.Generator,
    extra_loss: float = 0.0,
    *,
    within: Floats | None = None,
) -> Floats:
    """Descend from `theta` in stages, and return the last model.

    Args:
        shares: For each stage, about what share of the rows have their predictions blurred by its sigmoid.
        extra_loss: By how much the first stage may exceed the cap on logistic loss. Each later stage may exceed it by
            less, and the last two not at all.
        within: The only directions in which it may move, one to a row. `theta` must lie in their span.
    """
    suing = whitened.suing
    row_terms = RowTerms(whitened, goal)
    problem = None
    for stage, share in enumerate(shares):
        sample = sampled_cohorts(whitened, theta, share, _sample_size(whitened, share), rng)
        if stage % effort.STAGES_PER_METRIC == 0:
            metric_sample = sample
        rates = sample.positives / suing.class_sizes
        group_rates = suing.group_lines @ rates
        rates_by_part = group_rates[suing.spread_positions]
        comparisons = _watched_comparisons(suing, group_rates)
        if problem is None or comparisons != EVERY_COMPARISON:
            problem = _ProblemBuilder(suing, goal, rates_by_part.max()).build(comparisons)

        basis = metric_sample.basis if within is None else orthonormal(within, metric_sample.metric)
        if goal.constraints.with_log_loss:
            loss, loss_slopes, _ = approximate_logistic(whitened.mass, whitened.positive_mass)(sample.point_margins)
            loss_gradient = basis @ (loss_slopes @ whitened.Z).astype(basis.dtype)
        else:
            loss = 0.0
            loss_gradient = np.zeros(0)
            basis = without_scaling(basis, theta, metric_sample.metric)
        # The descent starts from unit curvature, which in these units is about right.
        unit = sample.width / math.sqrt(share)
        allowed_excess = extra_loss * max(1 - stage / max(len(shares) - 2, 1), 0)
        rows = SmoothRows(
            margin_slopes=sample.Z @ np.multiply(basis, unit, dtype=np.float32).T,
            margins=sample.margins,
            weights=sample.weights,
            class_starts=sample.class_starts,
            temperature=0.4 * sample.width,
            class_sizes=suing.class_sizes,
            total=suing.total,
            start_values=np.concatenate([rates, [loss + 1e-5 - allowed_excess], row_terms.values(sample)]),
            loss_gradient=unit * loss_gradient.astype(float),
            term_costs=row_terms.cohort_costs(sample).astype(np.float32),
        )
        extras = np.concatenate([[0, 0], rates_by_part.max(1)])
        step = minimise_sqp(rows, problem, extras, effort.DESCENT_STEPS, effort.DESCENT_TOLERANCE * share)[: len(basis)]
        if np.abs(step).max() < 1e3:
            theta = theta + (unit * step).astype(basis.dtype) @ basis
    return theta


def _sample_size(whitened: WhitenedRows, share: float) -> int:
    """The number of cohorts to sample for a stage that blurs this share of the rows."""
    n_cohorts = len(whitened.cohort_rows)
    smallest, largest = effort.DESCENT_COHORTS
    for_groups = effort.SAMPLE_PER_GROUP * (len(whitened.suing.names) - 1)
    for_coordinates = effort.SAMPLE_PER_COORDINATE * whitened.Z.shape[1]
    smallest = max(smallest, n_cohorts // 50, for_groups, for_coordinates)
    return max(min(int(effort.SAMPLE_PER_BLURRED_COHORT * share * n_cohorts), largest), smallest)


def _watched_comparisons(suing: SuingSet, group_rates: Floats) -> list[int] | slice:
    """The detector's comparisons that a stage constrains.

    The violation test has one for each pair of groups. If those are very many, only the highest scores are watched.
    """
    form = suing.form
    max_watched = effort.COMPARISONS_PER_RATE * len(group_rates)
    if not isinstance(form, RatioForm | ViolationForm) or form.shape[0] <= max_watched:
        return EVERY_COMPARISON
    compared = form.compared
    explainer_leads = suing.measure.lead(group_rates[compared.first], group_rates[compared.second])
    return np.argsort(compared.weights * (explainer_leads - compared.leads), kind="stable")[:max_watched].tolist()


class _ProblemBuilder:
    """Writes a goal as a `SmoothProblem`. Each expression here is a matrix whose rows are over the quantities.

    The extra variables are the objective, one slack that relaxes every cap at a price, and each part's highest rate.
    """

    def __init__(self, suing: SuingSet, goal: Goal, highest_rate: float) -> None:
        self.suing = suing
        self.goal = goal
        self.caps = goal.constraints.caps()
        sizes = [suing.sizes.size, 1, len(goal.row_functions), 1, 1, len(suing.spread_positions), 1]
        blocks = np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])
        self.rates, self.loss, self.row_terms, self.objective, self.slack, self.highest_rates, self.constant = blocks
        self.group_rates = suing.group_lines @ self.rates
        self.min_rate = MIN_RATIO_ROWS * suing.unit / suing.sizes.sum((0, 2)).min()
        # A ratio is put into the units of a difference, for which the step size and the penalty are tuned.
        self.lead_unit = max(highest_rate, self.min_rate) if suing.measure.ratio else 1.0
        self.linear = [-self.slack]
        no_terms = (np.zeros(0, dtype=int), self.rates[:0], self.rates[:0], np.zeros(0))
        self.terms: list[tuple[Ints, Floats, Floats, Floats]] = [no_terms]

    def build(self, comparisons: list[int] | slice) -> SmoothProblem:
        """The problem, with only these of the detector's comparisons."""
        suing = self.suing
        goal = self.goal
        lines = goal.lines(suing)
        coordinates = np.vstack([self.rates, self.row_terms, self.constant])
        if goal.linear_objective is not None or (goal.sign and not suing.measure.ratio):
            # The objective's variable starts from 0, so the function's constant is left out.
            self._limit(None, lines.objective[None, :-1] @ coordinates[:-1])
        elif goal.minimised is None:
            first, second = self.group_rates[:2, None][:: goal.sign or 1]
            self._limit_lead(None, first, second)
        is_used = np.isfinite(self.caps) | (np.arange(len(self.caps)) == goal.minimised)
        if is_used[SPREAD]:
            self._limit_spread()
        if is_used[SCORE]:
            self._limit_score(comparisons)
        if is_used[ERROR]:
            self._limit(ERROR, suing.error_line[0] * self.constant + suing.error_line[1] @ self.rates)
        if is_used[LOG_LOSS]:
            self._limit(LOG_LOSS, self.loss)
        self.linear.append(lines.excesses() @ coordinates - self.slack)

        term_constraints, p, q, ratio_units = map(np.concatenate, zip(*self.terms, strict=True))
        return SmoothProblem(
            cost=(self.objective + SLACK_PENALTY * self.slack)[0, len(self.rates) + 1 + len(self.row_terms) : -1],
            linear=np.vstack(self.linear),
            term_constraints=term_constraints,
            p=p,
            q=q,
            ratio_units=ratio_units,
            min_rate=self.min_rate,
            rate_margins=np.minimum(0.3 * suing.unit / suing.class_sizes, 0.3),
        )

    def _limit_spread(self) -> None:
        positions = self.suing.spread_positions
        rates = self.group_rates[positions.ravel()]
        highest = self.highest_rates.repeat(positions.shape[1], axis=0)
        self.linear.append(rates - highest)
        self._limit_lead(SPREAD, highest, rates)

    def _limit_score(self, comparisons: list[int] | slice) -> None:
        form = self.suing.form
        if isinstance(form, RatioForm):
            compared = form.compared
            delta = self.caps[SCORE]
            # A weight below 1 loosens the limit on its pair, and that is put into the constant.
            offsets = compared.leads + delta - delta / compared.weights
            first = self.group_rates[compared.first[comparisons]]
            second = self.group_rates[compared.second[comparisons]]
            self._limit_lead(SCORE, second, first, offsets[comparisons, None])
        else:
            linear, p, q = form.cones()
            inputs = np.vstack([self.rates, self.constant])
            linear = linear[comparisons] @ inputs
            self._add_terms(len(linear), p @ inputs, q @ inputs, 0.0)
            self._limit(SCORE, linear)

    def _limit_lead(self, figure: int | None, first: Floats, second: Floats, offsets: Floats | float = 0.0) -> None:
        """Limit the lead of each rate in `first` over that in `second`, plus its offset."""
        first, second = np.broadcast_arrays(first, second)
        if self.suing.measure.ratio:
            self._add_terms(len(first), first, second, self.lead_unit)
            linear = np.zeros(first.shape)
        else:
            linear = first - second
        self._limit(figure, linear + offsets * self.constant, self.lead_unit)

    def _limit(self, figure: int | None, expressions: Floats, scale: float = 1.0) -> None:
        """Keep each expression below the objective, if this figure is the one to minimise, or else below its cap."""
        if figure == self.goal.minimised:
            ceiling = self.objective
        else:
            ceiling = scale * self.caps[figure] * self.constant + self.slack
        self.linear.append(scale * expressions - ceiling)

    def _add_terms(self, n_constraints: int, p: Floats, q: Floats, ratio_unit: float) -> None:
        """Share these nonlinear terms equally among the next `n_constraints` constraints to be added."""
        first_constraint = sum(map(len, self.linear))
        constraints = first_constraint + np.arange(n_constraints).repeat(len(p) // n_constraints)
        self.terms.append((constraints, p, q, np.full(len(p), ratio_unit)))
