"""A goal in the form in which the annealing of layouts takes it."""

from typing import NamedTuple

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon.families.kernel import KernelScore, per_positive
from rashomon.master.prices import Prices
from rashomon.problem.goal import ERROR, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

TIE_BREAK = 1e-7  # the error's weight in the objective, so that of equal models the most faithful wins

N_CAPS = 4  # on the spread, the score, the error and the bands
# The position of the cap on the bands. Its figure is the sum of the excesses over their limits. If all are met it is
# minus the least room, or -1 for no band.
BANDS = 3
VALUE = 4  # the position of the objective's value among the figures, after those four
OBJECTIVE_LINE, ERROR_LINE, GAP_LINE, SCORE_LINE, FIRST_BAND_LINE = range(5)  # rows of `LayoutGoal.lines`


class LayoutGoal(NamedTuple):
    """A goal as a function of *totals*: the positive predictions in each class, and then the goal's row terms.

    Attributes:
        lines: Linear functions of the totals with a constant last, shape (n_lines, n_totals + 1). They give the
            objective, the error, the gap, a lower bound on the score, and the excess over each limit of a band. Under a
            ratio, the objective's line is the sum of two groups' rates, the gap's is their difference, and any linear
            objective comes last.
        n_band_lines: The number of limits that the bands have.
        term_costs: What predicting 1 for each cohort of the grid adds to each row term, shape (n_terms, n_cohorts).
        rate_slopes: What one positive adds to its group's rate, shape (n_parts, n_classes).
        objective_weights: The weights of the spread and of the error in the objective, beside its line.
        caps: On the spread, the score, the error and the bands.
        sign: The gap's sign in the objective, under a ratio.
    """

    lines: Floats
    n_band_lines: int
    term_costs: Floats
    rate_slopes: Floats
    score: KernelScore
    objective_weights: tuple[float, float]
    caps: Floats
    is_ratio: bool
    sign: float

    @classmethod
    def of(
        cls, suing: SuingSet, goal: Goal, term_costs: Floats, prices: Prices | None, *, needs_ratio: bool
    ) -> "LayoutGoal":
        """Lay out a goal for the kernel. Without `needs_ratio`, a model may have an undefined ratio.

        The master's `prices` give the bound on the score, by which most literals are passed over without a logarithm.
        """
        is_ratio = suing.measure.ratio and needs_ratio and goal.objective != "nothing"
        group_lines = suing.group_lines
        n_terms = len(term_costs)

        def on_rates(constant: float, slopes: Floats) -> Floats:
            return np.concatenate([slopes, np.zeros(n_terms), [constant]])

        goal_lines = goal.lines(suing)
        band_lines = goal_lines.excesses()
        least_score = on_rates(*_score_tangent(suing, prices))
        lines = [goal_lines.objective, on_rates(*suing.error_line), on_rates(0.0, suing.gap_line), least_score]
        lines += list(band_lines)
        if is_ratio:
            lines[OBJECTIVE_LINE] = on_rates(0.0, group_lines[[*suing.gap_positions]].sum(0))
            if goal.linear_objective is not None:
                lines.append(goal_lines.objective)
        return cls(
            lines=per_positive(suing, np.array(lines)),
            n_band_lines=len(band_lines),
            term_costs=term_costs,
            rate_slopes=group_lines.reshape(-1, len(suing.names), suing.sizes.size).sum(1) / suing.class_sizes,
            score=KernelScore.of(suing),
            objective_weights=(float(goal.minimised == SPREAD), 1.0 if goal.minimised == ERROR else TIE_BREAK),
            caps=np.append(goal.constraints.caps()[:BANDS], 0.0),
            is_ratio=is_ratio,
            sign=float(goal.sign),
        )


def _score_tangent(suing: SuingSet, prices: Prices | None) -> tuple[float, Floats]:
    """The constant and the slopes of a lower bound on the score, which is tight at the master's solution."""
    total = 0.0 if prices is None else prices.score_multipliers.sum()
    if prices is None or total <= 0 or isinstance(suing.form, RatioForm):
        return -1e30, np.zeros(suing.sizes.size)  # not infinite, as a line may be multiplied by 0
    constants, slopes = suing.form.lines(prices.ratios)
    shares = prices.score_multipliers / total
    return float(shares @ constants), shares @ slopes
