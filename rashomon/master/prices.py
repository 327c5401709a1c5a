"""The master's duals. They tell a family what each row costs, and they are the stuff of a certificate."""

from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from detect.measures.base import gap_weights
from rashomon.problem.suing_set import SuingSet


@dataclass(frozen=True, eq=False)
class Prices:
    """Multipliers on the gap, the score, the error and the logistic loss.

    Attributes:
        gap_weights: One for each group in each part of the measure. (1, -1, 0, ...) is the gap itself. They sum to 0
            in each part, except under a ratio, where (0.8, -1) stands for the ratio 0.8.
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
        shape = suing.form.shape
        return cls(sign * gap_weights(len(suing.group_lines)), np.zeros(shape[0]), np.ones(shape), 0.0, 0.0)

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

    def row_costs(self, suing: SuingSet) -> Floats:
        """What it costs to predict 1 for each row, and not 0. The best response is the model with the least total."""
        return suing.row_costs(self.line(suing)[1])

    def scaled(self, factor: float) -> "Prices":
        return replace(
            self,
            gap_weights=self.gap_weights * factor,
            score_multipliers=self.score_multipliers * factor,
            fidelity_multiplier=self.fidelity_multiplier * factor,
            loss_multiplier=self.loss_multiplier * factor,
        )

    def on_the_gap(self, suing: SuingSet) -> "Prices":
        """With two groups, the same prices scaled to weigh the gap by exactly 1, so that they bound an end."""
        weight = float(self.gap_weights[0])
        if len(self.gap_weights) > 2 or abs(weight) < 1e-6 or suing.measure.ratio:
            return self
        return replace(self.scaled(1 / abs(weight)), gap_weights=np.sign(weight) * np.array([1.0, -1.0]))
