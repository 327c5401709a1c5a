"""How an explainer would fare on another suing set of this size. Nothing here searches, so a verifier can repeat it."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from detect.arrays import Floats
from detect.detectors.convex import ConvexDetector
from detect.sampling import PRIOR, RESAMPLES
from rashomon import Constraints, Explainer, Scored, SuingSet, row_losses

SLOW_RESAMPLES = 1000  # for a user's detector, which scores one table at a time
Amount = Annotated[float, Field(ge=0, le=1e15)]


@dataclass(frozen=True)
class Optimism:
    """By how much each figure is expected to be worse on new rows, since a search has fitted the noise of these."""

    spread: Amount = 0.0
    score: Amount = 0.0
    fidelity: Amount = 0.0
    log_loss: Amount = 0.0


@dataclass(frozen=True, eq=False)
class Forecast:
    """Estimates for one explainer, which has been scored on the suing set.

    Attributes:
        pass_chance: That it is within the budget and is not flagged.
        expected_hidden: The mean share that it hides. A set on which it fails, or overstates the gap, counts as 0.
    """

    found: Scored
    optimism: Optimism
    pass_chance: float
    expected_hidden: float


class Outlook:
    """One explainer's figures on seeded resamples, drawn in two stages as those for false alarms are."""

    def __init__(self, suing: SuingSet, found: Scored, constraints: Constraints, seed: int) -> None:
        self.found, self.constraints = found, constraints
        self._draws = RESAMPLES if isinstance(suing.detector, ConvexDetector) else SLOW_RESAMPLES
        # An empty cell may not be empty next time, unless the explainer never makes that prediction at all.
        # Where an audit would stop, the set is left out, and so nothing has passed it.
        prior = np.where(found.counts.any((0, 1, 2)), PRIOR, 0)
        sets = suing.sampling.other_sets(found.counts, suing.rows_of(found), seed, prior, self._draws)
        sets = suing.detector.among(sets, suing.sizes)
        self._gaps = np.nan_to_num(suing.measure.spread(suing.measure.black_box_rates(sets)))
        self._figures = suing.figure_table(sets)
        if constraints.with_log_loss:
            self._figures[:, -1] = _losses(suing, found.model, len(sets), seed)

    def figures(self, optimism: Optimism) -> Floats:
        """A table of figures, with a row for each resample."""
        return self._figures + np.array([0, optimism.spread, optimism.score, -optimism.fidelity, optimism.log_loss])

    def forecast(self, optimism: Optimism) -> Forecast:
        figures = self.figures(optimism)
        passes, (_, spreads, *_) = self.constraints.admit(figures), figures.T
        hidden = np.fmax(self._gaps - spreads, 0) / np.maximum(self._gaps, 1e-300)
        return Forecast(self.found, optimism, int(passes.sum()) / self._draws, float(hidden @ passes) / self._draws)


def _losses(suing: SuingSet, model: Explainer, count: int, seed: int) -> Floats:
    """Counts do not fix the loss, so it is drawn apart, from a normal law with the variance of both stages."""
    margins = model.margins(suing.X)
    assert margins is not None
    losses, noise = row_losses(margins, suing.y), np.random.RandomState([seed, 1]).standard_normal(count)
    mean = suing.mean(losses)
    return mean + noise * math.sqrt(2 * np.square(suing.weighted(losses - mean)).sum()) / suing.total
