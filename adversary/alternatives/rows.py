"""The rows on which an alternative is fitted, those on which it is tested, and the incumbent's decisions on each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from adversary.alternatives.people import people_of, some_people
from detect.arrays import Floats, Ints
from detect.changes import Change
from detect.groups import has_every_rate
from rashomon import Band, Explainer, Figures, SuingSet, positive_share

KEPT_BACK = 0.5  # the share of a table on which the best model is tested, unless other rows are given
MANY_REFUSED = 30  # fewer may share an outcome by chance
RATE_ROOM = 0.01  # the share of the incumbent's yeses by which the same rate may be off. One row is always allowed.


@dataclass(frozen=True, eq=False)
class Rows:
    """People with their true outcomes, which stand in `suing` where a black box's decisions would.

    So a model's fidelity is its accuracy.

    Attributes:
        decisions: The incumbent's, 0 or 1 for each row.
        people: A number for each row, which copies of one person share.
        favourable: Whether a yes is known to be the decision that people want.
    """

    suing: SuingSet
    decisions: Ints
    people: Ints
    favourable: bool

    def part(self, positions: Ints, suing: SuingSet | None = None) -> "Rows":
        """The rows at these positions, whose `suing` set may be made already."""
        suing = suing or self.suing.take(positions)
        return Rows(suing, self.decisions[positions], self.people[positions], self.favourable)

    @cached_property
    def copies(self) -> Ints:
        """For each row, the number of rows of its person."""
        return np.bincount(self.people)[self.people]

    @property
    def refused_share_an_outcome(self) -> bool:
        """Whether all whom the incumbent refuses have one outcome, as they do if it was never observed."""
        refusals = [0] if self.favourable else [0, 1]
        outcomes = [self.suing.y[self.decisions == refusal] for refusal in refusals]
        return any(len(values) >= MANY_REFUSED and np.ptp(values) == 0 for values in outcomes)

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
            copies=self.copies,
            favourable=self.favourable,
            outcomes=suing.y,
            old=self.decisions,
            new=model.predict(suing.X).astype(int),
        )


@dataclass(frozen=True, eq=False)
class RowSplit:
    """A table's rows, by their positions: those to fit and to choose on, and those that are kept back for the test.

    Attributes:
        people: A number for each of the table's rows, which copies of one person share. They are on the same side.
    """

    people: Ints
    fitted: Ints
    kept_back: Ints

    @classmethod
    def of(cls, suing: SuingSet, seed: int, *, keep_back: bool) -> Self:
        """The seeded split. Nothing is kept back if those rows would leave some group without a rate."""
        people = people_of(suing)
        is_kept_back = some_people(people, suing.classes, KEPT_BACK if keep_back else 0, seed)
        sizes = np.bincount(suing.classes[is_kept_back], minlength=suing.sizes.size).reshape(suing.sizes.shape)
        # With strata, a rate is a mix of them all, and it must be the same mix on both sides.
        has_every_event = np.array_equal(sizes.any((1, 2)), suing.sizes.any((1, 2)))
        if not (has_every_event and has_every_rate(sizes, suing.measure)):
            is_kept_back[:] = False
        return cls(people, np.flatnonzero(~is_kept_back), np.flatnonzero(is_kept_back))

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
    def of(cls, table: Rows, split: RowSplit, fitted: SuingSet, given: Rows | None) -> Self:
        """The samples of a split table, whose `fitted` set is made already. `given` are held-out rows from outside."""
        if not len(split.kept_back):
            return cls(table, table, given)
        return cls(table, table.part(split.fitted, fitted), table.part(split.kept_back))
