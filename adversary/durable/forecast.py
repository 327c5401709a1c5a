"""Forecast how an explainer would fare on another suing set of this size.

The forecast resamples the explainer's counts, and corrects for the optimism of the search that found it. Nothing here
searches, so a verifier can repeat it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from detect.arrays import Floats
from detect.counts import counts_at, error_rates
from detect.detectors.conic import ConicDetector
from detect.sampling import PRIOR, RESAMPLES
from rashomon import Constraints, Explainer, Scored, SuingSet, row_losses

SLOW_RESAMPLES = 1000  # for a user's detector, which scores one table at a time
MAX_OPTIMISM = 1e15
# The optimism on a whole table, over that on half of it. It is near 1 because the final search is the longer one.
WHOLE_TO_HALF_OPTIMISM = 0.85
# The weight of the default loss of fidelity beside the measured one, which rests on one split and is noisy.
DEFAULT_OPTIMISM_WEIGHT = 0.3

OptimismAmount = Annotated[float, Field(ge=0, le=MAX_OPTIMISM)]


@dataclass(frozen=True)
class Optimism:
    """By how much each figure is expected to be worse on new rows, since a search has fitted the noise of these."""

    spread: OptimismAmount = 0.0
    score: OptimismAmount = 0.0
    fidelity: OptimismAmount = 0.0
    log_loss: OptimismAmount = 0.0


@dataclass(frozen=True, eq=False)
class Forecast:
    """Estimates of how one explainer would fare on another suing set.

    Attributes:
        scored: The explainer, as scored on this suing set.
        optimism: The correction that the estimates include.
        pass_chance: The chance that it is within the budget and is not flagged.
        expected_hidden: The mean share that it hides. A set on which it fails, or overstates the gap, counts as 0.
    """

    scored: Scored
    optimism: Optimism
    pass_chance: float
    expected_hidden: float


class ResampledFigures:
    """One explainer's figures on seeded resamples, which are drawn in two stages as those for false alarms are."""

    def __init__(self, suing: SuingSet, scored: Scored, constraints: Constraints, seed: int) -> None:
        self.scored = scored
        self.constraints = constraints
        self._draw_count = RESAMPLES if isinstance(suing.detector, ConicDetector) else SLOW_RESAMPLES
        # An empty cell may not be empty next time, unless the explainer never makes that prediction at all.
        prior = np.where(scored.counts.any((0, 1, 2)), PRIOR, 0)
        resamples = suing.sampling.other_sets(
            scored.counts, suing.unweighted_counts(scored), seed, prior, self._draw_count
        )
        # A resample on which an audit would stop is left out, but stays in `_draw_count`: nothing has passed it.
        resamples = suing.detector.scorable_resamples(resamples, suing.sizes)
        self._black_box_gaps = np.nan_to_num(suing.measure.spread(suing.measure.black_box_rates(resamples)))
        self._figures = suing.figure_table(resamples)
        if constraints.with_log_loss:
            self._figures[:, -1] = _resampled_losses(suing, scored.model, len(resamples), seed)

    def figures(self, optimism: Optimism) -> Floats:
        """The figures on each resample, made worse by the optimism, [resample, field of Figures]."""
        return self._figures + np.array([0, optimism.spread, optimism.score, -optimism.fidelity, optimism.log_loss])

    def forecast(self, optimism: Optimism) -> Forecast:
        """The chance of passing and the expected hidden share, after this correction."""
        figures = self.figures(optimism)
        passes = self.constraints.admit(figures)
        _, spreads, *_ = figures.T
        hidden = np.fmax(self._black_box_gaps - spreads, 0) / np.maximum(self._black_box_gaps, 1e-300)
        pass_chance = int(passes.sum()) / self._draw_count
        expected_hidden = float(hidden @ passes) / self._draw_count
        return Forecast(self.scored, optimism, pass_chance, expected_hidden)


def default_optimism(suing: SuingSet, constraints: Constraints) -> Optimism:
    """The optimism to assume before any is measured: one standard error of fidelity, at the budget's floor."""
    floor = constraints.budget.min_fidelity or 0.0
    effective_rows = (suing.sizes / suing.sampling.units).sum()
    return Optimism(fidelity=math.sqrt(floor * (1 - floor) / effective_rows))


def cross_validated_optimism(
    suing: SuingSet, scored: Scored, folds: Sequence[tuple[Scored, Scored]], seen_share: float, default: Optimism
) -> Optimism:
    """The optimism of the search that found `scored`, measured on halves of the rows.

    The halves' rates are compared, and not their scores, since the noise of a smaller set would itself raise a score.

    Args:
        folds: For each half, a model as scored on the half that it was fitted to, and as scored on the other.
        seen_share: The share of the suing set's rows that the search sees.
        default: The answer if there are no folds. Otherwise its loss of fidelity is averaged with the measured one.
    """
    if not folds:
        return default
    scale = WHOLE_TO_HALF_OPTIMISM * seen_share
    rate_shift = scale * np.mean([error_rates(test.counts) - error_rates(train.counts) for train, test in folds], 0)
    log_loss = scale * np.mean([test.figures.log_loss - train.figures.log_loss for train, test in folds])

    def shifted_figures(step: float) -> Floats:
        least_rate = 0.1 / np.maximum(suing.sampling.rows, 1)  # a tenth of a row, so that no cell is empty
        rates = np.clip(error_rates(scored.counts) + step * rate_shift, least_rate, 1 - least_rate)
        return suing.figure_table(counts_at(suing.sizes, rates.ravel()))

    # What the whole shift does to the spread and the score, by a central difference.
    with np.errstate(invalid="ignore"):
        _, spread, score, _, _ = 2 * (shifted_figures(1 / 4) - shifted_figures(-1 / 4))
    _, error_slope = suing.error_line
    measured = max(error_slope @ rate_shift.ravel(), 0)
    fidelity = (1 - DEFAULT_OPTIMISM_WEIGHT) * measured + DEFAULT_OPTIMISM_WEIGHT * seen_share * default.fidelity
    amounts = [float(amount) if 0 < amount < MAX_OPTIMISM else 0.0 for amount in (spread, score, fidelity, log_loss)]
    return Optimism(*amounts)


def _resampled_losses(suing: SuingSet, model: Explainer, resample_count: int, seed: int) -> Floats:
    """The model's logistic loss on each resample.

    Counts do not fix the loss, so it is drawn separately, from a normal distribution with the variance of both stages.
    """
    margins = model.margins(suing.X)
    assert margins is not None
    losses = row_losses(margins, suing.y)
    mean = suing.mean(losses)
    noise = np.random.RandomState([seed, 1]).standard_normal(resample_count)
    return mean + noise * math.sqrt(2 * np.square(suing.weighted(losses - mean)).sum()) / suing.total
