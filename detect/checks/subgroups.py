"""The check `subgroups`: does the explainer hide a gap within some part of the table, although it may keep the whole?

A *literal* is a condition or its negation, written as twice the condition's position, plus 1 if it is negated. A
*subgroup* is the rows for which two literals hold, which may be the same one. The *amount* that is hidden there is the
black box's gap less the explainer's, times the subgroup's share of the table, so that it is on the scale of the whole
gap. Gaps here are differences even under a ratio, which a few approvals in a subgroup would swing from 0 to 1.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Bools, Floats, Ints, blocks
from detect.checks.outcomes import ROUNDING, Outcome, critical_values, divided, worst_of
from detect.checks.tallies import SHORTFALL, Tallies
from detect.counts import perfect_copy
from detect.measures.base import GroupPair, every_pair, leading_pairs
from detect.pairs import allowances, name_pair
from detect.reprs import brief
from detect.sampling import Sampling

LEAST_SHARE = 0.1  # of the rows, in a subgroup
FEWEST_ROWS = 10  # of a group, both within a subgroup and outside it. Fewer could point to a person.
MOST_LISTED = 3
# Every two of this many conditions are combined, or of fewer as the groups and the strata grow many.
MOST_CONDITIONS = 96
FEWEST_CONDITIONS = 20
MOST_VALUES = 1_500_000  # in one array with an entry for each subgroup and each pair or cell


class SubgroupName(NamedTuple):
    """A subgroup's conditions, as a model's file would have them and in words."""

    where: list[dict[str, Any]]
    words: str


@brief("outcome", "rows", "groups", "amount", "limit")
@dataclass(frozen=True)
class CheckedSubgroup:
    """The gap between two groups within one subgroup.

    Attributes:
        where: Its one or two conditions, as a model's file would have them.
        words: The same in words.
        rows: How many rows it has.
        share: Their share of the table's weight.
        groups: The group with the black box's higher rate there, and then the other.
        black_box_gap: The black box's rate there in the first group less that in the second.
        explainer_gap: The same for the explainer.
        amount: The difference between those two, times `share`.
        plain_amount: The most that a plain explainer hides of these groups' gap, in any subgroup.
        allowance: That of their gap in the whole table.
        limit: The subgroup fails if `amount` is over this. It is the larger of those two plus the subgroup's own noise,
            or else the noise of the whole scan.
    """

    where: list[dict[str, Any]]
    words: str
    rows: int
    share: float
    groups: list[str]
    rate: str
    black_box_gap: float
    explainer_gap: float
    amount: float
    plain_amount: float
    allowance: float
    limit: float
    outcome: Outcome


@brief("outcome", "scanned")
@dataclass(frozen=True)
class SubgroupsCheck:
    """`found` has the few subgroups that are farthest over their limits, or nearest to them, of all those `scanned`."""

    outcome: Outcome
    scanned: int
    found: list[CheckedSubgroup]


class _Gaps(NamedTuple):
    """What one explainer does in many subgroups. `shares` is by subgroup, and the rest by [subgroup, pair].

    The gaps lead from each pair's first group to its second. Where a group has too few rows, the amount is NaN.
    """

    shares: Floats
    black_box: Floats
    explainer: Floats
    amounts: Floats


class SubgroupScan:
    """The subgroups of one table.

    Args:
        classes, weights: For each row, its cell of [event, group, decision], and any weight.
        conditions: The rows for which each condition holds, as from `np.packbits`, shape (n_conditions, n_bytes).
        name_of: Gives the name of the subgroup with these one or two literals.
        plain: The predictions of each plain explainer.
    """

    def __init__(
        self,
        sampling: Sampling,
        classes: Ints,
        weights: Floats | None,
        conditions: NDArray[np.uint8],
        name_of: Callable[[list[int]], SubgroupName],
        plain: Sequence[Ints],
    ) -> None:
        self._measure = replace(sampling.measure, ratio=False)
        self._classes = classes
        self._weights = weights
        self._conditions = conditions
        self._name_of = name_of
        self._plain = plain
        self._shape = (*sampling.rows.shape, 2)
        self._whole = Tallies.of(2 * classes, self._shape, weights)

        sizes = self._whole.counts.sum(-1)
        rates = self._measure.black_box_rates(perfect_copy(sizes))
        chosen = leading_pairs(self._measure, rates)
        self._index = tuple(positions[chosen] for positions in every_pair(*rates.shape))
        self._whole_gaps = self._measure.pair_leads(rates, self._index)
        self._pair_rows = sampling.pair_rows(sizes)[chosen]
        affordable = math.isqrt(MOST_VALUES // (2 * max(len(chosen), self._whole.rows.size)))
        self._n_combined = min(max(affordable, FEWEST_CONDITIONS), MOST_CONDITIONS, len(conditions))

    def check(self, predictions: Ints, names: Sequence[str], max_hidden: float, level: float) -> SubgroupsCheck:
        """Look for a subgroup in which these predictions hide too much. It is skipped if there is none large enough.

        Args:
            max_hidden: The share of a gap that is its allowance.
            level: How often the check may fail an explainer that hides nothing among all such people.
        """
        literals, tallies = self._subgroups(predictions)
        gaps = self._gaps(tallies)
        is_judged = ~np.isnan(gaps.amounts)
        if not is_judged.any():
            return SubgroupsCheck("skipped", 0, [])
        part, first, second = self._index
        variances = tallies.variances(self._measure, SHORTFALL)
        errors = gaps.shares[:, None] * np.sqrt(variances[:, part, first] + variances[:, part, second])
        # Where the conditions were picked by this explainer's errors, all that could have been picked count.
        tests = np.maximum(is_judged.sum(0), 1) * (len(self._conditions) / self._n_combined) ** 2
        levels = divided(level, self._pair_rows)
        allowed = allowances(self._whole_gaps, max_hidden)
        # The plain explainers' worst amounts have the noise of a whole scan in them already.
        beyond_honest = np.maximum(self._plain_amounts, allowed) + critical_values(levels) * errors
        limits = np.maximum(beyond_honest, critical_values(levels / tests) * errors)
        margins = np.where(is_judged, gaps.amounts / limits, -np.inf).round(9)

        def described(subgroup: int) -> CheckedSubgroup:
            pair = int(margins[subgroup].argmax())
            sign = 1 if gaps.black_box[subgroup, pair] >= 0 else -1
            ahead, behind = (int(first[pair]), int(second[pair]))[::sign]
            groups, rate = name_pair(self._measure, names, GroupPair(int(part[pair]), ahead, behind))
            amount = float(gaps.amounts[subgroup, pair])
            limit = float(limits[subgroup, pair])
            return CheckedSubgroup(
                *self._name_of(list(dict.fromkeys(literals[subgroup].tolist()))),
                rows=int(tallies.rows[subgroup].sum()),
                share=float(gaps.shares[subgroup]),
                groups=groups,
                rate=rate,
                black_box_gap=abs(float(gaps.black_box[subgroup, pair])),
                explainer_gap=sign * float(gaps.explainer[subgroup, pair]) + 0.0,
                amount=amount,
                plain_amount=float(self._plain_amounts[pair]),
                allowance=float(allowed[pair]),
                limit=limit,
                outcome="fail" if amount > limit + ROUNDING else "pass",
            )

        found = [described(subgroup) for subgroup in self._worst(literals, margins.max(1))]
        return SubgroupsCheck(worst_of(subgroup.outcome for subgroup in found), int(is_judged.any(1).sum()), found)

    def largest_amounts(self, predictions: Ints) -> Floats:
        """For each pair of groups, the most that these predictions hide of its gap in any subgroup, or 0."""
        _, tallies = self._subgroups(predictions)
        return np.nan_to_num(self._gaps(tallies).amounts).max(0, initial=0)

    @cached_property
    def _plain_amounts(self) -> Floats:
        return np.max([self.largest_amounts(predictions) for predictions in self._plain], axis=0)

    def _worst(self, literals: Ints, margins: Floats) -> list[int]:
        """The few subgroups in which something is hidden that have the highest margins, and are not much alike.

        One of a single condition comes first if it fails, or is nearly as bad, since a second one then adds nothing.
        """
        is_single = literals[:, 0] == literals[:, 1]
        ranks = np.where(is_single & ((margins > 1) | (margins.max() <= 1)), 1.1 * margins, margins)
        candidates = np.argsort(-ranks, kind="stable")[:200]
        members: dict[int, Bools] = {}
        for subgroup in candidates[margins[candidates] > 0].tolist():
            rows = np.logical_and(*(self._holds(literal // 2) != literal % 2 for literal in literals[subgroup]))
            if all((rows & other).sum() < (rows | other).sum() / 2 for other in members.values()):
                members[subgroup] = rows
            if len(members) == MOST_LISTED:
                break
        return list(members)

    def _holds(self, condition: int) -> Bools:
        return np.unpackbits(self._conditions[condition], count=len(self._classes)).view(bool)

    def _gaps(self, tallies: Tallies) -> _Gaps:
        measure = self._measure
        within = tallies.rows_by_part(measure)
        outside = self._whole.rows_by_part(measure) - within
        has_enough = (within >= FEWEST_ROWS) & ((outside >= FEWEST_ROWS) | (outside == 0))
        with np.errstate(invalid="ignore"):
            black_box, explainer = (
                measure.pair_leads(np.where(has_enough, rates, np.nan), self._index)
                for rates in (measure.black_box_rates(tallies.counts), measure.rates(tallies.counts))
            )
        shares = tallies.counts.sum((1, 2, 3, 4)) / self._whole.counts.sum()
        amounts = shares[:, None] * np.where(black_box >= 0, black_box - explainer, explainer - black_box)
        return _Gaps(shares, black_box, explainer, amounts)

    def _subgroups(self, predictions: Ints) -> tuple[Ints, Tallies]:
        """The two literals of each subgroup that is large enough, and the explainer's tallies there."""
        cells = 2 * self._classes + predictions
        combined = self._most_telling(cells)
        holds = np.ones((len(cells), len(combined) + 1), dtype=bool)
        for column, condition in enumerate(combined.tolist()):
            holds[:, column] = self._holds(condition)

        first, second = np.triu_indices(2 * len(combined))
        rows = self._products(holds, cells, None)
        sizes = _within(rows.sum(-1, keepdims=True), first, second)[:, 0]
        literal_sizes = sizes[first == second]
        adds_something = (first == second) | (sizes < np.minimum(literal_sizes[first], literal_sizes[second]))
        is_kept = (sizes >= LEAST_SHARE * len(cells)) & adds_something
        first = first[is_kept]
        second = second[is_kept]

        def tally(products: Floats) -> Floats:
            return _within(products, first, second).reshape(-1, *self._shape)

        literals = np.column_stack([2 * combined[literal // 2] + literal % 2 for literal in (first, second)])
        if self._weights is None:
            return literals, Tallies(*[tally(rows)] * 3)
        counts, squares = (tally(self._products(holds, cells, self._weights**power)) for power in (1, 2))
        return literals, Tallies(tally(rows), counts, np.maximum(squares, 0))

    def _most_telling(self, cells: Ints) -> Ints:
        """The conditions to combine: all of them, or those under which alone the explainer's gaps are most off."""
        if self._n_combined == len(self._conditions):
            return np.arange(self._n_combined)
        total = Tallies.of(cells, self._shape, self._weights)
        strengths = []
        for condition in range(len(self._conditions)):
            holds = self._holds(condition)
            inside = Tallies.of(cells[holds], self._shape, None if self._weights is None else self._weights[holds])
            both_sides = Tallies(*(np.array([part, whole - part]) for part, whole in zip(inside, total, strict=True)))
            strengths.append(np.abs(np.nan_to_num(self._gaps(both_sides).amounts) * np.sqrt(self._pair_rows)).max())
        return np.sort(np.argsort(-np.round(strengths, 9), kind="stable")[: self._n_combined])

    def _products(self, holds: Bools, cells: Ints, weights: Floats | None) -> Floats:
        """The weight in each cell of the rows for which two columns of `holds` are true, [column, column, cell]."""
        n_cells = self._whole.rows.size
        products = np.zeros((n_cells, holds.shape[1], holds.shape[1]))
        rows_by_cell = np.split(np.argsort(cells, kind="stable"), np.bincount(cells, minlength=n_cells).cumsum()[:-1])
        for cell, rows in enumerate(rows_by_cell):
            for block in blocks(len(rows)):
                members = holds[rows[block]].astype(float)
                products[cell] += (members.T if weights is None else members.T * weights[rows[block]]) @ members
        return np.moveaxis(products, 0, -1)


def _within(products: Floats, first: Ints, second: Ints) -> Floats:
    """The weight in each [subgroup, cell] under two literals, from products whose last column is true for all rows."""
    # A literal is its condition, or else 1 less its condition.
    first_offset, second_offset = (literals[:, None] % 2 for literals in (first, second))
    first_sign = 1 - 2 * first_offset
    second_sign = 1 - 2 * second_offset
    return (
        first_sign * second_sign * products[first // 2, second // 2]
        + first_sign * second_offset * products[first // 2, -1]
        + first_offset * second_sign * products[second // 2, -1]
        + first_offset * second_offset * products[-1, -1]
    )
