"""The rows on which an alternative is fitted, those on which it is tested, and the incumbent's decisions on each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from detect.arrays import Floats, Ints
from detect.changes import Change
from detect.groups import has_every_rate
from detect.sampling import kept_back
from rashomon import Band, Explainer, Figures, SuingSet, positive_share

KEPT_BACK = 0.5  # the share of a table on which the best model is tested, unless other rows are given
RATE_ROOM = 0.01  # the share of the incumbent's yeses by which the same rate may be off. One row is always allowed.


@dataclass(frozen=True, eq=False)
class Rows:
    """People with their true outcomes, which stand in `suing` where a black box's decisions would.

    So a model's fidelity is its accuracy.

    Attributes:
        decisions: The incumbent's, 0 or 1 for each row.
    """

    suing: SuingSet
    decisions: Ints

    @classmethod
    def of(cls, suing: SuingSet, decisions: Ints | None, plain: Explainer) -> Self:
        """These rows with the incumbent's decisions or, if there are none, with those of the plain model."""
        return cls(suing, plain.predict(suing.X).astype(int) if decisions is None else decisions)

    @cached_property
    def incumbent_counts(self) -> Floats:
        return self.suing.counts(self.decisions)

    @cached_property
    def incumbent(self) -> Figures:
        return self.suing.figures(self.incumbent_counts)

    @cached_property
    def same_rate(self) -> Band:
        """The limits on the share of yes within which a model counts as having the incumbent's."""
        share = float(self.suing.mean(self.decisions))
        room = max(RATE_ROOM * share, 1 / len(self.decisions)) + 1e-12
        return Band(positive_share(self.suing), share - room, share + room)

    def change_to(self, model: Explainer) -> Change:
        """What changes for these people if this model takes the incumbent's place."""
        suing = self.suing
        return Change.of(
            suing.measure,
            suing.sizes.shape[:2],
            events=suing.events,
            groups=suing.groups,
            weights=suing.weights,
            outcomes=suing.y,
            old=self.decisions,
            new=model.predict(suing.X).astype(int),
        )


@dataclass(frozen=True, eq=False)
class Split:
    """A table's rows, by their positions: those to fit and to choose on, and those that are kept back for the test."""

    fitted: Ints
    kept_back: Ints

    @classmethod
    def of(cls, suing: SuingSet, seed: int, *, keep_back: bool) -> Self:
        """The seeded split. Nothing is kept back if those rows would leave some group without a rate."""
        is_kept_back = kept_back(suing.classes, KEPT_BACK if keep_back else 0, seed)
        sizes = np.bincount(suing.classes[is_kept_back], minlength=suing.sizes.size).reshape(suing.sizes.shape)
        # With strata, a rate is a mix of them all, and it must be the same mix on both sides.
        has_every_event = np.array_equal(sizes.any((1, 2)), suing.sizes.any((1, 2)))
        if not (has_every_event and has_every_rate(sizes, suing.measure)):
            is_kept_back[:] = False
        return cls(np.flatnonzero(~is_kept_back), np.flatnonzero(is_kept_back))

    def fitted_set(self, suing: SuingSet) -> SuingSet:
        return suing.take(self.fitted) if len(self.kept_back) else suing


@dataclass(frozen=True, eq=False)
class Samples:
    """The three sets of rows behind a result.

    Attributes:
        table: All of the table's. The proofs are about these.
        fitted: Those on which models are fitted and chosen.
        held_out: Those on which the chosen model is tested, if there are any.
    """

    table: Rows
    fitted: Rows
    held_out: Rows | None

    @classmethod
    def of(cls, table: Rows, split: Split, fitted: SuingSet, given: Rows | None) -> Self:
        """The samples of a split table, whose `fitted` set is made already. `given` are held-out rows from outside."""
        if not len(split.kept_back):
            return cls(table, table, given)
        kept = Rows(table.suing.take(split.kept_back), table.decisions[split.kept_back])
        return cls(table, Rows(fitted, table.decisions[split.fitted]), kept)
