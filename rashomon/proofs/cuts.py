"""Choose the cuts by which a logistic-loss budget limits a model's predictions.

Any q gives a valid cut (see `Cut`), so nothing here affects soundness. The best q for given prices comes from
minimising, over logistic models, the convex envelope of each point's priced step function plus its loss.
"""

import math

import numpy as np
from scipy.special import entr, logit

from detect.arrays import Floats
from rashomon import effort
from rashomon.master.prices import Prices
from rashomon.master.program import Choices
from rashomon.master.solution import solve_master
from rashomon.problem.goal import Goal
from rashomon.problem.loss import Loss, sigmoid, softplus, weighted_logistic
from rashomon.problem.newton import minimise
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Certificate, Cut
from rashomon.proofs.finding import prove_on_features
from rashomon.proofs.span import Span, find_span

ROUNDED_CORNER = 0.02  # how far fractional predictions stay from 0 and 1, so that the envelope has a gradient


def balanced_cut(whitened: WhitenedRows, span: Span, logits: Floats) -> Cut:
    """The cut nearest to sigmoid(logits) with X'(q - y) = 0, by an unpenalised fit on top of them."""
    loss = weighted_logistic(whitened.mass, whitened.positive_mass, logits)
    theta = minimise(span.Z, loss, np.zeros(span.Z.shape[1]), ridge=0.0, tolerance=1e-14, steps=80)
    fitted = Cut.at(span, sigmoid(logits + span.Z @ theta))
    # The decisions themselves always balance, and take over if the fit did not converge.
    return fitted if fitted.constant > -1e-6 else Cut.at(span, span.positives / span.rows)


class LossProver:
    """Finds certificates under a logistic-loss budget. Making one raises Unconditioned if no cut can be sound."""

    def __init__(self, whitened: WhitenedRows, honest: Floats, scoring_error: float) -> None:
        self.whitened, self.honest = whitened, honest
        self.span = find_span(whitened, scoring_error)
        self.plain = balanced_cut(whitened, self.span, whitened.Z @ honest)

    def prove(self, goal: Goal) -> list[Certificate]:
        """First from the plain fit's cut, then from one made for the goal."""
        found = prove_on_features(self.whitened, goal, self.plain)
        if any(certificate.empties(goal.constraints) for certificate in found):
            return found
        start = max(found, key=lambda certificate: certificate.bound(goal))
        if start.prices.loss_multiplier < 1e-6:
            return found
        cut = balanced_cut(self.whitened, self.span, _best_logits(self.whitened, goal, self.honest, start.prices))
        return found + prove_on_features(self.whitened, goal, cut)


def _best_logits(whitened: WhitenedRows, goal: Goal, theta: Floats, prices: Prices) -> Floats:
    """Column generation on the relaxed problem. A column is a model with fractional predictions."""
    suing = whitened.suing
    margins = whitened.Z @ theta
    rates = [whitened.rates((margins > 0).astype(float)), np.zeros(suing.sizes.size), np.ones(suing.sizes.size)]
    losses = [weighted_logistic(whitened.mass, whitened.positive_mass)(margins)[0], math.log(2), math.log(2)]
    best, best_logits, best_prices = -math.inf, margins, prices
    for _ in range(effort.CUT_ROUNDS):
        constant, slope = prices.line(suing)
        on_loss = max(prices.loss_multiplier, 1e-4)
        envelope = _Envelope(whitened, whitened.point_costs(slope) / on_loss)
        theta = minimise(whitened.Z, envelope.loss(), theta, ridge=1e-9, tolerance=1e-5, steps=12)
        margins = whitened.Z @ theta
        logits, chances, loss = envelope.solution(margins)
        rates.append(whitened.rates(chances))
        losses.append(loss)
        value = constant + on_loss * loss + float(slope @ rates[-1])
        estimate = Certificate.of(suing, prices, "features", None, value).estimate(goal)
        if estimate > best:
            best, best_logits, best_prices = estimate, logits, prices
        solution = solve_master(suing, goal, Choices(np.array(rates).T, np.array(losses), simplex=True), 100.0)
        if solution.value - best < effort.WORTHWHILE:
            break
        # With few columns the master's prices swing widely, so stay close to the best ones so far.
        prices = _between(best_prices, solution.prices)
    return np.clip(best_logits, -30, 30)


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
        self.whitened, self.costs = whitened, costs
        grid = np.linspace(0.5, 1 - 1e-9, 4001)
        crossing = math.log(2) - entr(grid) - entr(1 - grid)
        self.tangent = np.maximum(logit(np.interp(np.abs(costs) / whitened.mass, crossing, grid)), 1e-6)

    def _shares(self, margins: Floats) -> tuple[Floats, Floats]:
        """Each point's share s, and 1 where s is at a limit, so that the envelope is curved."""
        wanted = np.where(margins * self.costs > 0, np.abs(margins) / self.tangent, 1.0)
        shares = np.clip(wanted, ROUNDED_CORNER, 1 - ROUNDED_CORNER)
        # Both sides must agree at m = 0: there the dearer side keeps the least share, and the cheaper the rest.
        return shares, ((shares != wanted) | (wanted == 1.0)).astype(float)

    def solution(self, margins: Floats) -> tuple[Floats, Floats, float]:
        """The logits of q, the fractional predictions, and their relaxed logistic loss."""
        shares, _ = self._shares(margins)
        logits = margins / shares
        mean_softplus = shares * softplus(logits) + (1 - shares) * math.log(2)
        loss = float(self.whitened.mass @ mean_softplus - self.whitened.positive_mass @ margins)
        return logits, np.where(margins > 0, shares, 1 - shares), loss

    def loss(self) -> Loss:
        def evaluate(margins: Floats) -> tuple[float, Floats, Floats]:
            shares, curved = self._shares(margins)
            logits, chances, loss = self.solution(margins)
            q, mass = sigmoid(logits), self.whitened.mass
            curvatures = mass * q * (1 - q) * np.maximum(curved / shares, 0.1)
            return loss + float(self.costs @ chances), mass * q - self.whitened.positive_mass, curvatures

        return evaluate
