"""A detector, a measure and a family that the packages know nothing of. docs/development.md shows them as recipes."""

from dataclasses import dataclass

import numpy as np

from detect.counts import error_rates
from detect.detectors.conic import ConicDetector
from detect.measures.base import Measure
from rashomon.families.base import Family, Number, SavedForm
from rashomon.problem.explainer import Explainer
from rashomon.problem.vocabulary import Feature


class MissedPositives(ConicDetector):
    """By how much the true-positive rates of the reference and of another group differ, either way."""

    name = "missed"

    def compared(self, group_count):
        others = super().compared(group_count)
        return [*others, *others]

    def linear(self, counts):
        true = error_rates(counts)[..., 1]
        differences = true[..., [self.reference]] - np.delete(true, self.reference, -1)
        return np.concatenate([differences, -differences], -1)


OPPORTUNITY_RATIO = Measure("opportunity-ratio", about=(1,), ratio=True)


@dataclass(frozen=True)
class Stump(Explainer):
    kind = "stump"
    feature: int
    threshold: float
    above: int

    def predict(self, X):
        return np.where(X[:, self.feature] > self.threshold, self.above, 1 - self.above)

    def to_json(self, vocabulary):
        feature = vocabulary.features[self.feature]
        where = {"column": feature.column, "values": list(feature.values)}
        return {"kind": self.kind, **where, "threshold": self.threshold, "above": self.above}


class SavedStump(SavedForm):
    column: str
    values: tuple[str | None, ...]
    threshold: Number
    above: bool

    def reads(self):
        return {Feature(self.column, self.values): "split"}

    def build(self, vocabulary):
        return Stump(vocabulary.position[Feature(self.column, self.values)], self.threshold, int(self.above))


class Stumps(Family):
    saved_form = SavedStump

    def honest(self):
        return self.cheapest(1 - 2 * self.suing.y)

    def constant(self, prediction):
        return self.suing.score(Stump(0, -1e150, prediction))

    def respond(self, prices, starts):
        return [self.cheapest(prices.row_costs(self.suing))]

    def cheapest(self, costs):
        X = self.suing.X
        splits = [(at, float(value)) for at in range(X.shape[1]) for value in np.unique(X[:, at])]
        stumps = [Stump(*split, above) for split in splits for above in (0, 1)]
        return self.suing.score(min(stumps, key=lambda stump: costs @ stump.predict(X)))
