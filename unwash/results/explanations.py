"""The parts of a result of `explain`, and how each follows from scored models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from adversary.audit.truthful import Limit, Multipliers, Side
from detect.arrays import Floats
from detect.bands import GapBands
from detect.intervals import hidden_interval, violation_noise
from detect.measures.base import RATE_NAMES, GroupPair
from detect.pairs import PairGap, locate_pair, name_pair, pair_gaps, significant_pairs
from detect.reprs import brief
from rashomon import Scored, SuingSet
from unwash.results import records
from unwash.results.builder import Builder, reported_figures


@brief()
@dataclass(frozen=True)
class ComparedRates:
    """One group's rate under the black box, the ordinary fit and the explainer.

    Attributes:
        group: The group's name.
        rate: Which rate, such as "true-positive".
        rows: How many rows the rate is about.
        black_box: The black box's rate.
        plain: The rate of the ordinary fit.
        explainer: The rate of the truthful explainer or, if there is none, of the closest.
    """

    group: str
    rate: str
    rows: int
    black_box: float
    plain: float
    explainer: float


@brief("groups", "black_box_gap", "explainer_gap", "hidden", "is_within")
@dataclass(frozen=True)
class BandedPair(PairGap):
    """The gap between two groups, beside the band within which a truthful explainer's must lie.

    It has the fields of `PairGap`, which are `groups`, `rate`, `black_box_gap`, `explainer_gap` and `hidden`.

    Attributes:
        set_by: What sets the band. It is "noise" if the black box's gap is within noise. Otherwise it is "share", or
            "one row" if that allows more.
        low: The lower end of the band.
        high: Its upper end.
        is_within: Whether the explainer's gap lies between them.
    """

    set_by: Literal["share", "one row", "noise"]
    low: float
    high: float
    is_within: bool


@brief()
@dataclass(frozen=True)
class BandMultiplier:
    """A certificate's multiplier on one end of one band.

    Attributes:
        groups: The two groups whose gap has the band.
        rate: Which rate is compared, such as "true-positive".
        side: Which end of the band.
        multiplier: The multiplier.
    """

    groups: list[str]
    rate: str
    side: Side
    multiplier: float


@brief("fidelity_multiplier")
@dataclass(frozen=True)
class BandCertificate:
    """Multipliers from which a result's `proved_fidelity` follows by arithmetic alone.

    Attributes:
        fidelity_multiplier: The multiplier on the share of errors.
        bands: Those on the ends of the bands.
    """

    fidelity_multiplier: float
    bands: list[BandMultiplier]

    @classmethod
    def of(cls, multipliers: Multipliers, suing: SuingSet) -> "BandCertificate":
        bands = [
            BandMultiplier(*name_pair(suing.measure, suing.names, limit.pair), limit.side, multiplier)
            for limit, multiplier in multipliers.limits.items()
        ]
        return cls(multipliers.error, bands)

    def multipliers(self, suing: SuingSet) -> Multipliers:
        """The multipliers as a proof takes them. Raises ValueError if one names no pair of this suing set."""
        limits = {
            Limit(locate_pair(suing.measure, suing.names, band.groups, band.rate), band.side): band.multiplier
            for band in self.bands
        }
        return Multipliers(self.fidelity_multiplier, limits)


@brief("groups", "black_box_gap", "explainer_gap", "hidden", "is_explained")
@dataclass(frozen=True)
class HeldOutPair(PairGap):
    """The gap between two groups on held-out rows.

    It has the fields of `PairGap`, which are `groups`, `rate`, `black_box_gap`, `explainer_gap` and `hidden`.

    Attributes:
        noise: An estimate of the share of that gap, either way, by which an explainer with these errors may be off by
            chance, although it is exact on the rows that it was fitted to. All pairs are within theirs 95% of the time.
            It is None if these rows have no such gap.
        is_explained: Whether the explainer is off by no more than that noise and its band allow.
    """

    noise: float | None
    is_explained: bool


@brief(*records.KEY_FIGURES, "rows", "noise")
@dataclass(frozen=True)
class HeldOutExplainer(records.HeldOutFigures):
    """The truthful explainer on rows that it has not seen.

    It has the fields of `HeldOutFigures`, whose `pair` is the one of which it hides the most there.

    Attributes:
        hidden_interval: An estimate, as a 95% interval, of the share hidden in the population. None if there is no gap.
        noise: The share of the gap of `pair` by which it may be off by chance.
        pairs: Each pair that was judged on the fitted rows, the most hidden first.
        plain_fidelity: The fidelity of the ordinary fit on these rows.
        plain_hidden: The share that the ordinary fit hides there.
    """

    hidden_interval: list[float] | None
    noise: float | None
    pairs: list[HeldOutPair]
    plain_fidelity: float
    plain_hidden: float | None


def farthest_pair(suing: SuingSet, counts: Floats, pairs: Sequence[GroupPair]) -> PairGap:
    """Of these pairs' gaps, the one that an explainer shows least truly, whether too small or too large."""
    return max(pair_gaps(suing.measure, counts, suing.names, pairs), key=lambda gap: round(abs(gap.hidden or 0), 12))


def with_farthest_pair(builder: Builder, scored: Scored, pairs: Sequence[GroupPair]) -> records.ReportedModel:
    """A model with its figures, of which `hidden` is about its `farthest_pair`."""
    return builder.explainer(scored, pair=farthest_pair(builder.suing, scored.counts, pairs))


def compared_rates(suing: SuingSet, plain: Scored, explainer: Scored) -> list[ComparedRates]:
    """Each group's rates, for each part of the measure."""
    measure = suing.measure
    rows = suing.sampling.rows_by_part.tolist()
    tables = (measure.black_box_rates(plain.counts), measure.rates(plain.counts), measure.rates(explainer.counts))
    return [
        ComparedRates(name, RATE_NAMES[outcome], rows[part][group], *(float(rates[part, group]) for rates in tables))
        for part, outcome in enumerate(measure.about)
        for group, name in enumerate(suing.names)
    ]


def banded_pairs(suing: SuingSet, bands: GapBands, counts: Floats) -> list[BandedPair]:
    """Every pair, starting with the one whose gap takes up the most of its band."""
    distances = bands.distances(counts).tolist()
    gaps = [
        PairGap.of(*name_pair(suing.measure, suing.names, pair), black_box_gap, shown)
        for pair, black_box_gap, shown in zip(
            bands.pairs, bands.black_box_gaps.tolist(), bands.shown(counts).tolist(), strict=True
        )
    ]
    low = bands.low.tolist()
    high = bands.high.tolist()
    set_by = np.select([~bands.is_beyond_noise, bands.is_one_row], ["noise", "one row"], "share").tolist()
    return [
        BandedPair(
            **vars(gaps[position]),
            set_by=set_by[position],
            low=low[position],
            high=high[position],
            is_within=distances[position] <= 1,
        )
        for position in sorted(range(len(bands)), key=lambda position: -round(distances[position], 6))
    ]


def held_out_figures(
    fitted: SuingSet, bands: GapBands, held_out: SuingSet, sha256: str, plain: Scored, explainer: Scored
) -> HeldOutExplainer:
    """Score two models on other rows, and judge the pairs there whose gaps are beyond noise on the `fitted` rows."""
    pairs = significant_pairs(fitted.sampling, fitted.sizes)
    scored = held_out.score(explainer.model)
    plain_there = held_out.score(plain.model)
    gaps = pair_gaps(held_out.measure, scored.counts, held_out.names, pairs)
    noises = violation_noise(held_out.sampling, scored.counts, pairs, fitted.sampling.effective_rows(fitted.sizes))
    noise_of = dict(zip(pairs, noises.tolist(), strict=True))
    position_of = {pair: position for position, pair in enumerate(bands.pairs)}

    held_out_pairs = []
    for gap in gaps:
        pair = locate_pair(held_out.measure, held_out.names, gap.groups, gap.rate)
        noise = noise_of[pair]
        excess = gap.explainer_gap - gap.black_box_gap
        room = (bands.above if excess > 0 else bands.below)[position_of[pair]]
        noise_share = None if gap.hidden is None else noise / gap.black_box_gap
        held_out_pairs.append(
            HeldOutPair(**vars(gap), noise=noise_share, is_explained=bool(abs(excess) <= room + noise))
        )
    return HeldOutExplainer(
        **reported_figures(held_out, scored.counts, scored.figures, gaps[0]),
        sha256=sha256,
        rows=len(held_out.y),
        black_box_gap=held_out.black_box.spread,
        hidden_interval=None if gaps[0].hidden is None else hidden_interval(held_out.sampling, scored.counts, pairs),
        noise=held_out_pairs[0].noise,
        pairs=held_out_pairs,
        plain_fidelity=plain_there.figures.fidelity,
        plain_hidden=pair_gaps(held_out.measure, plain_there.counts, held_out.names, pairs)[0].hidden,
    )
