"""The prices among which each cone chooses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon.branching.kernel import Menu
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import Scored, SuingSet
from rashomon.proofs.certificates import Certificate
from rashomon.proofs.frame import Frame

RUNGS = (0, 0.1, 0.25, 0.45, 0.7, 1, 1.5, 2.2, 3.5, 6, 15, 100, 1e4)  # prices on the budget
FIRST_RUNG = 5
ROUNDING = 2e-7  # more than the checker will charge, with flows in single precision
STEEPEST = 1e4  # of the ratios of a line
TIMES = (0.4, 3)  # other prices on the score, beside a hint's
MOST_LEADS = 4  # pairs of rates whose difference stands in for a spread


def list_prices(suing: SuingSet, goal: Goal, hints: Sequence[Prices], near: Scored, level: float) -> list[Prices]:
    """Rows of `RUNGS`. `hints` are good prices for all models together, and `near` is a good model.

    Under a ratio they can prove `level`, and otherwise that plays no part.
    """
    free, budget = Prices.free(suing), goal.constraints.budget
    leads = [_lead(suing, *pair, level) for pair in _pairs(suing, goal, suing.measure.rates(near.counts).ravel())]
    rows = [(replace(free, gap_weights=weights), 0.0) for weights in leads]
    for hint in hints:
        # A certificate may come from another cell, and price a limit that this one lacks.
        hint = replace(hint, fidelity_multiplier=hint.fidelity_multiplier * (budget.min_fidelity is not None))
        hint = replace(hint, score_multipliers=hint.score_multipliers * (goal.constraints.delta is not None))
        weight = np.maximum(hint.gap_weights, 0).sum()
        own = goal.sign == 0 and weight > 1e-6 and not suing.measure.ratio
        hint = hint.scaled(1 / weight) if weight > 1e-6 and not suing.measure.ratio else hint
        hint = hint if own else replace(hint, gap_weights=leads[0])
        if own or hint.score_multipliers.any() or (goal.constraints.with_log_loss and hint.fidelity_multiplier):
            rows.append((hint, max(hint.fidelity_multiplier + hint.loss_multiplier, 0.25)))
    if priced := [prices for prices, _ in rows if prices.score_multipliers.any()]:
        rows += [(replace(priced[-1], score_multipliers=priced[-1].score_multipliers * times), 0.0) for times in TIMES]
    if goal.constraints.with_log_loss and budget.min_fidelity is not None:
        rows += [(replace(rows[0][0], fidelity_multiplier=price), 0.0) for price in (1.0, 4.0, 100.0)]
    rungs = RUNGS if goal.constraints.with_log_loss or budget.min_fidelity is not None else [0] * len(RUNGS)

    def at(prices: Prices, usual: float, rung: float) -> Prices:
        """Well above its usual rung, the score's price rises with the budget's, so that the two can empty a cone."""
        factor = max(rung / (4 * usual), 1) if usual else 1
        prices = replace(prices, score_multipliers=prices.score_multipliers * factor)
        if goal.constraints.with_log_loss:
            return replace(prices, loss_multiplier=rung)
        return replace(prices, fidelity_multiplier=rung, loss_multiplier=0.0)

    return [at(prices, usual, rung) for prices, usual in rows for rung in rungs]


def prices_against(suing: SuingSet, goal: Goal, rates: Floats, budget: Prices, level: float) -> list[Prices]:
    """A row for a cone that a model with these rates holds down. Here the score costs more from rung to rung."""
    form, delta = suing.form, goal.constraints.delta
    prices = replace(budget, gap_weights=_lead(suing, *_pairs(suing, goal, suing.group_lines @ rates)[0], level))
    if delta is None or not form.shape[0]:
        return [prices] * len(RUNGS)
    if isinstance(form, RatioForm):
        ratios = form.ratios_at(delta)
    else:
        ratios = form.ratios(rates.clip(STEEPEST**-2, 1 - STEEPEST**-2)).clip(1 / STEEPEST, STEEPEST)
    constants, slopes = form.lines(ratios)
    worst = np.eye(len(ratios))[np.argmax(constants + slopes @ rates)]
    return [replace(prices, score_multipliers=rung * worst, ratios=ratios) for rung in RUNGS]


def as_menu(rows: DistinctRows, frame: Frame, goal: Goal, listed: Sequence[Prices], usual: int) -> Menu:
    """An entry's value is the bound on the goal or, under a ratio, is positive where it proves its level."""
    suing = rows.suing
    constants, slopes = zip(*(prices.line(suing) for prices in listed), strict=True)
    owed = [Certificate.of(suing, prices, "features", None, 0.0).value_at(goal.constraints) for prices in listed]
    on_loss = np.array([prices.loss_multiplier for prices in listed])
    costs = np.array([*map(rows.point_costs, slopes)])
    rounding = ROUNDING * (np.abs(costs).sum(1) + np.abs(constants) + on_loss) + on_loss * frame.gradient_error(
        rows.mass
    )
    return Menu(costs, np.add(constants, owed) - rounding, on_loss, len(RUNGS), usual // len(RUNGS))


def as_row(prices: Prices) -> Floats:
    budget = [prices.fidelity_multiplier, prices.loss_multiplier]
    return np.concatenate([prices.gap_weights, prices.score_multipliers, prices.ratios.ravel(), budget])


def _pairs(suing: SuingSet, goal: Goal, rates: Floats) -> list[tuple[int, int]]:
    """Positions among the rates. Those that lie furthest apart are likeliest to bind."""
    if goal.sign:
        return [(0, 1) if goal.sign > 0 else (1, 0)]
    groups = len(suing.names)
    pairs = [(a, b) for a in range(len(rates)) for b in range(len(rates)) if a != b and a // groups == b // groups]
    return sorted(pairs, key=lambda pair: rates[pair[1]] - rates[pair[0]])[:MOST_LEADS]


def _lead(suing: SuingSet, first: int, second: int, level: float) -> Floats:
    weights, level = np.zeros(len(suing.group_lines)), level * suing.measure.ratio
    weights[first], weights[second] = min(1, 1 - level), -min(1, 1 + level)
    return weights
