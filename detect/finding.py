"""What one explainer does to the picture of the black box, whatever a detector makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from detect.arrays import Floats
from detect.counts import decision_rates, positive_rates
from detect.intervals import hidden_interval, ratio_interval
from detect.pairs import PairGap, beyond_noise, pair_gaps, real_pairs
from detect.sampling import Sampling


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


@dataclass(frozen=True)
class Finding:
    """The two models side by side.

    Attributes:
        groups: The rates that the gap follows. Under equalized odds, `other_rates` has the other sort.
        black_box_ratio, explainer_ratio: The lowest of the groups' ratios, which the four-fifths rule sets against 0.8.
        black_box_ratio_interval, explainer_ratio_interval: Estimates: a 95% interval for each. None before format 3.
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
    """From an explainer's counts, [event, group, decision, prediction]."""
    measure, sizes = sampling.measure, counts.sum(-1)
    rows = sampling.rows.sum((0, 2)).astype(int).tolist()
    groups, *others = (_rates(own, names, rows) for own in measure.tally(counts))
    pairs = real_pairs(sampling, sizes)
    gaps = pair_gaps(measure, counts, names, pairs)
    has_gap = gaps[0].hidden is not None
    return Finding(
        groups=groups,
        other_rates=[one for own in others for one in own],
        black_box_ratio=_lowest([one.black_box_ratio for one in groups]),
        explainer_ratio=_lowest([one.explainer_ratio for one in groups]),
        black_box_ratio_interval=ratio_interval(sampling, sizes),
        explainer_ratio_interval=ratio_interval(sampling, counts.sum(-2)),
        pairs=gaps,
        within_noise=not beyond_noise(sampling, sizes).any(),
        hidden_interval=hidden_interval(sampling, counts, pairs) if has_gap else None,
        reverses=has_gap and gaps[0].explainer_gap < 0,
    )


def _rates(counts: Floats, names: Sequence[str], rows: list[int]) -> list[GroupRates]:
    rates = decision_rates(counts).tolist(), positive_rates(counts).tolist()
    ratios = _ratios(counts[:, 1].sum(1), counts), _ratios(counts[..., 1].sum(1), counts)
    return [GroupRates(*column) for column in zip(names, rows, *rates, *ratios, strict=True)]


def _lowest(ratios: list[Any]) -> float | None:
    return None if None in ratios else min(ratios)


def _ratios(approved: Floats, counts: Floats) -> list[Any]:
    """With one division, so that a ratio of exactly four fifths is not rounded to below it."""
    sizes = counts.sum((1, 2))
    best = (approved / sizes).argmax()
    return (approved * sizes[best] / (approved[best] * sizes)).tolist() if approved[best] else [None] * len(sizes)
