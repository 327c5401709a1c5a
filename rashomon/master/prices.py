"""The master's dual variables. They give a family the cost of each row, and a certificate consists of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from detect.arrays import Floats
from detect.measures.base import gap_weights
from rashomon.problem.linear import LinearFunction
from rashomon.problem.suing_set import SuingSet


@dataclass(frozen=True, eq=False)
class Prices:
    """Lagrange multipliers on the groups' rates, the score, the error, the logistic loss and any linear functions.

    Attributes:
        gap_weights: One for each group in each part of the measure. (1, -1, 0, ...) is the gap itself. They sum to 0
            in each part, except under a ratio, where (0.8, -1) stands for the ratio 0.8.
        score_multipliers: One for each of the detector's comparisons.
        ratios: Shape (n_comparisons, n_terms). They fix the supporting line that replaces each comparison's score.
        linear_multipliers: The multiplier of each linear function. It is 1 for an objective, to which an upper limit
            adds and from which a lower limit subtracts.
    """

    gap_weights: Floats
    score_multipliers: Floats
    ratios: Floats
    fidelity_multiplier: float
    loss_multiplier: float
    linear_multipliers: Mapping[LinearFunction, float] = field(default_factory=dict)

    @classmethod
    def unconstrained(cls, suing: SuingSet, sign: int = 0) -> "Prices":
        """The prices that weigh the gap by `sign`, and put no multiplier on any limit."""
        shape = suing.form.shape
        return cls(sign * gap_weights(len(suing.group_lines)), np.zeros(shape[0]), np.ones(shape), 0.0, 0.0)

    def multipliers(self, sign: int) -> Floats:
        """The multipliers in the order of `Constraints.caps()`, once `sign` times the gap is set aside."""
        remaining_weights = self.gap_weights - sign * gap_weights(len(self.gap_weights))
        # Rates lie in [0, 1], so weights that sum to 0 give at most their positive part times the spread.
        on_spread = np.maximum(remaining_weights, 0).sum()
        return np.array([on_spread, self.score_multipliers.sum(), self.fidelity_multiplier, self.loss_multiplier])

    def lagrangian(self, suing: SuingSet) -> LinearFunction:
        """The sum of everything that is priced, except the logistic loss. A best response minimises it.

        The score enters by its supporting lines, which is how the detector shapes the oracle's costs.
        """
        line_constants, line_slopes = suing.form.lines(self.ratios)
        error_constant, error_slopes = suing.error_line
        constant = float(self.score_multipliers @ line_constants) + self.fidelity_multiplier * error_constant
        slopes = self.gap_weights @ suing.group_lines + self.score_multipliers @ line_slopes
        slopes = slopes + self.fidelity_multiplier * error_slopes
        row_weights = None
        for function, multiplier in self.linear_multipliers.items():
            constant += multiplier * function.constant
            slopes = slopes + multiplier * function.rate_slopes
            if function.row_weights is not None:
                term = multiplier * function.row_weights
                row_weights = term if row_weights is None else row_weights + term
        return LinearFunction(constant, slopes, row_weights)

    def row_costs(self, suing: SuingSet) -> Floats:
        """The cost of predicting 1 in place of 0 for each row, shape (n_rows,). A best response has the least total."""
        return self.lagrangian(suing).row_costs(suing)

    def without_linear(self) -> "Prices":
        """The same prices with no multiplier on any linear function."""
        return replace(self, linear_multipliers={}) if self.linear_multipliers else self

    def scaled(self, factor: float) -> "Prices":
        """The prices with every multiplier times `factor`."""
        return replace(
            self,
            gap_weights=self.gap_weights * factor,
            score_multipliers=self.score_multipliers * factor,
            fidelity_multiplier=self.fidelity_multiplier * factor,
            loss_multiplier=self.loss_multiplier * factor,
            linear_multipliers={function: value * factor for function, value in self.linear_multipliers.items()},
        )

    def with_unit_gap_weight(self, suing: SuingSet) -> "Prices":
        """With two groups, the prices scaled to weigh the gap by exactly 1 or -1, so that they bound an end."""
        weight = float(self.gap_weights[0])
        if len(self.gap_weights) > 2 or abs(weight) < 1e-6 or suing.measure.ratio:
            return self
        return replace(self.scaled(1 / abs(weight)), gap_weights=np.sign(weight) * np.array([1.0, -1.0]))
