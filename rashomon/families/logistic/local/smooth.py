"""Move one model a long way, by descending on the problem with a sigmoid in place of the step function."""

import math

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from detect.detectors.violation import ViolationForm
from rashomon import effort
from rashomon.families.logistic.local.descent import SmoothGoal, SmoothRows, descend_smoothly
from rashomon.families.logistic.local.neighbourhood import sampled, without_scaling
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD, Goal
from rashomon.problem.quick_loss import quick_logistic
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows

EVERY_COMPARISON = slice(None)
PENALTY = 100.0  # the price on breaking a constraint
FEWEST = 20  # rows. A ratio is taken over no fewer, since it swings wildly as a model comes to approve no one.


def descend(
    whitened: WhitenedRows,
    goal: Goal,
    theta: Floats,
    shares: tuple[float, ...],
    rng: np.random.Generator,
    loan: float = 0.0,
) -> Floats:
    """A better model, by a stage for each share, whose sigmoid blurs the predictions of about that share of the rows.

    The first stage may exceed the cap on logistic loss by `loan`, each later one by less, and the last two not at all.
    """
    suing, with_loss, smooth = whitened.suing, goal.constraints.with_log_loss, None
    cohorts, (least, most) = len(whitened.cohort_rows), effort.DESCENT_COHORTS
    least = max(least, cohorts // 50, effort.COHORTS_A_GROUP * (len(suing.names) - 1))
    for stage, share in enumerate(shares):
        size = max(min(int(effort.COHORTS_A_BLURRED * share * cohorts), most), least)
        near = sampled(whitened, theta, share, size, rng)
        if stage % effort.STAGES_A_METRIC == 0:
            shape = near
        rates = near.positives / suing.class_sizes
        group_rates = suing.group_lines @ rates
        by_part = group_rates[suing.spread_positions]
        watched = _watched_comparisons(suing, group_rates)
        if smooth is None or watched != EVERY_COMPARISON:
            smooth = _smooth_goal(suing, goal, by_part.max(), watched)
        loss, loss_slopes, basis = 0.0, np.zeros(0), shape.basis
        if with_loss:
            loss, by_margin, _ = quick_logistic(whitened.mass, whitened.positive_mass)(near.point_margins)
            loss_slopes = by_margin @ whitened.Z
        else:
            basis = without_scaling(basis, theta, shape.metric)
        # The descent starts from unit curvature, which in these units is about right.
        basis = np.ascontiguousarray(basis * (near.width / math.sqrt(share)))
        owed = loan * max(1 - stage / max(len(shares) - 2, 1), 0)
        rows = SmoothRows(
            near.Z, near.margins, near.weights, near.starts, basis, 0.4 * near.width, suing.class_sizes, suing.total,
            np.append(rates, loss + 1e-5 - owed), loss_slopes,
        )  # fmt: skip
        extras = np.concatenate([[0, 0], by_part.max(1)])
        step = descend_smoothly(rows, smooth, extras, effort.DESCENT_STEPS, effort.DESCENT_GAIN * share)[: len(theta)]
        if np.abs(step).max() < 1e3:
            theta = theta + step @ basis
    return theta


def _watched_comparisons(suing: SuingSet, group_rates: Floats) -> list[int] | slice:
    """The violation test has one for each pair of groups. Of very many, a stage heeds those with the highest scores."""
    form, most = suing.form, effort.WATCHED_A_RATE * len(group_rates)
    if not isinstance(form, RatioForm | ViolationForm) or form.shape[0] <= most:
        return EVERY_COMPARISON
    compared = form.compared
    shown = suing.measure.lead(group_rates[compared.first], group_rates[compared.second])
    return np.argsort(compared.weights * (shown - compared.leads), kind="stable")[:most].tolist()


def _smooth_goal(suing: SuingSet, goal: Goal, highest_rate: float, watched: list[int] | slice) -> SmoothGoal:
    """The extras are the objective, one slack that relaxes every limit at a price, and each part's highest rate."""
    caps, form, lines = goal.constraints.caps(), suing.form, suing.group_lines
    widths = [suing.sizes.size, 1, 1, 1, len(suing.spread_positions), 1]
    rates, loss, objective, slack, highest, one = np.split(np.eye(sum(widths)), np.cumsum(widths)[:-1])
    groups, fewest = lines @ rates, FEWEST * suing.unit / suing.sizes.sum((0, 2)).min()
    # A ratio is put into the units of a difference, for which the step's length and the penalty are made.
    unit = max(highest_rate, fewest) if suing.measure.ratio else 1.0
    linear, terms = [-slack], [(np.zeros(0, dtype=int), rates[:0], rates[:0], np.zeros(0))]

    def limit(quantity: int | None, rows: Floats, scale: float = 1.0) -> None:
        over = objective if quantity == goal.minimised else scale * caps[quantity] * one + slack
        linear.append(scale * rows - over)

    def add_terms(count: int, p: Floats, q: Floats, units: float) -> None:
        """For the next `count` limits."""
        owners = sum(map(len, linear)) + np.arange(count).repeat(len(p) // count)
        terms.append((owners, p, q, np.full(len(p), units)))

    def lead(quantity: int | None, first: Floats, second: Floats, constants: Floats | float = 0.0) -> None:
        first, second = np.broadcast_arrays(first, second)
        if suing.measure.ratio:
            add_terms(len(first), first, second, unit)
        limit(quantity, (first - second) * (not suing.measure.ratio) + constants * one, unit)

    if goal.minimised is None:
        lead(None, *groups[:2, None][:: goal.sign or 1])
    used = np.isfinite(caps) | (np.arange(len(caps)) == goal.minimised)
    if used[SPREAD]:
        members = groups[suing.spread_positions.ravel()]
        above = highest.repeat(suing.spread_positions.shape[1], axis=0)
        linear.append(members - above)
        lead(SPREAD, above, members)
    if used[SCORE] and isinstance(form, RatioForm):
        # A weight below 1 loosens the limit on its pair, and that is put into the constant.
        compared, delta = form.compared, caps[SCORE]
        constants = compared.leads + delta - delta / compared.weights
        lead(SCORE, groups[compared.second[watched]], groups[compared.first[watched]], constants[watched, None])
    elif used[SCORE] and not isinstance(form, RatioForm):
        straight, p, q = form.cones()
        straight, p, q = (side @ np.vstack([rates, one]) for side in (straight[watched], p, q))
        add_terms(len(straight), p, q, 0.0)
        limit(SCORE, straight)
    if used[ERROR]:
        limit(ERROR, suing.error_line[0] * one + suing.error_line[1] @ rates)
    if used[LOG_LOSS]:
        limit(LOG_LOSS, loss)
    cost = (objective + PENALTY * slack)[0, len(rates) + 1 : -1]
    owners, p, q, units = map(np.concatenate, zip(*terms, strict=True))
    edge = np.minimum(0.3 * suing.unit / suing.class_sizes, 0.3)
    return SmoothGoal(cost, np.vstack(linear), owners, p, q, units, fewest, edge)
