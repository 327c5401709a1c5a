"""Choose the cuts by which a logistic-loss budget limits a model's predictions.

Any q gives a valid cut (see `Cut`), so nothing here affects soundness. The best q for given prices comes from
minimising, over logistic models, the convex envelope of each point's priced step function plus its loss.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from detect.arrays import Floats
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.master.prices import Prices
from rashomon.master.program import MasterColumns
from rashomon.master.solution import solve_master
from rashomon.problem.goal import Goal
from rashomon.problem.loss import approximate_logistic, sigmoid, softplus_and_sigmoid, weighted_logistic
from rashomon.problem.newton import gram, minimise, minimise_bfgs
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Certificate, Cut
from rashomon.proofs.relaxation import prove_on_features
from rashomon.proofs.span import Span, find_span
from rashomon.sums import add_unordered, isolated_array

SMOOTHING = 0.004  # how far fractional predictions stay from 0 and 1, so that the envelope has a gradient
LOG_2 = math.log(2)
# A table of margins, and of the loss that a point incurs by crossing the boundary from each.
_MARGINS = np.geomspace(1e-4, 20, 400)
_CROSSING_LOSSES = LOG_2 - entr(sigmoid(_MARGINS)) - entr(sigmoid(-_MARGINS))


def balanced_cut(whitened: WhitenedRows, span: Span, logits: Floats) -> Cut:
    """The cut nearest to q = sigmoid(logits) with X'(q - y) = 0, found by an unpenalised fit on top of the logits."""
    loss = weighted_logistic(whitened.mass, whitened.positive_mass, logits)
    theta = minimise(span.Z, loss, np.zeros(span.Z.shape[1]), ridge=0.0, tolerance=1e-14, steps=80)
    fitted = Cut.at(span, sigmoid(logits + span.Z @ theta))
    # The decisions themselves always balance, and take over if the fit did not converge.
    return fitted if fitted.constant > -1e-6 else Cut.at(span, span.positives / span.rows)


class CutBasis:
    """What all proofs under a logistic-loss budget share. Making one raises IllConditioned if no cut can be sound.

    Attributes:
        honest_theta: The honest logistic model, in whitened coordinates.
        honest_cut: The cut made from that model's probabilities.
    """

    def __init__(self, whitened: WhitenedRows, honest_theta: Floats, scoring_error: float) -> None:
        self.whitened = whitened
        self.honest_theta = honest_theta
        self.span = find_span(whitened, scoring_error)
        self.honest_cut = balanced_cut(whitened, self.span, whitened.Z @ honest_theta)


class _Fit(NamedTuple):
    """The logits of a q, the prices that it was fitted to, and the bound that the two promise."""

    logits: Floats
    prices: Prices
    estimate: float


class CutFitter:
    """Proves goals that differ in delta alone, by column generation on the relaxed problem.

    A column is a model with fractional predictions. The columns, the prices and the fit all serve the next goal too.
    """

    def __init__(self, basis: CutBasis, goal: Goal) -> None:
        whitened = basis.whitened
        self.basis = basis
        self.whitened = whitened
        self.theta = basis.honest_theta
        self.prices: Prices | None = None
        margins = whitened.Z @ self.theta
        loss, _, curvatures = approximate_logistic(whitened.mass, whitened.positive_mass)(margins)
        self.Z = np.asfortranarray(whitened.Z, dtype=np.float32)
        self.inverse_hessian = np.linalg.inv(gram(self.Z, curvatures) + 1e-4 * np.eye(len(self.theta)))

        # The first columns are the honest model and the two constant ones.
        predictions = (margins > 0).astype(float)
        class_count = whitened.suing.sizes.size
        self.rates = [whitened.rates(predictions), np.zeros(class_count), np.ones(class_count)]
        self.losses = [loss, LOG_2, LOG_2]
        self.function_costs = [function.point_costs(whitened) for function in goal.row_functions]
        self.row_terms = [[costs @ predictions, 0.0, costs.sum()] for costs in self.function_costs]

    def prove(self, goal: Goal) -> list[Certificate]:
        """Certificates from a cut that is fitted to the goal. The honest model's cut gives the first prices."""

        def any_is_empty() -> bool:
            return any(certificate.empties(goal.constraints) for certificate in certificates)

        certificates = []
        if self.prices is None:
            certificates = prove_on_features(self.whitened, goal, self.basis.honest_cut)
            start = max(certificates, key=lambda certificate: certificate.bound(goal))
            if any_is_empty() or start.prices.loss_multiplier < 1e-6:
                return certificates
            self.prices = start.prices
        fit = self._fit(goal, self.prices)
        cut = balanced_cut(self.whitened, self.basis.span, np.clip(fit.logits, -30, 30))
        certificates += prove_on_features(self.whitened, goal, cut, fit.prices)
        # The prices of a goal that cannot be met are all penalty, and would be a poor start for the next.
        self.prices = None if any_is_empty() else fit.prices
        return certificates

    def _fit(self, goal: Goal, prices: Prices) -> _Fit:
        """The best q that column generation finds, starting from these prices."""
        best = None
        for _ in range(effort.CUT_ROUNDS):
            fit = self._add_master_column(goal, prices)
            if best is None or fit.estimate > best.estimate:
                best = fit
            row_terms = [np.array(terms) for terms in self.row_terms]
            columns = MasterColumns(np.array(self.rates).T, np.array(self.losses), simplex=True, row_terms=row_terms)
            solution = solve_master(self.whitened.suing, goal, columns, 100.0)
            if solution.value - best.estimate < effort.CUT_TOLERANCE:
                break
            # With few columns the master's prices swing widely, so stay close to the best ones so far.
            prices = _step_toward(best.prices, solution.prices)
        assert best is not None
        return best

    def _add_master_column(self, goal: Goal, prices: Prices) -> _Fit:
        """One step of column generation: fit the relaxed model that is cheapest by these prices, for the master.

        It starts from `theta`, and updates that. The bound in the fit is an estimate that only serves to choose a cut.
        """
        whitened = self.whitened
        lagrangian = prices.lagrangian(whitened.suing)
        costs = lagrangian.point_costs(whitened)
        loss_multiplier = max(prices.loss_multiplier, 1e-4)
        envelope = _Envelope(whitened, costs / loss_multiplier)
        self.theta = minimise_bfgs(
            self.Z,
            envelope,
            self.theta,
            self.inverse_hessian,
            tolerance=effort.CUT_FIT_TOLERANCE / loss_multiplier,
            passes=effort.CUT_FIT_PASSES,
        )
        logits, predictions, loss = envelope.solution(self.Z @ self.theta.astype(np.float32))
        self.rates.append(whitened.rates(predictions))
        self.losses.append(loss)
        for terms, function_costs in zip(self.row_terms, self.function_costs, strict=True):
            terms.append(function_costs @ predictions)
        # Where a row's cost depends on its class alone, the short sum over the classes equals that over the points.
        cost = lagrangian.rate_slopes @ self.rates[-1] if lagrangian.row_weights is None else costs @ predictions
        value = lagrangian.constant + loss_multiplier * loss + float(cost)
        return _Fit(logits, prices, Certificate.of(whitened.suing, prices, "features", None, value).estimate(goal))


def _step_toward(centre: Prices, target: Prices) -> Prices:
    """Prices at most half way from `centre` to `target`, and no further from `centre` than a quarter of its size."""
    functions = dict.fromkeys([*centre.linear_multipliers, *target.linear_multipliers])

    def all_multipliers(prices: Prices) -> Floats:
        return np.append(prices.multipliers(0), [prices.linear_multipliers.get(key, 0.0) for key in functions])

    distance = np.abs(all_multipliers(target) - all_multipliers(centre)).sum() / np.abs(all_multipliers(centre)).sum()
    share = min(0.5, 0.25 / max(float(distance), 1e-9))
    near = centre.scaled(1 - share)
    far = target.scaled(share)
    score_multipliers = near.score_multipliers + far.score_multipliers
    far_share = (far.score_multipliers / np.maximum(score_multipliers, 1e-300))[:, None]
    return Prices(
        gap_weights=near.gap_weights + far.gap_weights,
        score_multipliers=score_multipliers,
        ratios=(1 - far_share) * near.ratios + far_share * far.ratios,
        fidelity_multiplier=near.fidelity_multiplier + far.fidelity_multiplier,
        loss_multiplier=near.loss_multiplier + far.loss_multiplier,
        linear_multipliers={
            key: near.linear_multipliers.get(key, 0.0) + far.linear_multipliers.get(key, 0.0) for key in functions
        },
    )


class _Envelope:
    """The convex envelope in the margin m of mass * logistic loss + cost * [m > 0], summed over the points.

    A point's prediction may be fractional: a share s of it has margin m / s, and the rest sits on the boundary,
    on the cheaper side. On the dearer side, the best s is m over the *break-even* margin, at which crossing just pays.
    """

    def __init__(self, whitened: WhitenedRows, costs: Floats) -> None:
        break_even = np.interp(np.abs(costs) / whitened.mass, _CROSSING_LOSSES, _MARGINS)
        self.arrays = (whitened.mass, whitened.positive_mass, costs, break_even)

    def __call__(self, margins: Floats) -> tuple[float, Floats]:
        """The envelope's value, and its slope in each margin."""
        loss, cost, slopes, _, _ = _evaluate_envelope(margins, *self.arrays)
        return loss + cost, slopes

    def solution(self, margins: Floats) -> tuple[Floats, Floats, float]:
        """The logits of q, the fractional predictions, and their relaxed logistic loss."""
        loss, _, _, logits, predictions = _evaluate_envelope(margins, *self.arrays)
        return logits, predictions, loss


@compiled
def _evaluate_envelope(
    margins: Floats, mass: Floats, positive_mass: Floats, costs: Floats, break_even: Floats
) -> tuple[float, float, Floats, Floats, Floats]:
    """The total relaxed loss and cost, and each point's slope, logit of q and fractional prediction."""
    loss = 0.0
    cost = 0.0
    slopes = isolated_array(len(mass))
    logits = isolated_array(len(mass))
    predictions = isolated_array(len(mass))
    for point in range(len(mass)):
        margin = margins[point]
        best_share = abs(margin) / break_even[point]
        # Both sides must agree at m = 0: there the dearer side keeps the least share, and the cheaper the rest.
        share = min(max(best_share if margin * costs[point] > 0 else 1.0, SMOOTHING), 1 - SMOOTHING)
        logit = margin / share
        prediction = share if margin > 0 else 1 - share
        softplus, q = softplus_and_sigmoid(logit)
        loss = add_unordered(
            loss, mass[point] * (share * softplus + (1 - share) * LOG_2) - positive_mass[point] * margin
        )
        cost = add_unordered(cost, costs[point] * prediction)
        slope = mass[point] * q - positive_mass[point]
        slopes[point] = slope
        logits[point] = logit
        predictions[point] = prediction
    return loss, cost, slopes, logits, predictions
