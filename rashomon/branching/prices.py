"""Build the table of prices among which each node of the branch and bound chooses.

Under a ratio measure, prices prove or fail to prove one given bound, the `level`. Other measures ignore that argument.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon.branching.kernel import PriceTable
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Goal
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import Certificate
from rashomon.proofs.frame import Frame

MULTIPLIERS = (0, 0.1, 0.25, 0.45, 0.7, 1, 1.5, 2.2, 3.5, 6, 15, 100, 1e4)  # along one row of the table
START_COLUMN = 5  # where a node starts in a row, if it has no parent's entry to go by
ROUNDING = 2e-7  # more than the checker will charge, with flows in single precision
MAX_RATIO = 1e4  # at which a tangent to the score is taken
SCORE_FACTORS = (0.4, 3)  # times a hint's price on the score, for further rows
MAX_RATE_PAIRS = 4  # whose differences stand in for a spread


def shared_prices(
    suing: SuingSet, goal: Goal, hints: Sequence[Prices], reference: Scored, level: float
) -> list[Prices]:
    """The rows of prices that every node tries, end to end. The price on the budget rises along each row.

    `hints` are good prices for all models together, and `reference` is a good model.
    """
    constraints = goal.constraints
    has_fidelity_floor = constraints.budget.min_fidelity is not None
    rate_pairs = _widest_pairs(suing, goal, suing.measure.rates(reference.counts).ravel())
    gap_weights = [_gap_weights(suing, *pair, level) for pair in rate_pairs]

    # Each row is given by its prices and by the price on the budget that suits them, or 0 if none is known.
    rows = [(replace(Prices.unconstrained(suing), gap_weights=weights), 0.0) for weights in gap_weights]
    for hint in hints:
        if row := _row_from_hint(suing, goal, hint, gap_weights[0]):
            rows.append(row)
    if with_score := [prices for prices, _ in rows if prices.score_multipliers.any()]:
        last = with_score[-1]
        rows += [(replace(last, score_multipliers=last.score_multipliers * factor), 0.0) for factor in SCORE_FACTORS]
    if constraints.with_log_loss and has_fidelity_floor:
        rows += [(replace(rows[0][0], fidelity_multiplier=price), 0.0) for price in (1.0, 4.0, 100.0)]

    budget_prices = MULTIPLIERS if constraints.with_log_loss or has_fidelity_floor else [0] * len(MULTIPLIERS)
    return [_with_budget_price(goal, prices, usual, price) for prices, usual in rows for price in budget_prices]


def _row_from_hint(suing: SuingSet, goal: Goal, hint: Prices, gap_weights: Floats) -> tuple[Prices, float] | None:
    """A hint adapted to this goal, and its price on the budget. None if it adds nothing to the plain rows."""
    constraints = goal.constraints
    # A hint may come from another cell's certificate, and price a limit that this cell lacks.
    if constraints.budget.min_fidelity is None:
        hint = replace(hint, fidelity_multiplier=hint.fidelity_multiplier * 0)
    if constraints.delta is None:
        hint = replace(hint, score_multipliers=hint.score_multipliers * 0)

    total_weight = np.maximum(hint.gap_weights, 0).sum()
    can_normalise = total_weight > 1e-6 and not suing.measure.ratio
    if can_normalise:
        hint = hint.scaled(1 / total_weight)
    keeps_gap_weights = can_normalise and goal.sign == 0
    if not keeps_gap_weights:
        hint = replace(hint, gap_weights=gap_weights)
    if keeps_gap_weights or hint.score_multipliers.any() or (constraints.with_log_loss and hint.fidelity_multiplier):
        return hint, max(hint.fidelity_multiplier + hint.loss_multiplier, 0.25)
    return None


def _with_budget_price(goal: Goal, prices: Prices, usual_price: float, budget_price: float) -> Prices:
    """These prices with another price on the budget.

    Well above the usual price, the score's price rises with the budget's, so that together they can prove a node empty.
    """
    factor = max(budget_price / (4 * usual_price), 1) if usual_price else 1
    prices = replace(prices, score_multipliers=prices.score_multipliers * factor)
    if goal.constraints.with_log_loss:
        return replace(prices, loss_multiplier=budget_price)
    return replace(prices, fidelity_multiplier=budget_price, loss_multiplier=0.0)


def prices_against(suing: SuingSet, goal: Goal, rates: Floats, base: Prices, level: float) -> list[Prices]:
    """One row of prices for a node whose bound is held down by a model with these class rates.

    The price on the budget is that of `base`, and the price on the score rises along the row.
    """
    form = suing.form
    delta = goal.constraints.delta
    widest_pair = _widest_pairs(suing, goal, suing.group_lines @ rates)[0]
    prices = replace(base, gap_weights=_gap_weights(suing, *widest_pair, level))
    if delta is None or not form.shape[0]:
        return [prices] * len(MULTIPLIERS)
    if isinstance(form, RatioForm):
        ratios = form.ratios_at(delta)
    else:
        ratios = form.ratios(rates.clip(MAX_RATIO**-2, 1 - MAX_RATIO**-2)).clip(1 / MAX_RATIO, MAX_RATIO)
    constants, slopes = form.lines(ratios)
    worst_comparison = np.eye(len(ratios))[np.argmax(constants + slopes @ rates)]
    return [replace(prices, score_multipliers=price * worst_comparison, ratios=ratios) for price in MULTIPLIERS]


def price_table(rows: DistinctRows, frame: Frame, goal: Goal, entries: Sequence[Prices], n_shared: int) -> PriceTable:
    """Prices in the kernel's form. Every node tries the first `n_shared` entries.

    An entry's value is a bound on the goal or, under a ratio, is positive where it proves its level.
    """
    suing = rows.suing
    lagrangians = [prices.lagrangian(suing) for prices in entries]
    constants = [lagrangian.constant for lagrangian in lagrangians]
    limit_terms = [
        Certificate.of(suing, prices, "features", None, 0.0).value_at(goal.constraints) for prices in entries
    ]
    loss_multipliers = np.array([prices.loss_multiplier for prices in entries])
    costs = np.array([lagrangian.point_costs(rows) for lagrangian in lagrangians])
    magnitudes = np.abs(costs).sum(1) + np.abs(constants) + loss_multipliers
    rounding = ROUNDING * magnitudes + loss_multipliers * frame.gradient_error(rows.mass)
    return PriceTable(
        costs=costs,
        constants=np.add(constants, limit_terms) - rounding,
        loss_multipliers=loss_multipliers,
        row_length=len(MULTIPLIERS),
        shared_rows=n_shared // len(MULTIPLIERS),
    )


def _widest_pairs(suing: SuingSet, goal: Goal, group_rates: Floats) -> list[tuple[int, int]]:
    """Pairs of positions among the group rates, higher rate first. Those furthest apart are likeliest to bind."""
    if goal.sign:
        return [(0, 1) if goal.sign > 0 else (1, 0)]
    n_groups = len(suing.names)
    pairs = [
        (first, second)
        for first in range(len(group_rates))
        for second in range(len(group_rates))
        if first != second and first // n_groups == second // n_groups
    ]
    return sorted(pairs, key=lambda pair: group_rates[pair[1]] - group_rates[pair[0]])[:MAX_RATE_PAIRS]


def _gap_weights(suing: SuingSet, first: int, second: int, level: float) -> Floats:
    """Weights on the group rates that give the lead of `first` over `second`, or that test its ratio at `level`."""
    if not suing.measure.ratio:
        level = 0.0
    weights = np.zeros(len(suing.group_lines))
    weights[first] = min(1, 1 - level)
    weights[second] = -min(1, 1 + level)
    return weights
