"""Certificates: multipliers from which anyone can recompute a bound with plain arithmetic.

For every explainer that a certificate covers,

    gap_weights . group rates + sum(score_multipliers) score + fidelity_multiplier error + loss_multiplier loss >= value

and `value` is a minimum that puts each rate, or each point's prediction, at 0 or 1. Nothing here calls a solver.
`ratios.py` says how that bounds a ratio.
Rounding is charged against every bound, by the error bounds that `docs/method.md` derives.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import entr

from detect.arrays import Floats
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.explainer import Explainer, Mixture
from rashomon.problem.goal import ENDS, ERROR, LOG_LOSS, Constraints, Goal
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.ratios import LEVELS, ON_THE_GAP, from_the_level, ratio_terms
from rashomon.proofs.span import Span

EMPTY_MARGIN = 1e-9  # how far above 0 a bound on nothing must be to prove a cell empty
ROUNDING = 1e-13  # taken off each value for every unit of size in its terms, with up to 16 groups and events
LAST_ROUNDING = 1e-14  # the same for the few operations that turn a value into a bound
UNDERFLOW = 1e-300  # taken off as well, for the terms that are too small to have a relative error
LARGEST_SIZE = 1e290  # past this a term could overflow
MAX_MARGIN = 1e6  # a cut covers logistic models whose margins have a root mean square up to this

# `any`: every explainer. `features`: those that give equal rows equal predictions. A cut narrows it to logistic ones.
Scope = Literal["any", "features"]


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
        mass, entropy = span.rows / span.rows.sum(), entr(q) + entr(1 - q)
        crossing = mass * np.maximum(math.log(2) - entropy, 0)
        charge = MAX_MARGIN * span.imbalance(q) + span.scoring_error
        return cls(q, _total(mass * entropy + crossing * (q > 0.5)) - charge, np.where(q > 0.5, -crossing, crossing))


@dataclass(frozen=True, eq=False)
class Certificate:
    """Prices and the value that they prove. Make one with `certify`. Under a ratio it has its `ratio_terms` too."""

    prices: Prices
    scope: Scope
    cut: Cut | None
    value: float
    ratio_terms: Floats | None = None

    @classmethod
    def of(cls, suing: SuingSet, prices: Prices, scope: Scope, cut: Cut | None, value: float) -> "Certificate":
        return cls(prices, scope, cut, value, ratio_terms(prices, value, suing) if suing.measure.ratio else None)

    @cached_property
    def terms(self) -> Floats:
        """For each sign of the gap (0, +1, -1): the multipliers in the order of the caps, then the value."""
        if self.ratio_terms is not None:
            return self.ratio_terms
        return np.array([[*self.prices.multipliers(sign), self.value] for sign in (0, 1, -1)])

    def bound(self, goal: Goal) -> float:
        return float(bounds(self.terms[None], goal)[0])

    def value_at(self, constraints: Constraints) -> float:
        """The value less each multiplier times its cap. For an end of a range of differences, that is the bound."""
        caps = constraints.caps()
        caps[ERROR] = min(caps[ERROR], 1)
        paid_for = caps if self.ratio_terms is None else np.maximum(caps - self.terms[0, LEVELS], 0)
        return self.value - float(self.terms[0, :4] @ np.where(np.isfinite(caps), paid_for, 0))

    def estimate(self, goal: Goal) -> float:
        """The bound, were the value true. It only steers, and so goes on below a ratio's level."""
        caps, own = goal.constraints.caps(), self.terms[goal.sign]
        if self.ratio_terms is None:
            return self.value - float(own[:4][np.isfinite(caps)] @ caps[np.isfinite(caps)])
        return self.value_at(goal.constraints) + own[LEVELS][0] * (goal.objective in ENDS)

    def empties(self, constraints: Constraints) -> bool:
        return self.bound(Goal("nothing", constraints)) == math.inf


def bounds(terms: Floats, goal: Goal) -> Floats:
    """Each certificate's lower bound on the goal's objective, over all that it covers within the goal's limits.

    `terms` stacks the certificates' own. A bound is infinite if a certificate shows that there is nothing within
    the limits, and minus infinity if it shows nothing.
    """
    multipliers, values = terms[:, goal.sign, :4].copy(), terms[:, goal.sign, 4]
    weights, caps = np.full(len(terms), float(goal.objective != "nothing")), goal.constraints.caps()
    if of_a_ratio := terms.shape[-1] > ON_THE_GAP:
        weights, caps = terms[:, goal.sign, ON_THE_GAP], np.maximum(caps - terms[:, goal.sign, LEVELS], 0)
    if goal.minimised is not None:
        weights = multipliers[:, goal.minimised].copy()
        multipliers[:, goal.minimised] = 0
    with np.errstate(over="ignore"):
        spent = multipliers * np.where(multipliers > 0, caps, 0)
        excess = values - spent.sum(1) - LAST_ROUNDING * (np.abs(values) + np.abs(spent).sum(1)) - UNDERFLOW
        total = multipliers.sum(1)
        unweighted = np.where((total > 0) & (excess > EMPTY_MARGIN * total), math.inf, -math.inf)
        excess = np.minimum(excess, LARGEST_SIZE * weights)  # so that a tiny weight cannot make the quotient overflow
        found = np.divide(excess, weights, out=unweighted, where=weights > 0) - UNDERFLOW
    if of_a_ratio:
        found = from_the_level(terms[:, goal.sign], found, goal)
    # A spread or an error is never negative, and a goal counts a negative score as 0.
    return found if goal.minimised is None else np.maximum(found, 0)


def certify(rows: DistinctRows, prices: Prices, scope: Scope = "any", cut: Cut | None = None) -> Certificate:
    """Work out what these prices prove. Raises ValueError if they are not valid multipliers."""
    with np.errstate(all="ignore"):
        multipliers = prices.multipliers(0)
        steepest = rows.suing.form.steepness(prices.ratios)
        size = np.abs(prices.gap_weights).sum() + multipliers[1:].sum() + prices.score_multipliers @ steepest
    if not ((prices.score_multipliers >= 0).all() and (multipliers >= 0).all() and (prices.ratios > 0).all()):
        raise ValueError("a multiplier is negative or a ratio is not positive")
    if not (size <= LARGEST_SIZE and steepest.max(initial=0) <= LARGEST_SIZE):
        raise ValueError("a multiplier or a ratio is too large to compute with")
    if multipliers[LOG_LOSS] == 0:
        cut = None
    elif cut is None or scope != "features":
        raise ValueError("a price on the logistic loss needs a cut, and covers models on these features only")
    constant, costs = point_line(rows, prices, cut) if scope == "features" else prices.line(rows.suing)
    # Weights that do not quite sum to 0 would otherwise prove something of the overall rate.
    suing = rows.suing
    imbalance = np.abs(prices.gap_weights.reshape(-1, len(suing.names)).sum(1)).sum() * (not suing.measure.ratio)
    charge = ROUNDING * max(16, suing.sizes.size // 2, len(steepest) + 1) / 16 * size + UNDERFLOW
    value = float(constant + _total(np.minimum(costs, 0)) - imbalance - charge)
    return Certificate.of(suing, prices, scope, cut, value)


def point_line(rows: DistinctRows, prices: Prices, cut: Cut | None) -> tuple[float, Floats]:
    """All that is priced, as constant + costs . predictions, with one prediction for each point."""
    constant, slope = prices.line(rows.suing)
    costs = rows.point_costs(slope)
    if cut is None:
        return constant, costs
    return constant + prices.loss_multiplier * cut.constant, costs + prices.loss_multiplier * cut.slope


def _total(terms: Floats) -> float:
    """A sum in which no term is rounded more than 16 times, however many there are."""
    return math.fsum(np.add.reduceat(terms, np.arange(0, len(terms), 16)).tolist())


def trivial(rows: DistinctRows) -> list[Certificate]:
    """Certificates with no price on any limit: a gap lies within [-1, 1]."""
    return [certify(rows, Prices.free(rows.suing, sign)) for sign in (0, 1, -1)]


def covered_by_cuts(suing: SuingSet, model: Explainer) -> bool:
    """Whether cuts cover a model: it is logistic or a mixture of such, with margins that are not too large."""
    margins = (member.margins(suing.X) for member in Mixture.of(model).members)
    return all(own is not None and _root_mean_square(suing, own) <= MAX_MARGIN for own in margins)


def _root_mean_square(suing: SuingSet, values: Floats) -> float:
    return float(np.linalg.norm(values * suing.weighted(np.ones(len(values))) ** 0.5)) / suing.total**0.5


def covers(scope: Scope, constraints: Constraints, claimed: Scope) -> bool:
    """Whether a certificate of this scope may support a claim. A logistic-loss budget narrows any claim."""
    return scope == "any" or claimed == "features" or constraints.with_log_loss
