"""Certificates: multipliers from which anyone can recompute a bound with plain arithmetic.

For every explainer that a certificate covers,

    gap_weights . group rates + sum(score_multipliers) score + fidelity_multiplier error + loss_multiplier loss
        + linear_multipliers . linear functions >= value

and `value` is a minimum that puts each rate, or each prediction, at 0 or 1. A bound follows when each term but the
objective is replaced by the most that the constraints let it be. `ratios.py` says how that bounds a ratio.

Nothing here calls a solver. Rounding is charged against every bound, by the error bounds in `docs/proofs.md`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import entr

from detect.arrays import Floats
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.explainer import Explainer, Mixture
from rashomon.problem.goal import ENDS, ERROR, SPREAD, Constraints, Goal
from rashomon.problem.linear import LinearFunction
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.ratios import GAP_WEIGHT, LEVELS, MULTIPLIERS, VALUE, bounds_from_levels, ratio_terms
from rashomon.proofs.span import Span

EMPTY_MARGIN = 1e-9  # how far above 0 a bound on nothing must be to prove a cell empty
ROUNDING = 1e-13  # taken off each value for every unit of size in its terms, with up to 16 groups and events
FUNCTION_ROUNDING = 1e-15  # the same for each linear function, which adds one rounding to every term
ROW_ROUNDING = 2.3e-16  # the same for each row, but only on the size of the functions that have row weights
BOUND_ROUNDING = 1e-14  # the same for the few operations that turn a value into a bound
UNDERFLOW = 1e-300  # taken off as well, for the terms that are too small to have a relative error
LARGEST_SIZE = 1e290  # past this a term could overflow
MAX_MARGIN = 1e6  # a cut covers logistic models whose margins have a root mean square up to this

# `any`: every explainer. `features`: those that give equal rows equal predictions. A cut narrows it to logistic ones.
Scope = Literal["any", "features"]
LinearMultipliers = Mapping[LinearFunction, float]


@dataclass(frozen=True, eq=False)
class Cut:
    """A lower bound on a logistic model's loss that is linear in its predictions: constant + slope . predictions.

    For any q in [0, 1], one for each point, loss = mean[H(q) + KL(q || p) + (q - y) margin], with H the binary
    entropy and p the model's probabilities. KL(q || p) is at least log 2 - H(q) where p is across 1/2 from q.
    The last term is at least -MAX_MARGIN times `Span.imbalance`, which a good q makes all but 0.
    """

    q: Floats
    constant: float
    slope: Floats

    @classmethod
    def at(cls, span: Span, q: Floats) -> "Cut":
        """The cut for the probabilities q, shape (n_points,)."""
        mass = span.rows / span.rows.sum()
        entropy = entr(q) + entr(1 - q)
        crossing_cost = mass * np.maximum(math.log(2) - entropy, 0)
        charge = MAX_MARGIN * span.imbalance(q) + span.scoring_error
        constant = _accurate_sum(mass * entropy + crossing_cost * (q > 0.5)) - charge
        return cls(q, constant, np.where(q > 0.5, -crossing_cost, crossing_cost))


@dataclass(frozen=True, eq=False)
class Certificate:
    """Prices and the value that they prove. Make one with `certify`. `ratio_terms` is set if the measure is a ratio."""

    prices: Prices
    scope: Scope
    cut: Cut | None
    value: float
    ratio_terms: Floats | None = None

    @classmethod
    def of(cls, suing: SuingSet, prices: Prices, scope: Scope, cut: Cut | None, value: float) -> "Certificate":
        """A certificate with this value, which is not checked."""
        return cls(prices, scope, cut, value, ratio_terms(prices, value, suing) if suing.measure.ratio else None)

    @cached_property
    def terms(self) -> Floats:
        """A row for each sign of the gap (0, +1, -1): the multipliers in the order of the caps, and then the value."""
        if self.ratio_terms is not None:
            return self.ratio_terms
        return np.array([[*self.prices.multipliers(sign), self.value] for sign in (0, 1, -1)])

    def bound(self, goal: Goal) -> float:
        """A lower bound on the goal's objective, for every covered explainer within its constraints. See `bounds`."""
        return float(bounds(self.terms[None], goal, [self.prices.linear_multipliers])[0])

    def value_at(self, constraints: Constraints) -> float:
        """The value less each multiplier times its limit. For an end of a range of differences, that is the bound."""
        bands = _linear_payment(self.prices.linear_multipliers, Goal("nothing", constraints).normalised())
        return self._value_at_caps(constraints) - bands.amount

    def estimate(self, goal: Goal) -> float:
        """The bound on a normalised goal, were the value true. It only steers, and so goes on below a ratio's level."""
        terms = self.terms[goal.sign]
        if self.ratio_terms is None:
            caps = goal.constraints.caps()
            estimate = self.value - float(terms[MULTIPLIERS][np.isfinite(caps)] @ caps[np.isfinite(caps)])
        else:
            level = terms[LEVELS][0] if goal.objective in ENDS else 0.0
            estimate = self._value_at_caps(goal.constraints) + level
        return estimate - _linear_payment(self.prices.linear_multipliers, goal).amount

    def value_less_limits(self, goal: Goal) -> float:
        """The value less the most that the priced spread and linear functions can be within a goal, rounded down."""
        payment = _linear_payment(self.prices.linear_multipliers, goal.normalised())
        paid_for_spread = 0.0
        if multiplier := self.terms[0, SPREAD]:
            cap = goal.constraints.caps()[SPREAD]
            paid_for = cap if self.ratio_terms is None else max(cap - self.terms[0, LEVELS][SPREAD], 0)
            paid_for_spread = float(multiplier * paid_for)
        size = abs(self.value) + payment.size + abs(paid_for_spread)
        return self.value - payment.amount - paid_for_spread - BOUND_ROUNDING * size

    def empties(self, constraints: Constraints) -> bool:
        """Whether it proves that no covered explainer meets the constraints."""
        return self.bound(Goal("nothing", constraints)) == math.inf

    def _value_at_caps(self, constraints: Constraints) -> float:
        caps = constraints.caps()
        caps[ERROR] = min(caps[ERROR], 1)
        paid_for = caps if self.ratio_terms is None else np.maximum(caps - self.terms[0, LEVELS], 0)
        return self.value - float(self.terms[0, MULTIPLIERS] @ np.where(np.isfinite(caps), paid_for, 0))


def bounds(terms: Floats, goal: Goal, linear_multipliers: Sequence[LinearMultipliers] = ()) -> Floats:
    """Each certificate's lower bound on the goal's objective, over the explainers that it covers and the goal admits.

    A bound is infinite if a certificate shows that the limits cannot be met, and minus infinity if it shows nothing.

    Args:
        terms: The certificates' `terms`, stacked.
        linear_multipliers: Those of each certificate's prices. Leave it out only if none has any.
    """
    terms = terms[:, goal.sign]
    is_ratio = terms.shape[-1] > GAP_WEIGHT
    multipliers = terms[:, MULTIPLIERS].copy()
    values = terms[:, VALUE]
    caps = goal.constraints.caps()
    if is_ratio:
        caps = np.maximum(caps - terms[:, LEVELS], 0)

    if goal.minimised is not None:
        objective_weights = multipliers[:, goal.minimised].copy()
        multipliers[:, goal.minimised] = 0
    elif is_ratio and goal.linear_objective is None:
        objective_weights = terms[:, GAP_WEIGHT]
    else:
        objective_weights = np.full(len(terms), float(goal.objective != "nothing"))

    with np.errstate(over="ignore"):
        paid = multipliers * np.where(multipliers > 0, caps, 0)
        excess = values - paid.sum(1) - BOUND_ROUNDING * (np.abs(values) + np.abs(paid).sum(1)) - UNDERFLOW
        total = multipliers.sum(1)
        if goal.linear_objective is not None or any(linear_multipliers):
            normalised = goal.normalised()
            payments = [_linear_payment(priced, normalised) for priced in linear_multipliers or [{}] * len(terms)]
            amounts, sizes, multiplier_totals = np.array(payments).T
            excess = excess - amounts - BOUND_ROUNDING * sizes - UNDERFLOW
            total = total + multiplier_totals
        # With no weight on the objective, a certificate shows that nothing is within the limits, or else nothing.
        unweighted = np.where((total > 0) & (excess > EMPTY_MARGIN * total), math.inf, -math.inf)
        excess = np.minimum(excess, LARGEST_SIZE * objective_weights)  # so that a tiny weight cannot cause overflow
        lower_bounds = np.divide(excess, objective_weights, out=unweighted, where=objective_weights > 0) - UNDERFLOW
        if goal.linear_objective is not None:
            return lower_bounds * goal.scale - UNDERFLOW
    if is_ratio:
        lower_bounds = bounds_from_levels(terms, lower_bounds, goal)
    # A spread or an error is never negative, and a goal counts a negative score as 0.
    return lower_bounds if goal.minimised is None else np.maximum(lower_bounds, 0)


class _Payment(NamedTuple):
    """The most that some priced terms can add up to, the sum of their sizes, and that of their absolute multipliers."""

    amount: float
    size: float
    multiplier_total: float


def _linear_payment(multipliers: LinearMultipliers, goal: Goal) -> _Payment:
    """The most that the priced linear functions can be within a normalised goal's bands, less a linear objective.

    It is infinite if a function is priced that the goal does not have. So a goal without linear functions never rests
    on a certificate with any, which a saved cell could not hold.
    """
    if not multipliers and goal.linear_objective is None:
        return _Payment(0.0, 0.0, 0.0)
    remaining = dict(multipliers)
    if goal.linear_objective is not None:
        remaining[goal.linear_objective] = remaining.get(goal.linear_objective, 0.0) - 1
    limits = {function: function.extremes for function in goal.functions}
    for band in goal.constraints.bands:
        lower, upper = limits[band.function]
        limits[band.function] = max(lower, band.lower), min(upper, band.upper)

    amounts = []
    for function, multiplier in remaining.items():
        if function not in limits:
            return _Payment(math.inf, 0.0, 0.0)
        lower, upper = limits[function]
        amounts.append(multiplier * (upper if multiplier > 0 else lower))
    return _Payment(math.fsum(amounts), sum(map(abs, amounts)), sum(map(abs, remaining.values())))


def certify(rows: DistinctRows, prices: Prices, scope: Scope = "any", cut: Cut | None = None) -> Certificate:
    """Work out what these prices prove. Raises ValueError if they are not valid multipliers."""
    suing = rows.suing
    charge = _rounding_charge(suing, prices)
    if prices.loss_multiplier == 0:
        cut = None
    elif cut is None or scope != "features":
        raise ValueError("a price on the logistic loss needs a cut, and covers models on these features only")

    if scope == "features":
        constant, costs = point_lagrangian(rows, prices, cut)
    else:
        lagrangian = prices.lagrangian(suing)
        constant = lagrangian.constant
        costs = lagrangian.rate_slopes if lagrangian.row_weights is None else lagrangian.row_costs(suing)
    # Weights that do not quite sum to 0 would otherwise prove something of the overall rate.
    imbalance = 0.0 if suing.measure.ratio else np.abs(prices.gap_weights.reshape(-1, len(suing.names)).sum(1)).sum()
    value = float(constant + _accurate_sum(np.minimum(costs, 0)) - imbalance - charge)
    return Certificate.of(suing, prices, scope, cut, value)


def _rounding_charge(suing: SuingSet, prices: Prices) -> float:
    """More than rounding can add to the value of these prices. Raises ValueError if they are not valid multipliers."""
    with np.errstate(all="ignore"):
        multipliers = prices.multipliers(0)
        steepness = suing.form.steepness(prices.ratios)
        size = np.abs(prices.gap_weights).sum() + multipliers[1:].sum() + prices.score_multipliers @ steepness
        row_size = 0.0
        for function, multiplier in prices.linear_multipliers.items():
            function.require_fit(suing)
            term_size = abs(multiplier) * (function.size + 1)  # with the 1, the multiplier itself cannot be too large
            size += term_size
            if function.row_weights is not None:
                row_size += term_size
    if not ((prices.score_multipliers >= 0).all() and (multipliers >= 0).all() and (prices.ratios > 0).all()):
        raise ValueError("a multiplier is negative or a ratio is not positive")
    if not (size <= LARGEST_SIZE and steepness.max(initial=0) <= LARGEST_SIZE):
        raise ValueError("a multiplier or a ratio is too large to compute with")
    charge = ROUNDING * max(16, suing.sizes.size // 2, len(steepness) + 1) / 16 * size + UNDERFLOW
    return charge + FUNCTION_ROUNDING * len(prices.linear_multipliers) * size + ROW_ROUNDING * len(suing.y) * row_size


def point_lagrangian(rows: DistinctRows, prices: Prices, cut: Cut | None) -> tuple[float, Floats]:
    """Everything that is priced, with the cut in place of the loss: a constant, and the cost of a 1 at each point."""
    lagrangian = prices.lagrangian(rows.suing)
    costs = lagrangian.point_costs(rows)
    if cut is None:
        return lagrangian.constant, costs
    return lagrangian.constant + prices.loss_multiplier * cut.constant, costs + prices.loss_multiplier * cut.slope


def _accurate_sum(terms: Floats) -> float:
    """A sum in which no term is rounded more than 16 times, however many there are."""
    return math.fsum(np.add.reduceat(terms, np.arange(0, len(terms), 16)).tolist())


def trivial_certificates(rows: DistinctRows) -> list[Certificate]:
    """The certificates with no price on any limit. They show that a gap lies within [-1, 1]."""
    return [certify(rows, Prices.unconstrained(rows.suing, sign)) for sign in (0, 1, -1)]


def covered_by_cuts(suing: SuingSet, model: Explainer) -> bool:
    """Whether cuts cover a model: it is logistic or a mixture of such, with margins that are not too large."""
    for member in Mixture.of(model).members:
        margins = member.margins(suing.X)
        if margins is None or not _root_mean_square(suing, margins) <= MAX_MARGIN:
            return False
    return True


def _root_mean_square(suing: SuingSet, values: Floats) -> float:
    return float(np.linalg.norm(values * suing.weighted(np.ones(len(values))) ** 0.5)) / suing.total**0.5


def covers(scope: Scope, constraints: Constraints, claimed: Scope) -> bool:
    """Whether a certificate of this scope may support a claim. A logistic-loss budget narrows any claim."""
    return scope == "any" or claimed == "features" or constraints.with_log_loss
