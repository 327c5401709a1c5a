"""The models that have been found in a Rashomon set, and whose predictions they change."""

import heapq
from collections.abc import Iterable

import numpy as np

from detect.arrays import Bools
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Constraints, Goal
from rashomon.problem.linear import changed_predictions
from rashomon.problem.scored import Scored


class Members:
    """Single models on one suing set. A model *flips* a point if its prediction there is not the honest model's.

    Attributes:
        models: They may only be added to. Each counts for every set whose constraints admit it.
        predictions: The honest model's, shape (n_points,).
    """

    def __init__(self, rows: DistinctRows, honest: Scored, models: Iterable[Scored] = ()) -> None:
        self.rows = rows
        self.honest = honest
        self.models = [*models]
        self.predictions = honest.predictions(len(rows.point_of_row))[rows.first_row]
        self._flipped: dict[Constraints, tuple[int, Bools]] = {}  # the number of models seen, and what they flip

    def within(self, constraints: Constraints) -> list[Scored]:
        return [model for model in self.models if constraints.admit(model)]

    def flips(self, model: Scored) -> Bools:
        """The points that one model flips."""
        predictions = model.predictions(len(self.rows.point_of_row))
        has_equal_rows = len(predictions) > len(self.predictions)
        return (predictions.take(self.rows.first_row) if has_equal_rows else predictions) != self.predictions

    def flipped(self, constraints: Constraints) -> Bools:
        """The points that some model within the constraints flips."""
        seen, flipped = self._flipped.get(constraints, (0, np.zeros_like(self.predictions)))
        for model in self.models[seen:]:
            if constraints.admit(model):
                flipped = flipped | self.flips(model)
        self._flipped[constraints] = len(self.models), flipped
        return flipped

    def discrepancy_goal(self, constraints: Constraints) -> Goal:
        """The goal of flipping as many rows as can be."""
        return Goal(-changed_predictions(self.rows.suing, self.predictions[self.rows.point_of_row]), constraints)

    def few_that_flip_all(self, sets: Iterable[Constraints]) -> list[Scored]:
        """Few models that flip as many points as all do, in each of these sets. They are chosen greedily."""
        bitsets = {model: int.from_bytes(np.packbits(self.flips(model)).tobytes()) for model in self.models}
        chosen: list[Scored] = []
        for constraints in sets:
            covered = 0
            for model in filter(constraints.admit, chosen):
                covered |= bitsets[model]
            candidates = self.within(constraints)
            # A model's gain only falls, so one that is still ahead when it is counted again is the best.
            queue = [(-bitsets[model].bit_count(), position) for position, model in enumerate(candidates)]
            heapq.heapify(queue)
            while queue:
                _, position = heapq.heappop(queue)
                gain = (bitsets[candidates[position]] & ~covered).bit_count()
                if gain and queue and gain < -queue[0][0]:
                    heapq.heappush(queue, (-gain, position))
                elif gain:
                    chosen.append(candidates[position])
                    covered |= bitsets[candidates[position]]
        return chosen
