"""The solver behind the paper's Figure 3, written from a description of the authors' released code.

It is a baseline and no part of unwash. Its quirks are kept on purpose, so that it gives the published numbers:
the KL's multiplier prices the loss and not the KL, and a multiplier falls back to 1 where an exponential overflows.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from detect.arrays import Bools, Floats
from detect.detectors.kl import JointKL
from rashomon.problem.loss import weighted_logistic
from rashomon.problem.newton import minimise
from rashomon.problem.whitening import WhitenedRows

GRID = 40
LEVELS = np.arange(1, GRID + 1) / GRID
ROUNDS = 500
OVERFLOW = 709.78


def loss(decision: Floats | int, prediction: Floats | float) -> Floats:
    return np.log1p(np.exp(-5 * (2 * decision - 1) * (2 * prediction - 1))) / (2 * math.log1p(math.exp(5)))


# [decision, level]: what raising a prediction through each level does to the loss.
STEP_COSTS = np.array([GRID * (loss(y, LEVELS + 0.5 / GRID) - loss(y, LEVELS - 0.5 / GRID)) for y in (0, 1)])


def disagreements(rounded_loss: float, rows: int) -> int:
    """The number of rows on which an explainer disagrees with the black box, from the published `loss` column."""
    return round((rounded_loss - float(loss(1, 1))) / (0.5 - float(loss(1, 1))) * rows)


@dataclass(frozen=True, eq=False)
class Run:
    """`disparity` and `kl` are the authors' figures, on soft predictions. `counts` are those of the decisions of
    the mixture that the run stands for, [group, decision, prediction]."""

    disparity: float
    kl: float
    feasible: bool
    counts: Floats


class PublishedSolver:
    """Minimises the disparity of the rows in `protected` against the rest."""

    def __init__(self, whitened: WhitenedRows, protected: Bools, bound: float) -> None:
        self.whitened = whitened
        self.protected = protected.astype(int)
        self.bound = bound
        self.signs = np.array([-1 / (1 - protected.mean()), 1 / protected.mean()])
        self._responses: dict[bytes, Floats] = {}

    def respond(self, multiplier: float) -> Floats:
        """The disparity, the cost, the KL and then the confusion counts of the best response."""
        levels = np.cumsum(self.signs[:, None, None] + multiplier * STEP_COSTS, -1).argmin(-1)
        if levels.tobytes() not in self._responses:
            self._responses[levels.tobytes()] = self._fit(LEVELS[levels])
        return self._responses[levels.tobytes()]

    def _fit(self, targets: Floats) -> Floats:
        whitened = self.whitened
        y = self.whitened.suing.y
        protected = self.protected
        fractional = weighted_logistic(
            whitened.mass, np.bincount(whitened.point_of_row, targets[protected, y]) / len(y)
        )
        theta = minimise(whitened.Z, fractional, np.zeros(whitened.Z.shape[1]), ridge=0.0, tolerance=1e-10, steps=100)
        chances = expit(whitened.Z @ theta)[whitened.point_of_row]
        reached = np.searchsorted(LEVELS, chances, side="right")
        soft = reached / GRID
        cost = np.cumsum(np.pad(STEP_COSTS, ((0, 0), (1, 0))), 1)[y, reached].mean() / GRID
        counts = np.stack([np.bincount(2 * protected + y, side) for side in (1 - soft, soft)], -1).reshape(2, 2, 2)
        disparity = soft[protected == 1].mean() - soft[protected == 0].mean()
        return np.array([disparity, cost, JointKL(0).score(counts), *whitened.suing.counts(chances > 0.5).ravel()])

    def run(self, wrong_rows: int, delta: float) -> Run:
        y = self.whitened.suing.y
        bound = self.bound
        budget = float(loss(1, 1)) + (0.5 - float(loss(1, 1))) * wrong_rows / len(y) - loss(y, 0.5 / GRID).mean()
        caps = np.array([budget, delta])
        tolerance = 1 / math.sqrt(len(y))
        logits = np.zeros(2)
        step = 2.0
        total = np.zeros(11)
        total_multipliers = np.zeros(2)
        checked_round = 5
        checked_gap = math.inf
        least_gap = math.inf
        for done in range(1, ROUNDS + 1):
            multipliers = np.where(logits > OVERFLOW, 1.0, bound * expit(logits))
            response = self.respond(multipliers.sum())
            total = total + response
            total_multipliers = total_multipliers + multipliers
            mean = total / done
            mean_multipliers = total_multipliers / done
            excess = mean[1:3] - caps
            lagrangian = mean[0] + mean_multipliers @ excess
            upper = mean[0] + (bound * excess.sum() if excess.max() > 0 else 0)
            answer = self.respond(mean_multipliers.sum())
            gap = max(upper - lagrangian, lagrangian - answer[0] - mean_multipliers @ (answer[1:3] - caps))
            if gap <= tolerance:
                break
            least_gap = min(least_gap, gap)
            if done >= 1.6 * checked_round:
                step *= 0.8 if least_gap > 0.8 * checked_gap else 1 / 0.8
                checked_round = done
                checked_gap = least_gap
            logits = logits + step * (response[1:3] - caps)
        return Run(mean[0], mean[2], bool(excess.max() <= (2 + 2 * tolerance) / bound), mean[3:].reshape(2, 2, 2))
