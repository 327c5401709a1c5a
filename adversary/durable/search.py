"""Search for the explainer that is expected to hide the most on rows that it has not seen.

A short search gives a candidate of each kind, within constraints that are tighter than the true ones by some safety
margins. The most promising kinds are cross-validated, and then searched again and again with other margins. The
forecast alone decides which candidate is the best.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adversary.durable.forecast import Forecast, ResampledFigures, cross_validated_optimism, default_optimism
from adversary.durable.margins import SafetyMargins, guard_small_cells, is_stepwise, tightened_constraints
from adversary.durable.training import TrainingTables
from detect.detectors.base import Detector
from rashomon import Constraints, Goal, Scored, Search, allowed_kinds, best_models, one_thread

INITIAL_MARGINS = SafetyMargins(1.8, 1.8, 1.8)
MIN_MARGIN = -1
MAX_MARGIN = 3.5  # the resamples say little of what is rarer
FIRST_STEP = -0.5  # the first change to every margin, in case the initial ones leave too little to hide
STEP_SIZE = 0.3  # the standard deviation of a random change to a margin
FINALISTS = 2  # the number of kinds whose margins are tuned
ROUNDS = 10  # the number of further candidates of each finalist
UNGUARDED_SHARE = 0.3  # of those, the share that risk an empty cell. That is best where some error cannot happen.
FULL_WORK_ROWS = 1000  # on fewer rows the search is shorter, since a longer one would only fit more noise
STAGE = "Attacking unseen rows"


def find_durable(search: Search, constraints: Constraints, named_kinds: Sequence[str] | None) -> Forecast | None:
    """The model with the best forecast among those that also pass on the suing set. None if none is found to pass.

    Args:
        search: A search for logistic models on the real suing set.
        named_kinds: The kinds of explainer to try. None means all that the constraints allow.
    """
    kinds = allowed_kinds(constraints, named_kinds)
    options = search.options
    rng = np.random.default_rng(options.seed)
    step_count = len(kinds) + min(len(kinds), FINALISTS)
    with one_thread():
        training = TrainingTables(search.suing, options, rng)
        tuners = []
        for done, kind in enumerate(kinds):
            options.progress(STAGE, done, step_count)
            tuners.append(MarginTuner(search, training, constraints, kind, rng))

        finalists = sorted(tuners, key=lambda tuner: tuner.expected_hidden(tuner.best), reverse=True)[:FINALISTS]
        for done, tuner in enumerate(finalists, len(kinds)):
            options.progress(STAGE, done, step_count)
            tuner.tune()

        forecasts = [forecast for tuner in finalists for forecast in tuner.passing_forecasts()]
        best = max(forecasts, key=lambda forecast: (forecast.expected_hidden, forecast.pass_chance), default=None)
        if best and best.scored.model.kind == search.kind:
            tidied = search.family.tidy(best.scored)
            best = ResampledFigures(search.suing, tidied, constraints, options.seed).forecast(best.optimism)
    options.progress(STAGE, step_count, step_count)
    return best


class DurableCandidate(NamedTuple):
    """One model that the durable attack has tried.

    Attributes:
        on_training: The model, as scored on the training table.
        resampled: Its figures on resamples of the real rows.
        margins: The safety margins that it was fitted for.
    """

    on_training: Scored
    resampled: ResampledFigures
    margins: SafetyMargins


class MarginTuner:
    """Hill climbing over the safety margins, for one kind of explainer. Each candidate starts from the best so far.

    Making one fits its first candidates, by which the kinds are compared. `tune` does the rest.
    """

    def __init__(
        self, search: Search, training: TrainingTables, constraints: Constraints, kind: str, rng: np.random.Generator
    ) -> None:
        self.real_search = search
        self.suing = search.suing
        self.training = training
        self.constraints = constraints
        self.kind = kind
        self.rng = rng
        self.work = min(len(self.suing.y) / FULL_WORK_ROWS, 1)
        self.optimism = default_optimism(self.suing, constraints)
        self.candidates: list[DurableCandidate] = []
        self.honest = self._as_candidate(training.search.findings.honest, INITIAL_MARGINS)
        # The tightened constraints depend on the model, so the first candidate only shows where to aim the second.
        for _ in range(2):
            self._fit_candidate(INITIAL_MARGINS)

    @property
    def best(self) -> DurableCandidate:
        """The candidate that is expected to hide the most, and of equals the latest. The honest model if none."""
        return max(reversed(self.candidates), key=self.expected_hidden, default=self.honest)

    def expected_hidden(self, candidate: DurableCandidate) -> float:
        """The share that a candidate is expected to hide, under the present estimate of the optimism."""
        return candidate.resampled.forecast(self.optimism).expected_hidden

    def tune(self) -> None:
        """Measure the optimism, and then try other margins. A step that gives a better candidate is taken again."""
        self._measure_optimism()
        self._fit_candidate(self.best.margins)
        step = np.full(3, FIRST_STEP)
        for _ in range(ROUNDS - 1):
            previous_best = self.best
            margins = SafetyMargins(*np.clip(previous_best.margins + step, MIN_MARGIN, MAX_MARGIN).tolist())
            self._fit_candidate(margins, guard_cells=self.rng.random() >= UNGUARDED_SHARE)
            if self.best is previous_best:
                step = STEP_SIZE * self.rng.standard_normal(3)

    def passing_forecasts(self) -> list[Forecast]:
        """The forecasts of the candidates that pass on the real suing set.

        If none does, the constraints are tight, and a full search on the real rows is tried instead.
        """
        all_resampled = [candidate.resampled for candidate in self.candidates]
        passing = [resampled for resampled in all_resampled if self.constraints.admit(resampled.scored.figures)]
        if not passing:
            (fairest,) = best_models(self.real_search.of_kind(self.kind), [Goal("fairest", self.constraints)])
            if fairest:
                passing.append(self._outlook(fairest))
        return [resampled.forecast(self.optimism) for resampled in passing]

    def _measure_optimism(self) -> None:
        """Update `optimism` by two-fold cross-validation of the search that gave the best candidate."""
        best = self.best
        detector, goal = self._detector_and_goal(best, best.margins)
        scored_folds = []
        for fold in self.training.folds:
            fitted = fold.search.under(detector).draft(self.kind, goal, None, self.work, self.rng)
            if fitted:
                scored_folds.append((fold.train.score(fitted.model), fold.test.score(fitted.model)))
        seen_share = len(self.training.sample.y) / len(self.suing.y)
        self.optimism = cross_validated_optimism(
            self.suing, best.resampled.scored, scored_folds, seen_share, self.optimism
        )
        if is_stepwise(detector, best.resampled.figures(self.optimism)):
            self.optimism = replace(self.optimism, score=0.0)  # a whole step would flag every resample

    def _detector_and_goal(
        self, start: DurableCandidate, margins: SafetyMargins, *, guard_cells: bool = True
    ) -> tuple[Detector, Goal]:
        """What a search from this candidate must steer by, to keep these margins."""
        resampled = start.resampled.figures(self.optimism)
        tightened = tightened_constraints(self.constraints, start.on_training.figures, resampled, margins)
        detector = self.training.search.suing.detector
        if is_stepwise(detector, resampled):
            # A resample has twice the variance of the real table, and the training table has another size.
            variance_ratio = 2 * len(self.training.search.suing.y) / len(self.suing.y)
            cautious = replace(detector, caution=margins.score * variance_ratio**0.5)
            return cautious, Goal("fairest", replace(tightened, delta=self.constraints.delta))
        if guard_cells:
            row_counts = self.suing.unweighted_counts(start.resampled.scored)
            detector = guard_small_cells(detector, row_counts, tightened, margins)
        return detector, Goal("fairest", tightened)

    def _fit_candidate(self, margins: SafetyMargins, *, guard_cells: bool = True) -> None:
        """Run one short search on the training table, and add the model that it finds, if any, to `candidates`."""
        best = self.best
        detector, goal = self._detector_and_goal(best, margins, guard_cells=guard_cells)
        start = best.on_training if self.candidates else None
        fitted = self.training.search.under(detector).draft(self.kind, goal, start, self.work, self.rng)
        if fitted:
            self.candidates.append(self._as_candidate(self.training.search.suing.rescore(fitted), margins))

    def _as_candidate(self, on_training: Scored, margins: SafetyMargins) -> DurableCandidate:
        return DurableCandidate(on_training, self._outlook(self.suing.score(on_training.model)), margins)

    def _outlook(self, scored: Scored) -> ResampledFigures:
        return ResampledFigures(self.suing, scored, self.constraints, self.real_search.options.seed)
