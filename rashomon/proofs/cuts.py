"""Choose the cuts by which a logistic-loss budget limits a model's predictions.

Any q gives a valid cut (see `Cut`), so nothing here affects soundness. The best q for given prices comes from
minimising, over logistic models, the convex envelope of each point's priced step function plus its loss.
"""

import math

import numpy as np
from scipy.special import entr

from detect.arrays import Floats
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.master.prices import Prices
from rashomon.master.program import Choices
from rashomon.master.solution import solve_master
from rashomon.problem.goal import Goal
from rashomon.problem.loss import sigmoid, weighted_logistic
from rashomon.problem.newton import gram, minimise, minimise_roughly
from rashomon.problem.quick_loss import quick_logistic, softplus_and_sigmoid
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Certificate, Cut
from rashomon.proofs.finding import prove_on_features
from rashomon.proofs.span import Span, find_span
from rashomon.sums import apart, plus

ROUNDED_CORNER = 0.004  # how far fractional predictions stay from 0 and 1, so that the envelope has a gradient
LOG_2 = math.log(2)
_TANGENTS = np.geomspace(1e-4, 20, 400)  # margins, and what a point loses by crossing the boundary from each
_CROSSING = LOG_2 - entr(sigmoid(_TANGENTS)) - entr(sigmoid(-_TANGENTS))


def balanced_cut(whitened: WhitenedRows, span: Span, logits: Floats) -> Cut:
    """The cut nearest to sigmoid(logits) with X'(q - y) = 0, by an unpenalised fit on top of them."""
    loss = weighted_logistic(whitened.mass, whitened.positive_mass, logits)
    theta = minimise(span.Z, loss, np.zeros(span.Z.shape[1]), ridge=0.0, tolerance=1e-14, steps=80)
    fitted = Cut.at(span, sigmoid(logits + span.Z @ theta))
    # The decisions themselves always balance, and take over if the fit did not converge.
    return fitted if fitted.constant > -1e-6 else Cut.at(span, span.positives / span.rows)


class CutBasis:
    """What all proofs under a logistic-loss budget share. Making one raises Unconditioned if no cut can be sound."""

    def __init__(self, whitened: WhitenedRows, honest: Floats, scoring_error: float) -> None:
        self.whitened, self.honest = whitened, honest
        self.span = find_span(whitened, scoring_error)
        self.plain = balanced_cut(whitened, self.span, whitened.Z @ honest)


class CutFitter:
    """Proves goals that differ in delta alone, by column generation on the relaxed problem.

    A column is a model with fractional predictions. The columns, the prices and the fit all serve the next goal too.
    """

    def __init__(self, basis: CutBasis) -> None:
        self.basis, self.whitened, self.theta = basis, basis.whitened, basis.honest
        self.prices: Prices | None = None
        whitened, classes = self.whitened, self.whitened.suing.sizes.size
        margins = whitened.Z @ self.theta
        loss, _, curvatures = quick_logistic(whitened.mass, whitened.positive_mass)(margins)
        self.Z = np.asfortranarray(whitened.Z, dtype=np.float32)
        self.inverse = np.linalg.inv(gram(self.Z, curvatures) + 1e-4 * np.eye(len(self.theta)))
        self.rates = [whitened.rates((margins > 0).astype(float)), np.zeros(classes), np.ones(classes)]
        self.losses = [loss, LOG_2, LOG_2]

    def prove(self, goal: Goal) -> list[Certificate]:
        """From a cut that is made for the goal. The plain fit's cut gives the first prices."""
        found = []
        if self.prices is None:
            found = prove_on_features(self.whitened, goal, self.basis.plain)
            start = max(found, key=lambda certificate: certificate.bound(goal))
            if any(one.empties(goal.constraints) for one in found) or start.prices.loss_multiplier < 1e-6:
                return found
            self.prices = start.prices
        logits, prices = self._fit(goal, self.prices)
        cut = balanced_cut(self.whitened, self.basis.span, np.clip(logits, -30, 30))
        found += prove_on_features(self.whitened, goal, cut, prices)
        # The prices of a goal that cannot be met are all penalty.
        self.prices = None if any(one.empties(goal.constraints) for one in found) else prices
        return found

    def _fit(self, goal: Goal, prices: Prices) -> tuple[Floats, Prices]:
        """The logits of the best q, and its prices."""
        whitened, suing, best = self.whitened, self.whitened.suing, None
        for _ in range(effort.CUT_ROUNDS):
            constant, slope = prices.line(suing)
            on_loss = max(prices.loss_multiplier, 1e-4)
            envelope = _Envelope(whitened, whitened.point_costs(slope) / on_loss)
            self.theta = minimise_roughly(
                self.Z,
                envelope,
                self.theta,
                self.inverse,
                tolerance=effort.CUT_GAIN / on_loss,
                passes=effort.CUT_PASSES,
            )
            logits, chances, loss = envelope.solution(self.Z @ self.theta.astype(np.float32))
            self.rates.append(whitened.rates(chances))
            self.losses.append(loss)
            value = constant + on_loss * loss + float(slope @ self.rates[-1])
            estimate = Certificate.of(suing, prices, "features", None, value).estimate(goal)
            if best is None or estimate > best[0]:
                best = estimate, logits, prices
            columns = Choices(np.array(self.rates).T, np.array(self.losses), simplex=True)
            solution = solve_master(suing, goal, columns, 100.0)
            if solution.value - best[0] < effort.CUT_SETTLED:
                break
            # With few columns the master's prices swing widely, so stay close to the best ones so far.
            prices = _between(best[2], solution.prices)
        assert best is not None
        return best[1:]


def _between(centre: Prices, new: Prices) -> Prices:
    distance = np.abs(new.multipliers(0) - centre.multipliers(0)).sum() / centre.multipliers(0).sum()
    share = min(0.5, 0.25 / max(float(distance), 1e-9))
    near, far = centre.scaled(1 - share), new.scaled(share)
    on_scores = near.score_multipliers + far.score_multipliers
    far_share = (far.score_multipliers / np.maximum(on_scores, 1e-300))[:, None]
    return Prices(
        near.gap_weights + far.gap_weights,
        on_scores,
        (1 - far_share) * near.ratios + far_share * far.ratios,
        near.fidelity_multiplier + far.fidelity_multiplier,
        near.loss_multiplier + far.loss_multiplier,
    )


class _Envelope:
    """The convex envelope in the margin m of mass * logistic loss + cost * [m > 0], at each point.

    A point's prediction may be fractional: a share s of it has margin m / s, and the rest sits on the boundary,
    on the cheaper side. On the dearer side, the best s is m over the margin at which crossing just pays.
    """

    def __init__(self, whitened: WhitenedRows, costs: Floats) -> None:
        tangents = np.interp(np.abs(costs) / whitened.mass, _CROSSING, _TANGENTS)
        self.given = whitened.mass, whitened.positive_mass, costs, tangents

    def __call__(self, margins: Floats) -> tuple[float, Floats]:
        loss, cost, slopes, _, _ = _relaxed(margins, *self.given)
        return loss + cost, slopes

    def solution(self, margins: Floats) -> tuple[Floats, Floats, float]:
        """The logits of q, the fractional predictions, and their relaxed logistic loss."""
        loss, _, _, logits, chances = _relaxed(margins, *self.given)
        return logits, chances, loss


@compiled
def _relaxed(
    margins: Floats, mass: Floats, positive_mass: Floats, costs: Floats, tangents: Floats
) -> tuple[float, float, Floats, Floats, Floats]:
    loss, cost, slopes, logits, chances = 0.0, 0.0, apart(len(mass)), apart(len(mass)), apart(len(mass))
    for at in range(len(mass)):
        margin, wanted = margins[at], abs(margins[at]) / tangents[at]
        # Both sides must agree at m = 0: there the dearer side keeps the least share, and the cheaper the rest.
        share = min(max(wanted if margin * costs[at] > 0 else 1.0, ROUNDED_CORNER), 1 - ROUNDED_CORNER)
        logit, chance = margin / share, share if margin > 0 else 1 - share
        softplus, q = softplus_and_sigmoid(logit)
        loss = plus(loss, mass[at] * (share * softplus + (1 - share) * LOG_2) - positive_mass[at] * margin)
        cost = plus(cost, costs[at] * chance)
        slopes[at], logits[at], chances[at] = mass[at] * q - positive_mass[at], logit, chance
    return loss, cost, slopes, logits, chances
