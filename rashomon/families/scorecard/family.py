"""The search for scorecards."""

import numpy as np

from detect.arrays import Ints
from rashomon.families.conditions.annealing import SCORECARD
from rashomon.families.conditions.family import ConditionFamily
from rashomon.families.conditions.grid import ALWAYS, NEVER
from rashomon.families.conditions.layouts.scorecard import MAX_POINTS
from rashomon.families.scorecard.model import SavedScorecard, Scorecard
from rashomon.problem.scored import Scored


class ScorecardFamily(ConditionFamily):
    """Scorecards with a limited number of items, each worth a few whole points."""

    saved_form = SavedScorecard
    noun = "scorecard"
    layout_kind = SCORECARD

    @property
    def n_spare_sets(self) -> int:
        """One for each binary digit of the largest total, and one for the carry."""
        return (MAX_POINTS * self.size_limits.max_items).bit_length() + 1

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(Scorecard((), -prediction))

    def constant_layout(self, prediction: int) -> Ints:
        n_items = self.size_limits.max_items
        item = [ALWAYS if prediction else NEVER, 2]
        threshold = 2 * n_items - 1 if prediction else 0
        return np.array([*item * n_items, threshold], dtype=np.int64)

    def model(self, layout: Ints) -> Scorecard:
        items = layout[:-1].reshape(-1, 2).tolist()
        items.sort(key=lambda item: (self.grid.columns[item[0] // 2], -item[0]))  # by column, with thresholds rising
        return Scorecard.of([(self.grid.condition(literal), points) for literal, points in items], int(layout[-1]))
