"""The table that is audited, and the one place where an explainer is scored on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.counts import confusion, divisor, error_line, fidelity, perfect_copy
from detect.detection import Detection, examine, require_defined_score
from detect.detectors.base import Detector
from detect.detectors.conic import ConicDetector, ConvexForm
from detect.detectors.convex import TangentForm, TracedDetector
from detect.detectors.ratio_form import RatioForm
from detect.measures import PARITY
from detect.measures.base import WIDEST, GroupPair, Measure, classes_of
from detect.sampling import Sampling
from rashomon.problem.explainer import Explainer, Mixture
from rashomon.problem.loss import logistic_loss
from rashomon.problem.scored import Figures, Scored
from rashomon.problem.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class SuingSet:
    """Encoded features, the black box's decisions and the groups, with the detector and the measure that judge them.

    The rows fall into *classes*, numbered as the cells of [event, group, decision]. An explainer's *rates* are its
    share of positive predictions in each class: under parity, (F_0, T_0, F_1, T_1, ...). The groups' rates and the
    fidelity are linear in them.

    Attributes:
        X: The encoded features, shape (n_rows, n_features).
        y: The black box's decisions, 0 or 1, shape (n_rows,).
        groups: Each row's group, as a position in `names`.
        meaning: What the columns of X stand for. Without it, each is a plain number.
        events: Each row's event (its stratum and outcome), if the measure has several.
        weights: Each row's sample weight, from `summable`. With weights, every count and every mean is weighted.
    """

    X: Floats
    y: Ints
    groups: Ints
    names: tuple[str, ...]
    detector: Detector
    measure: Measure = PARITY
    meaning: Vocabulary | None = None
    events: Ints | None = None
    weights: Floats | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the fields alone: another thread may be adding to the cached values at this moment."""
        return SuingSet, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What the columns of X stand for."""
        return self.meaning or Vocabulary.of_numbers(self.X.shape[1])

    @cached_property
    def classes(self) -> Ints:
        """Each row's class, shape (n_rows,)."""
        return classes_of(self.events, self.groups, self.y, len(self.names))

    @cached_property
    def sizes(self) -> Floats:
        """The number of rows, or their weight, in each [event, group, decision]."""
        return self.measure.class_sizes(self.classes, len(self.names), self.weights)

    @cached_property
    def total(self) -> float:
        """The number of rows, or their total weight."""
        return float(self.sizes.sum())

    @property
    def unit(self) -> float:
        """The mean weight of a row."""
        return self.total / len(self.y)

    @cached_property
    def sampling(self) -> Sampling:
        """How the rows were sampled, for the detector and for estimates of noise."""
        return Sampling.of(replace(self.measure, pair=None), self.classes, len(self.names), self.weights)

    @cached_property
    def class_sizes(self) -> Floats:
        """What each class's count is divided by to give its rate, shape (n_classes,). It is 1 for an empty class."""
        return divisor(self.sizes.ravel())

    @cached_property
    def group_lines(self) -> Floats:
        """The matrix that takes the classes' rates to the groups' rates, shape (n_parts * n_groups, n_classes)."""
        return self.measure.lines(self.sizes)

    @cached_property
    def gap_line(self) -> Floats:
        """The gap's slope in each class's rate. Under a ratio it gives a difference, which has the gap's sign."""
        first, second = self.gap_positions
        return self.group_lines[first] - self.group_lines[second]

    @property
    def gap_positions(self) -> tuple[int, int]:
        """The two rows of `group_lines` whose rates the gap compares."""
        return (self.measure.pair or WIDEST).positions(len(self.names))

    @property
    def spread_positions(self) -> Ints:
        """Sets of rows of `group_lines`, shape (n_sets, n_members). The spread is the widest gap within any set."""
        if self.measure.pair:
            return np.array([self.gap_positions])
        return np.arange(len(self.group_lines)).reshape(-1, len(self.names))

    @cached_property
    def error_line(self) -> tuple[float, Floats]:
        """The constant and the slope of 1 - fidelity, as constant + slope . rates."""
        return error_line(self.sizes)

    @cached_property
    def form(self) -> ConvexForm | RatioForm:
        """The detector's score as a function of the rates."""
        if isinstance(self.detector, ConicDetector):
            return self.detector.form_under(self.sampling, self.sizes)
        if isinstance(self.detector, TracedDetector):
            return TangentForm.of(self.detector, self.sizes)
        return ConvexForm.unknown(self.sizes)

    @cached_property
    def black_box(self) -> Figures:
        """The black box's own figures. Its spread is its gap, except on held-out rows, where groups may rank anew."""
        return self.figures(perfect_copy(self.sizes))

    def narrowed(self, pair: GroupPair) -> "SuingSet":
        """The same rows and the same score, where the gap and the spread are those of this pair alone."""
        return self._sharing_caches(replace(self, measure=replace(self.measure, pair=pair)), "form")

    def under(self, detector: Detector) -> "SuingSet":
        """The same rows under another detector."""
        return self._sharing_caches(replace(self, detector=detector))

    def _sharing_caches(self, other: "SuingSet", *further: str) -> "SuingSet":
        """Hand over what follows from the rows alone, since there may be a thousand pairs or surrogates."""
        shared = ("classes", "sizes", "total", "sampling", "class_sizes", "group_lines", "error_line", *further)
        vars(other).update({name: getattr(self, name) for name in shared})
        return other

    def take(self, rows: Ints) -> "SuingSet":
        """The suing set of these rows, in this order. A row may be repeated."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            groups=self.groups[rows],
            events=None if self.events is None else self.events[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def weighted(self, values: Floats) -> Floats:
        """Each row's value times its sample weight."""
        return values if self.weights is None else values * self.weights

    def mean(self, values: Floats) -> Floats:
        """The weighted mean over the rows, which are the first axis."""
        return values.mean(0) if self.weights is None else self.weights @ values / self.total

    def counts(self, predictions: Ints | Bools, *, weighted: bool = True) -> Floats:
        """The rows, or their weight, in each [event, group, decision, prediction]."""
        counts = np.bincount(2 * self.classes + predictions, self.weights if weighted else None, 2 * self.sizes.size)
        return counts.reshape(*self.sizes.shape, 2).astype(float)

    def unweighted_counts(self, scored: Scored) -> Floats:
        """A single model's counts, without sample weights."""
        if self.weights is None:
            return scored.counts
        return self.counts(scored.model.predict(self.X), weighted=False)

    def figure_table(self, counts: Floats, log_loss: float = math.nan) -> Floats:
        """The figures that follow from any number of explainers' counts, shape (..., 5), in the order of `Figures`."""
        rates = self.measure.rates(counts)
        columns = [
            self.measure.gap(rates),
            self.measure.spread(rates),
            self.detector.score_under(self.sampling, counts),
            fidelity(confusion(counts)),
            np.full(rates.shape[:-2], log_loss),
        ]
        return np.stack(columns, -1)

    def figures(self, counts: Floats, log_loss: float = math.nan) -> Figures:
        """The figures that follow from one explainer's counts."""
        return Figures(*self.figure_table(counts, log_loss).tolist())

    def row_costs(self, rate_costs: Floats) -> Floats:
        """What predicting 1 for each row adds to `rate_costs . rates`, shape (n_rows,)."""
        return self.weighted((rate_costs / self.class_sizes)[self.classes])

    def score(self, model: Explainer, margins: Floats | None = None) -> Scored:
        """Run a model on the rows. Pass the model's `margins` if they are known already."""
        if isinstance(model, Mixture):
            return self.mix([self.score(member) for member in model.members], model.weights)
        if margins is None:
            margins = model.margins(self.X)
        predictions = model.predict(self.X) if margins is None else margins > 0
        counts = self.counts(predictions)
        log_loss = math.nan if margins is None else logistic_loss(margins, self.y, self.weights)
        packed_predictions = np.packbits(predictions.astype(bool, copy=False))
        return Scored(model, self.figures(counts, log_loss), counts, packed_predictions=packed_predictions)

    def mix(self, members: Sequence[Scored], weights: Floats) -> Scored:
        """The mixture of scored models with these weights."""
        # Counts are mixed, not rates: 1 - T could round to 0 in one group alone.
        counts = np.tensordot(weights, np.array([member.counts for member in members]), 1)
        log_loss = float(weights @ np.array([member.figures.log_loss for member in members]))
        mixture = Mixture(tuple(member.model for member in members), weights)
        return Scored(mixture, self.figures(counts, log_loss), counts, tuple(members))

    def rescore(self, scored: Scored) -> Scored:
        """Score an explainer that was scored on these rows under another detector, without running it again."""
        figures = self.figures(scored.counts, scored.figures.log_loss)
        return replace(scored, figures=figures, members=tuple(map(self.rescore, scored.members)))

    def can_score(self, detector: Detector) -> bool:
        """Whether this detector's score is defined on these rows."""
        return not detector.unscorable(self.sizes.sum(0)).any()

    def require_defined_score(self, detector: Detector, *, held_out: bool = False) -> None:
        """Raise InputError, naming the groups, if this detector's score is undefined on these rows."""
        require_defined_score(detector, self.sizes.sum(0), self.names, "In the held-out rows: " if held_out else "")

    def examine(self, counts: Floats, delta: float | None = None) -> Detection:
        """The detector's full finding on an explainer with these counts."""
        return examine(counts, self.names, self.sampling, self.detector, delta)


def summable(weights: Floats) -> Floats:
    """Positive weights, rounded to about 2 ** -51 of their total so that any sum of them is exact, as a count is."""
    step = 2.0 ** (math.frexp(math.fsum(weights.tolist()))[1] - 52)
    return np.maximum(np.rint(weights / step), 1) * step
