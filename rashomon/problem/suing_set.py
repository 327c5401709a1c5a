"""The table that is audited, and the one place where an explainer is scored on it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect import counts as confusion
from detect.arrays import Bools, Floats, Ints
from detect.detection import Detection, examine
from detect.detectors.base import Detector
from detect.detectors.convex import ConvexDetector, ConvexForm
from rashomon.families.logistic.model import Logistic, logistic_loss
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import Figures
from rashomon.problem.mixture import Mixture


@dataclass(frozen=True, eq=False)
class SuingSet:
    """Encoded features, the black box's decisions, the groups and the detector.

    A row's *class* is 2 * group + decision. An explainer's *rates*, (F_0, T_0, F_1, T_1, ...), are its share of
    positive predictions in each class; the gap and the fidelity are linear in them.
    """

    X: Floats
    y: Ints
    groups: Ints
    names: tuple[str, ...]
    detector: Detector

    def __reduce__(self) -> tuple[object, ...]:
        """Send the fields alone: another thread may be adding to the cached values at this moment."""
        return SuingSet, (self.X, self.y, self.groups, self.names, self.detector)

    @cached_property
    def classes(self) -> Ints:
        return 2 * self.groups + self.y

    @cached_property
    def sizes(self) -> Floats:
        """The number of rows in each [group, decision]."""
        return np.bincount(self.classes, minlength=2 * len(self.names)).reshape(-1, 2).astype(float)

    @cached_property
    def parity(self) -> Floats:
        """The matrix that takes rates to each group's share of positive predictions, [group, class]."""
        shares = self.sizes / self.sizes.sum(1, keepdims=True)
        return np.repeat(np.eye(len(self.names)), 2, axis=1) * shares.ravel()

    @cached_property
    def error_line(self) -> tuple[float, Floats]:
        """1 - fidelity, as constant + slope . rates."""
        shares = self.sizes / len(self.y)
        return float(shares[:, 1].sum()), (shares * [1, -1]).ravel()

    @cached_property
    def form(self) -> ConvexForm:
        """The detector's score as a function of the rates."""
        assert isinstance(self.detector, ConvexDetector)
        return self.detector.form(self.sizes)

    @cached_property
    def black_box_gap(self) -> float:
        return float(confusion.gap(confusion.decision_rates(self.counts(self.y))))

    @cached_property
    def black_box_spread(self) -> float:
        """The same as its gap, except on held-out rows, where the groups' order may be another."""
        return float(confusion.spread(confusion.decision_rates(self.counts(self.y))))

    def counts(self, predictions: Ints | Bools) -> Floats:
        return confusion.confusion_counts(self.groups, self.y, predictions, len(self.names))

    def apply(self, model: Explainer) -> tuple[Floats, float]:
        """A model's confusion counts and mean logistic loss (NaN if it has none); a mixture's expected ones."""
        if isinstance(model, Mixture):
            counts, losses = zip(*(self.apply(member) for member in model.members), strict=True)
            return mix(model.weights, np.array(counts), np.array(losses))
        if isinstance(model, Logistic):
            margins = model.margins(self.X)
            return self.counts(margins > 0), logistic_loss(margins, self.y)
        return self.counts(model.predict(self.X)), math.nan

    def figures(self, counts: Floats, log_loss: float = math.nan) -> Figures:
        rates = confusion.positive_rates(counts)
        values = confusion.gap(rates), confusion.spread(rates), self.detector.score(counts), confusion.fidelity(counts)
        gap, spread, score, fidelity = map(float, values)
        return Figures(gap, spread, score, fidelity, log_loss)

    def score(self, model: Explainer) -> Figures:
        return self.figures(*self.apply(model))

    def examine(self, counts: Floats, delta: float | None = None) -> Detection:
        return examine(counts, self.names, self.detector, delta)


def mix(weights: Floats, counts: Floats, losses: Floats) -> tuple[Floats, float]:
    """Expected counts and loss. Counts are mixed, not rates: 1 - T could round to 0 in one group alone."""
    return np.tensordot(weights, counts, 1), float(weights @ losses)
