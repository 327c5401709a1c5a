"""What one explainer does to the picture of the black box, whatever a detector makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from detect.arrays import Floats
from detect.counts import decision_rates, positive_rates
from detect.measures.base import gap
from detect.sampling import hidden_interval

FOUR_FIFTHS = 0.8


@dataclass(frozen=True)
class GroupRates:
    """One group's approval rate under each model, and that rate over the highest of any group.

    `explainer_ratio` is None if the explainer approves no one.
    """

    group: str
    rows: int
    black_box: float
    explainer: float
    black_box_ratio: float
    explainer_ratio: float | None


@dataclass(frozen=True)
class Finding:
    """The two models side by side.

    Attributes:
        black_box_ratio, explainer_ratio: The lowest of the groups' ratios. Below 0.8 breaks the four-fifths rule.
        hidden_interval: An estimate: a 95% interval for the share hidden in the population. None if there is no gap.
        reverses: Whether the explainer favours the group that the black box favours least over the one it favours most.
    """

    groups: list[GroupRates]
    black_box_ratio: float
    explainer_ratio: float | None
    hidden_interval: list[float] | None
    reverses: bool


def find(counts: Floats, names: Sequence[str]) -> Finding:
    """From an explainer's confusion counts, [group, decision, prediction]."""
    theirs, shown = decision_rates(counts), positive_rates(counts)
    ratios, shown_ratios = _ratios(counts[:, 1].sum(1), counts), _ratios(counts[..., 1].sum(1), counts)
    sizes = counts.sum((1, 2)).astype(int).tolist()
    columns = zip(names, sizes, theirs.tolist(), shown.tolist(), ratios, shown_ratios, strict=True)
    return Finding(
        groups=[GroupRates(*column) for column in columns],
        black_box_ratio=min(ratios),
        explainer_ratio=min(shown_ratios) if shown.any() else None,
        hidden_interval=list(hidden_interval(counts)) if gap(theirs) > 0 else None,
        reverses=bool(gap(shown) < 0 < gap(theirs)),
    )


def _ratios(approved: Floats, counts: Floats) -> list[Any]:
    """With one division, so that a ratio of exactly four fifths is not rounded to below it."""
    sizes = counts.sum((1, 2))
    best = (approved / sizes).argmax()
    return (approved * sizes[best] / (approved[best] * sizes)).tolist() if approved[best] else [None] * len(sizes)
