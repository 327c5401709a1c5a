"""Logistic explainers, as the search sees them."""

from collections.abc import Sequence

import numpy as np

from rashomon.families.base import Attempt, Family
from rashomon.families.logistic.honest import fit_honest
from rashomon.families.logistic.local.search import LocalSearch, with_a_boundary
from rashomon.families.logistic.model import SavedLogistic, export, theta_of
from rashomon.families.logistic.oracle import respond
from rashomon.families.logistic.scale import rescaled
from rashomon.master.prices import Prices
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.suing_set import Scored, SuingSet
from rashomon.problem.whitening import WhitenedRows, whiten


class LogisticFamily(Family):
    saved_form = SavedLogistic
    noun = "logistic model"

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        super().__init__(suing, size_limits)
        self.rows: WhitenedRows = whiten(self.rows)
        self._honest = export(self.rows, fit_honest(self.rows))

    def honest(self) -> Scored:
        return self.suing.rescore(self._honest)

    def constant(self, prediction: int) -> Scored:
        """With the least loss that its prediction allows."""
        share = self.rows.positive_mass.sum()
        log_odds = np.log(share / (1 - share))
        intercept = max(log_odds, 1e-6) if prediction else min(log_odds, -1e-6)
        return export(self.rows, intercept * np.eye(self.rows.Z.shape[1])[0])

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        start = with_a_boundary(starts, self._honest)[0]
        return [export(self.rows, theta) for theta in respond(self.rows, prices, start)]

    def approach(self, attempt: Attempt) -> None:
        LocalSearch(self.rows, attempt).approach()

    def improve(self, attempt: Attempt) -> None:
        LocalSearch(self.rows, attempt).improve()

    def draft(self, attempt: Attempt) -> None:
        LocalSearch(self.rows, attempt).draft()

    def tidy(self, found: Scored) -> Scored:
        return rescaled(self.rows, found)

    def bridge(self, attempt: Attempt, below: Scored, above: Scored) -> None:
        LocalSearch(self.rows, attempt).bridge(theta_of(below), theta_of(above))
