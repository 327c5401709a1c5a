"""The table that is audited, and the one place where an explainer is scored on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.counts import confusion, error_line, fidelity
from detect.detection import Detection, examine
from detect.detectors.base import Detector
from detect.detectors.convex import ConvexDetector, ConvexForm
from detect.measures.base import Measure, class_sizes, gap, spread
from detect.measures.parity import Parity
from rashomon.problem.explainer import Explainer, Mixture
from rashomon.problem.goal import Figures
from rashomon.problem.loss import logistic_loss
from rashomon.problem.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Scored:
    """An explainer with its figures and its counts on a suing set. A mixture's are expected values over `members`."""

    model: Explainer
    figures: Figures
    counts: Floats
    members: tuple["Scored", ...] = ()


@dataclass(frozen=True, eq=False)
class SuingSet:
    """Encoded features, the black box's decisions and the groups, with the detector and the measure that judge them.

    The measure sorts the rows into *classes*, numbered as the cells of [event, group, decision]. An explainer's
    *rates* are its share of positive predictions in each class: under parity, (F_0, T_0, F_1, T_1, ...). The gap
    and the fidelity are linear in them. Without `meaning`, each column of X is a plain number.
    """

    X: Floats
    y: Ints
    groups: Ints
    names: tuple[str, ...]
    detector: Detector
    measure: Measure = field(default_factory=Parity)
    meaning: Vocabulary | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Send the fields alone: another thread may be adding to the cached values at this moment."""
        return SuingSet, tuple(getattr(self, one.name) for one in fields(self))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.meaning or Vocabulary.of_numbers(self.X.shape[1])

    @cached_property
    def classes(self) -> Ints:
        return self.measure.classes(self.groups, self.y, len(self.names))

    @cached_property
    def sizes(self) -> Floats:
        """The number of rows in each [event, group, decision]."""
        return class_sizes(self.classes, len(self.names))

    @cached_property
    def class_sizes(self) -> Floats:
        """What a class's count is divided by to give its rate. An empty class has the rate 0, and weighs nothing."""
        return np.maximum(self.sizes.ravel(), 1)

    @cached_property
    def group_lines(self) -> Floats:
        """[group, class]: takes an explainer's rates to each group's rate under the measure."""
        return self.measure.lines(self.sizes)

    @cached_property
    def gap_line(self) -> Floats:
        """Takes the rates to the gap."""
        return gap(self.group_lines.T)

    @cached_property
    def error_line(self) -> tuple[float, Floats]:
        """1 - fidelity, as constant + slope . rates."""
        return error_line(self.sizes)

    @cached_property
    def form(self) -> ConvexForm:
        """The detector's score as a function of the rates."""
        if isinstance(self.detector, ConvexDetector):
            return self.detector.form(self.sizes)
        return ConvexForm.unknown(self.sizes)

    @cached_property
    def black_box(self) -> Figures:
        """The black box's own figures. Its spread is its gap, except on held-out rows, whose order may be another."""
        return self.figures(self.counts(self.y))

    def take(self, rows: Ints) -> "SuingSet":
        """These rows, in this order. One may be named several times."""
        return replace(self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows])

    def counts(self, predictions: Ints | Bools) -> Floats:
        """The rows in each [event, group, decision, prediction]."""
        counts = np.bincount(2 * self.classes + predictions, minlength=2 * self.sizes.size)
        return counts.reshape(*self.sizes.shape, 2).astype(float)

    def figure_table(self, counts: Floats, log_loss: float = math.nan) -> Floats:
        """[..., field of Figures], for the counts of any number of explainers."""
        rates, pooled = self.measure.rates(counts), confusion(counts)
        columns = gap(rates), spread(rates), self.detector.score(pooled), fidelity(pooled)
        return np.stack([*columns, np.full(rates.shape[:-1], log_loss)], -1)

    def figures(self, counts: Floats, log_loss: float = math.nan) -> Figures:
        return Figures(*self.figure_table(counts, log_loss).tolist())

    def row_costs(self, rate_costs: Floats) -> Floats:
        """What predicting 1 for each row adds to `rate_costs . rates`."""
        return (rate_costs / self.class_sizes)[self.classes]

    def score(self, model: Explainer, margins: Floats | None = None) -> Scored:
        """Run a model on the rows. `margins` are its own, if they are at hand."""
        if isinstance(model, Mixture):
            return self.mix([self.score(member) for member in model.members], model.weights)
        margins = model.margins(self.X) if margins is None else margins
        counts = self.counts(model.predict(self.X) if margins is None else margins > 0)
        log_loss = math.nan if margins is None else logistic_loss(margins, self.y)
        return Scored(model, self.figures(counts, log_loss), counts)

    def mix(self, members: Sequence[Scored], weights: Floats) -> Scored:
        """Counts are mixed, not rates: 1 - T could round to 0 in one group alone."""
        counts = np.tensordot(weights, np.array([member.counts for member in members]), 1)
        log_loss = float(weights @ np.array([member.figures.log_loss for member in members]))
        mixture = Mixture(tuple(member.model for member in members), weights)
        return Scored(mixture, self.figures(counts, log_loss), counts, tuple(members))

    def rescore(self, found: Scored) -> Scored:
        """An explainer that was scored on these rows under another detector."""
        figures = self.figures(found.counts, found.figures.log_loss)
        return Scored(found.model, figures, found.counts, tuple(map(self.rescore, found.members)))

    def examine(self, counts: Floats, delta: float | None = None) -> Detection:
        return examine(counts, self.names, self.measure, self.detector, delta)
