"""Certificates: multipliers from which anyone can recompute a bound with plain arithmetic.

For every explainer that a certificate covers,

    gap_weights . group rates + sum(score_multipliers) score + fidelity_multiplier error + loss_multiplier loss >= value

and `value` is a minimum that puts each rate, or each point's prediction, at 0 or 1. Nothing here calls a solver.
Rounding is charged against every bound, by the error bounds that `docs/method.md` derives.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import entr

from detect.arrays import Floats
from detect.measures.base import gap_weights
from rashomon.families.logistic.model import Logistic
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import LOG_LOSS, Constraints, Goal
from rashomon.problem.mixture import Mixture
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.span import Span

EMPTY_MARGIN = 1e-9  # how far above 0 a bound on nothing must be to prove a cell empty
ROUNDING = 1e-13  # taken off each value for every unit of size in its terms, with up to 16 groups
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
class Prices:
    """Multipliers on the gap, the score, the error and the logistic loss.

    Attributes:
        gap_weights: One for each group, summing to 0. (1, -1, 0, ...) is the gap itself.
        score_multipliers: One for each of the detector's comparisons.
        ratios: [comparison, term], the ratios of the supporting line that stands in for each score.
    """

    gap_weights: Floats
    score_multipliers: Floats
    ratios: Floats
    fidelity_multiplier: float
    loss_multiplier: float

    @classmethod
    def free(cls, suing: SuingSet, sign: int = 0) -> "Prices":
        """No price on any limit."""
        shape = suing.form.p.shape
        return cls(sign * gap_weights(len(suing.names)), np.zeros(shape[0]), np.ones(shape), 0.0, 0.0)

    def multipliers(self, sign: int) -> Floats:
        """The multipliers in the order of `Constraints.caps()`, once `sign` times the gap is set aside."""
        rest = self.gap_weights - sign * gap_weights(len(self.gap_weights))
        # Rates lie in [0, 1], so weights that sum to 0 give at most their positive part times the spread.
        on_spread = np.maximum(rest, 0).sum()
        return np.array([on_spread, self.score_multipliers.sum(), self.fidelity_multiplier, self.loss_multiplier])

    def line(self, suing: SuingSet) -> tuple[float, Floats]:
        """All but the logistic loss, as constant + slope . rates. This is how the score shapes the oracle's costs."""
        score_constant, score_slope = (self.score_multipliers @ part for part in suing.form.lines(self.ratios))
        error_constant, error_slope = suing.error_line
        slope = self.gap_weights @ suing.group_lines + score_slope + self.fidelity_multiplier * error_slope
        return float(score_constant) + self.fidelity_multiplier * error_constant, slope

    def scaled(self, factor: float) -> "Prices":
        return replace(
            self,
            gap_weights=self.gap_weights * factor,
            score_multipliers=self.score_multipliers * factor,
            fidelity_multiplier=self.fidelity_multiplier * factor,
            loss_multiplier=self.loss_multiplier * factor,
        )

    def on_the_gap(self) -> "Prices":
        """With two groups, the same prices scaled to weigh the gap by exactly 1, so that they bound an end."""
        weight = float(self.gap_weights[0])
        if len(self.gap_weights) > 2 or abs(weight) < 1e-6:
            return self
        return replace(self.scaled(1 / abs(weight)), gap_weights=np.sign(weight) * np.array([1.0, -1.0]))


@dataclass(frozen=True, eq=False)
class Certificate:
    """Prices and the value that they prove. Make one with `certify`."""

    prices: Prices
    scope: Scope
    cut: Cut | None
    value: float

    @cached_property
    def terms(self) -> Floats:
        """For each sign of the gap (0, +1, -1): the multipliers in the order of the caps, then the value."""
        return np.array([[*self.prices.multipliers(sign), self.value] for sign in (0, 1, -1)])

    def bound(self, goal: Goal) -> float:
        return float(bounds(self.terms[None], goal)[0])

    def value_at(self, constraints: Constraints) -> float:
        """The value less each multiplier times its cap. For an end of a range, that is the bound itself."""
        caps = replace(constraints, min_fidelity=constraints.min_fidelity or 0.0).caps()
        return self.value - float(self.prices.multipliers(0) @ np.where(np.isfinite(caps), caps, 0))

    def empties(self, constraints: Constraints) -> bool:
        return self.bound(Goal("nothing", constraints)) == math.inf


def bounds(terms: Floats, goal: Goal) -> Floats:
    """Each certificate's lower bound on the goal's objective, over all that it covers within the goal's limits.

    `terms` stacks the certificates' own. A bound is infinite if a certificate shows that there is nothing within
    the limits, and minus infinity if it shows nothing.
    """
    multipliers, values = terms[:, goal.sign, :-1].copy(), terms[:, goal.sign, -1]
    weights = np.full(len(terms), float(goal.objective != "nothing"))
    if goal.minimised is not None:
        weights = multipliers[:, goal.minimised].copy()
        multipliers[:, goal.minimised] = 0
    with np.errstate(over="ignore"):
        spent = multipliers * np.where(multipliers > 0, goal.constraints.caps(), 0)
        excess = values - spent.sum(1) - LAST_ROUNDING * (np.abs(values) + np.abs(spent).sum(1)) - UNDERFLOW
        total = multipliers.sum(1)
        unweighted = np.where((total > 0) & (excess > EMPTY_MARGIN * total), math.inf, -math.inf)
        excess = np.minimum(excess, LARGEST_SIZE * weights)  # so that a tiny weight cannot make the quotient overflow
        found = np.divide(excess, weights, out=unweighted, where=weights > 0) - UNDERFLOW
    # A spread, a score or an error is never negative.
    return found if goal.minimised is None else np.maximum(found, 0)


def certify(whitened: WhitenedRows, prices: Prices, scope: Scope = "any", cut: Cut | None = None) -> Certificate:
    """Work out what these prices prove. Raises ValueError if they are not valid multipliers."""
    with np.errstate(all="ignore"):
        multipliers = prices.multipliers(0)
        steepest = whitened.suing.form.steepness(prices.ratios)
        size = np.abs(prices.gap_weights).sum() + multipliers[1:].sum() + prices.score_multipliers @ steepest
    if not ((prices.score_multipliers >= 0).all() and (multipliers >= 0).all() and (prices.ratios > 0).all()):
        raise ValueError("a multiplier is negative or a ratio is not positive")
    if not (size <= LARGEST_SIZE and steepest.max() <= LARGEST_SIZE):
        raise ValueError("a multiplier or a ratio is too large to compute with")
    if multipliers[LOG_LOSS] == 0:
        cut = None
    elif cut is None or scope != "features":
        raise ValueError("a price on the logistic loss needs a cut, and covers models on these features only")
    constant, costs = prices.line(whitened.suing)
    if scope == "features":
        costs = whitened.point_costs(costs)
    if cut is not None:
        constant += prices.loss_multiplier * cut.constant
        costs = costs + prices.loss_multiplier * cut.slope
    # Weights that do not quite sum to 0 would otherwise prove something of the overall rate.
    imbalance = abs(prices.gap_weights.sum())
    charge = ROUNDING * max(16, len(prices.gap_weights), len(steepest) + 1) / 16 * size + UNDERFLOW
    return Certificate(prices, scope, cut, float(constant + _total(np.minimum(costs, 0)) - imbalance - charge))


def _total(terms: Floats) -> float:
    """A sum in which no term is rounded more than 16 times, however many there are."""
    return math.fsum(np.add.reduceat(terms, np.arange(0, len(terms), 16)).tolist())


def trivial(whitened: WhitenedRows) -> list[Certificate]:
    """Certificates with no price on any limit: a gap lies within [-1, 1]."""
    return [certify(whitened, Prices.free(whitened.suing, sign)) for sign in (0, 1, -1)]


def within_small_print(suing: SuingSet, model: Explainer | None) -> bool:
    """Whether cuts cover a model: it is logistic or a mixture of such, with margins that are not too large."""
    return model is not None and all(
        isinstance(member, Logistic) and np.linalg.norm(member.margins(suing.X)) <= MAX_MARGIN * len(suing.y) ** 0.5
        for member in Mixture.of(model).members
    )


def covers(scope: Scope, constraints: Constraints, claimed: Scope) -> bool:
    """Whether a certificate of this scope may support a claim. A logistic-loss budget narrows any claim."""
    return scope == "any" or claimed == "features" or constraints.max_log_loss is not None
