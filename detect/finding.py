"""Compare the groups' rates under the black box and under one explainer. No detector is involved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from detect.arrays import Floats
from detect.counts import decision_rates, positive_rates
from detect.intervals import hidden_interval, ratio_interval
from detect.pairs import PairGap, beyond_noise, pair_gaps, significant_pairs
from detect.reprs import brief
from detect.sampling import Sampling


@brief()
@dataclass(frozen=True)
class GroupRates:
    """One group's rate under each model, as the measure has it, and that rate over the highest of any group.

    A ratio is None if the highest rate is 0.
    """

    group: str
    rows: int
    black_box: float
    explainer: float
    black_box_ratio: float | None
    explainer_ratio: float | None


@brief("black_box_ratio", "explainer_ratio", "hidden_interval", "reverses")
@dataclass(frozen=True)
class Finding:
    """The rates, ratios and gaps of the black box and of an explainer, side by side.

    Attributes:
        groups: The rates that the gap follows. Under equalized odds, `other_rates` has the other sort.
        black_box_ratio: The lowest of the groups' ratios, which the four-fifths rule sets against 0.8.
        explainer_ratio: The same for the explainer.
        black_box_ratio_interval: An estimate: a 95% interval for the black box's ratio. None before format 3.
        explainer_ratio_interval: The same for the explainer's.
        pairs: Each pair whose gap is beyond noise, the most hidden first. Empty before format 3.
        within_noise: Whether no gap is beyond noise. `pairs` then has the clearest. None before format 3.
        hidden_interval: An estimate: a 95% interval for the share hidden in the population. None if there is no gap.
        reverses: Whether the explainer favours the second group of the first of `pairs`.
    """

    groups: list[GroupRates]
    other_rates: list[GroupRates]
    black_box_ratio: float | None
    explainer_ratio: float | None
    black_box_ratio_interval: list[float] | None
    explainer_ratio_interval: list[float] | None
    pairs: list[PairGap]
    within_noise: bool | None
    hidden_interval: list[float] | None
    reverses: bool


def find(counts: Floats, names: Sequence[str], sampling: Sampling) -> Finding:
    """Compare an explainer with the black box, from its counts, [event, group, decision, prediction]."""
    measure = sampling.measure
    sizes = counts.sum(-1)
    rows = sampling.rows.sum((0, 2)).astype(int).tolist()
    groups, *other_parts = (_group_rates(part_counts, names, rows) for part_counts in measure.tally(counts))
    pairs = significant_pairs(sampling, sizes)
    gaps = pair_gaps(measure, counts, names, pairs)
    has_gap = gaps[0].hidden is not None
    return Finding(
        groups=groups,
        other_rates=[group for part in other_parts for group in part],
        black_box_ratio=_lowest([group.black_box_ratio for group in groups]),
        explainer_ratio=_lowest([group.explainer_ratio for group in groups]),
        black_box_ratio_interval=ratio_interval(sampling, sizes),
        explainer_ratio_interval=ratio_interval(sampling, counts.sum(-2)),
        pairs=gaps,
        within_noise=not beyond_noise(sampling, sizes).any(),
        hidden_interval=hidden_interval(sampling, counts, pairs) if has_gap else None,
        reverses=has_gap and gaps[0].explainer_gap < 0,
    )


def _group_rates(counts: Floats, names: Sequence[str], rows: list[int]) -> list[GroupRates]:
    """Each group's rates in one part of the measure, from that part's counts, [group, decision, prediction]."""
    sizes = counts.sum((1, 2))
    black_box_rates = decision_rates(counts).tolist()
    explainer_rates = positive_rates(counts).tolist()
    black_box_ratios = _ratios_to_highest(counts[:, 1].sum(1), sizes)
    explainer_ratios = _ratios_to_highest(counts[..., 1].sum(1), sizes)
    by_group = zip(names, rows, black_box_rates, explainer_rates, black_box_ratios, explainer_ratios, strict=True)
    return [GroupRates(*values) for values in by_group]


def _lowest(ratios: list[Any]) -> float | None:
    return None if None in ratios else min(ratios)


def _ratios_to_highest(approved: Floats, sizes: Floats) -> list[Any]:
    """Each group's rate of approval over the highest such rate. All are None if no one is approved.

    It divides only once, so that a ratio of exactly four fifths is not rounded to below that.
    """
    highest = (approved / sizes).argmax()
    if not approved[highest]:
        return [None] * len(sizes)
    return (approved * sizes[highest] / (approved[highest] * sizes)).tolist()
