"""The table that a bias audit publishes: each group's rate and impact ratio, with intervals and counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from detect.intervals import lead_intervals, rate_intervals
from detect.measures.base import RATE_NAMES, every_pair, ratio_of
from detect.reprs import brief
from detect.sampling import Sampling

FEWEST_ROWS = 5  # a value that fewer rows have could point to a person


@brief("group", "rate", "rows", "value", "ratio")
@dataclass(frozen=True)
class GroupRate:
    """One group's rate under the black box. Each interval is an estimate, which holds 95% of the time by itself.

    Attributes:
        rate: Which rate, such as "true-positive".
        rows: The number of rows that it is about, without weights.
        positives: How many of those have the positive decision.
        value: The rate, with any weights and strata.
        ratio: That over the highest rate of any group with five rows or more. None if that is 0.
        ratio_interval: None for that highest group, and where there is no ratio.
    """

    group: str
    rate: str
    rows: int
    positives: int
    value: float
    interval: list[float]
    ratio: float | None
    ratio_interval: list[float] | None


def group_rates(sampling: Sampling, sizes: Floats, names: Sequence[str]) -> list[GroupRate]:
    """Each group's rates, the highest first within each part, from the weight in each [event, group, decision]."""
    measure = sampling.measure
    table = []
    for outcome in measure.about:
        one_part = replace(sampling, measure=replace(measure, about=(outcome,), ratio=True))
        (rates,), (lows,), (highs,) = rate_intervals(one_part, sizes)
        rows = np.tensordot(one_part.measure.counted(len(sizes))[0], sampling.rows, 1).astype(int)
        highest = int(np.where(rows.sum(1) >= FEWEST_ROWS, rates, rates - 2).round(12).argmax())
        least_leads, most_leads = lead_intervals(one_part, sizes, each_by_itself=True)
        _, first, second = every_pair(1, len(names))
        for group in np.argsort(-rates.round(12), kind="stable").tolist():
            has_a_ratio = rates[highest] > 0
            interval = None
            if has_a_ratio and group != highest:
                (pair,) = np.flatnonzero((first == highest) & (second == group))
                interval = [float(ratio_of(leads[pair])) for leads in (most_leads, least_leads)]
            table.append(
                GroupRate(
                    group=names[group],
                    rate=RATE_NAMES[outcome],
                    rows=int(rows[group].sum()),
                    positives=int(rows[group, 1]),
                    value=float(rates[group]),
                    interval=[float(lows[group]), float(highs[group])],
                    ratio=float(rates[group] / rates[highest]) if has_a_ratio else None,
                    ratio_interval=interval,
                )
            )
    return table
