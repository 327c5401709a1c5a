"""Move one model a long way: SLSQP on the problem with a sigmoid in place of the step function."""

import math
from itertools import pairwise, permutations

import numpy as np
import scipy

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon import effort
from rashomon.families.logistic.local.neighbourhood import Neighbourhood, sampled, without_scaling
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD, Goal
from rashomon.problem.loss import sigmoid, weighted_logistic
from rashomon.problem.whitening import WhitenedRows

PENALTY = 100.0  # the price on breaking a constraint
DRAG = 0.005  # a cost on the step's length, without which it would follow the sample's noise
FEWEST = 20  # rows. A ratio is taken over no fewer, since it swings wildly as a model comes to approve no one.
GAP = -1  # the signed gap, beside the positions of `Constraints.caps()`


def descend(whitened: WhitenedRows, goal: Goal, theta: Floats, share: float, rng: np.random.Generator) -> Floats:
    """A better model, by a sigmoid that is wide enough to blur the predictions of about `share` of the rows."""
    # The logistic loss is taken over all rows in any case, so beside it a larger sample costs little.
    size = max(effort.DESCENT_COHORTS * (4 if goal.constraints.with_log_loss else 1), len(whitened.cohort_rows) // 50)
    near = sampled(whitened, theta, share, size, rng)
    problem = _Smoothed(whitened, goal, theta, near, share)
    start = np.zeros(len(theta) + 2)
    values = problem.figures(start)[0]
    start[-2:] = values[problem.is_objective].max(), values[~problem.is_objective].max(initial=0)
    cost = np.concatenate([np.zeros(len(theta)), [1, PENALTY]])
    drag = np.concatenate([np.full(len(theta), DRAG), [0, 0]])
    with np.errstate(all="ignore"):  # a wild trial step may overflow
        found = scipy.optimize.minimize(
            lambda x: cost @ x + drag @ x**2 / 2,
            start,
            jac=lambda x: cost + drag * x,
            method="SLSQP",
            constraints={"type": "ineq", "fun": problem.room, "jac": problem.room_jacobian},
            options={"maxiter": effort.DESCENT_STEPS, "ftol": 2e-4 * share},
        )
    return theta + found.x[:-2] @ problem.basis if np.abs(found.x).max() < 1e3 else theta


class _Smoothed:
    """The goal as smooth inequalities in x = (step, objective, slack). One slack, at a price, relaxes every limit."""

    def __init__(self, whitened: WhitenedRows, goal: Goal, theta: Floats, near: Neighbourhood, share: float) -> None:
        suing = whitened.suing
        self.whitened, self.near = whitened, near
        self.temperature = 0.4 * near.width
        self.sizes, self.edge = suing.class_sizes, np.minimum(0.3 * suing.unit / suing.class_sizes, 0.3)
        basis = np.linalg.inv(np.linalg.cholesky(near.metric))
        if not goal.constraints.with_log_loss:
            basis = without_scaling(basis, theta, near.metric)
        # SLSQP starts from unit curvature, which in these units is about right.
        self.basis = basis * near.width / math.sqrt(share)
        self.classes = [slice(*ends) for ends in pairwise(near.starts)]
        # Shift the smoothed counts so that they are the true ones at the start.
        blur = near.weights * ((near.margins > 0) - sigmoid(near.margins / self.temperature))
        self.unseen = near.unseen + np.array([blur[part].sum() for part in self.classes])

        lines, by_part = suing.group_lines, suing.group_lines.reshape(-1, len(suing.names), suing.sizes.size)
        # For each quantity, the pairs of groups' lines of which it is the first's lead over the second.
        pairs = {
            GAP: [lines[:2][:: goal.sign or 1]],
            SPREAD: [pair for own in by_part for pair in permutations(own, 2)],
            SCORE: [(lines[0], other) for other in lines[1:]],
        }
        self.pairs = {quantity: np.array(own).swapaxes(0, 1) for quantity, own in pairs.items()}
        self.fewest = FEWEST * suing.unit / suing.sizes.sum((0, 2)).min()
        heights = {GAP: 1, SPREAD: self.pairs[SPREAD].shape[1], SCORE: suing.form.shape[0], ERROR: 1, LOG_LOSS: 1}
        caps = goal.constraints.caps()
        objective = GAP if goal.minimised is None else goal.minimised
        self.used = sorted({objective, *np.flatnonzero(np.isfinite(caps)).tolist()})
        quantities = np.repeat(self.used, [heights[at] for at in self.used])
        self.is_objective = quantities == objective
        self.levels = np.where(self.is_objective, 0, caps[quantities]) - (quantities == ERROR) * suing.error_line[0]
        # A ratio is put into the units of a difference, for which the step's length and the penalty are made.
        in_ratios = np.isin(quantities, [GAP, SPREAD, *[SCORE] * isinstance(suing.form, RatioForm)])
        positives = near.unseen + np.array([near.weights[part] @ (near.margins[part] > 0) for part in self.classes])
        highest = max((lines @ (positives / self.sizes)).max(), self.fewest)
        self.units = np.where(in_ratios & suing.measure.ratio, highest, 1)
        self._last: tuple[bytes, Floats, Floats] | None = None

    def figures(self, x: Floats) -> tuple[Floats, Floats]:
        """Each quantity less its cap, and the Jacobian in the step."""
        key = x[:-2].tobytes()
        if self._last is None or self._last[0] != key:
            self._last = (key, *self._figures(x[:-2] @ self.basis))
        return self._last[1:]

    def room(self, x: Floats) -> Floats:
        return np.append(np.where(self.is_objective, x[-2], x[-1]) - self.figures(x)[0], x[-1])

    def room_jacobian(self, x: Floats) -> Floats:
        jacobian = np.zeros((len(self.levels) + 1, len(x)))
        jacobian[:-1, :-2] = -self.figures(x)[1]
        jacobian[:-1, -2], jacobian[:-1, -1], jacobian[-1, -1] = self.is_objective, ~self.is_objective, 1
        return jacobian

    def _figures(self, step: Floats) -> tuple[Floats, Floats]:
        near = self.near
        soft = sigmoid((near.margins + near.Z @ step.astype(np.float32)) / self.temperature)
        slopes = near.weights * soft * (1 - soft)
        rates = (self.unseen + np.array([near.weights[part] @ soft[part] for part in self.classes])) / self.sizes
        rate_jacobian = np.array([slopes[part] @ near.Z[part] for part in self.classes])
        rate_jacobian = rate_jacobian / (self.temperature * self.sizes[:, None])
        values, gradients = [], []
        for quantity in self.used:
            if quantity == LOG_LOSS:
                value, gradient = self._loss(step)
            elif quantity == ERROR:
                line = self.whitened.suing.error_line[1][None]
                value, gradient = line @ rates, line @ rate_jacobian
            else:
                value, by_rate = self._scores(rates) if quantity == SCORE else self._leads(self.pairs[quantity], rates)
                gradient = by_rate @ rate_jacobian
            values.append(value)
            gradients.append(gradient)
        return self.units * (np.concatenate(values) - self.levels), self.units[:, None] * np.vstack(
            gradients
        ) @ self.basis.T

    def _loss(self, step: Floats) -> tuple[Floats, Floats]:
        whitened = self.whitened
        loss, slopes, _ = weighted_logistic(whitened.mass, whitened.positive_mass)(
            self.near.point_margins + whitened.Z @ step
        )
        return np.array([loss + 1e-5]), (slopes @ whitened.Z)[None]

    def _leads(self, pairs: Floats, rates: Floats) -> tuple[Floats, Floats]:
        """That of the first line in each pair over the second, and its gradient in the rates."""
        first, second = pairs
        if not self.whitened.suing.measure.ratio:
            return (line := first - second) @ rates, line
        ours, theirs = (pairs @ rates)[..., None]
        higher = np.maximum(np.maximum(ours, theirs), self.fewest)
        leads = (ours - theirs) / higher
        return leads[:, 0], (first - second - leads * (first * (higher == ours) + second * (higher == theirs))) / higher

    def _scores(self, rates: Floats) -> tuple[Floats, Floats]:
        """Each comparison's supporting line at these rates: the score itself, except within a row of 0 or 1."""
        form = self.whitened.suing.form
        if isinstance(form, RatioForm):
            leads, slopes = self._leads(self.pairs[SCORE], rates)
            return form.leads - leads, -slopes
        constants, slopes = form.lines(form.ratios(np.minimum(np.maximum(rates, self.edge), 1 - self.edge)))
        return constants + slopes @ rates, slopes
