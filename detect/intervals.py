"""Confidence intervals for gaps, ratios and hidden shares.

The pair that is reported is picked from all pairs, so the level is shared among those (Bonferroni). Each gets a share
by its size, so that many small groups do not widen the intervals of the large ones.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.measures.base import GroupPair, every_pair, ratio_of
from detect.sampling import CONFIDENCE, PRIOR, Sampling, populations


def lead_intervals(sampling: Sampling, sizes: Floats, *, each_by_itself: bool = False) -> tuple[Floats, Floats]:
    """Newcombe's interval for the lead in each of `every_pair`, as the low ends and the high ends.

    `sizes` is the weight in each [event, group, answer]. For a ratio, the two rates' intervals are combined in
    logarithms. A rate of 0 has none, so there the ends of the two intervals are set against each other. With
    `each_by_itself` the level is not shared, as in a table that shows them all.
    """
    measure = sampling.measure
    part, first, second = every_pair(len(measure.about), sizes.shape[1])
    rates, rows = _rates_and_rows(sampling, sizes)
    pair_rows = sampling.pair_rows(sizes)
    shares = pair_rows / pair_rows.sum()  # each pair is there both ways round
    if each_by_itself:
        shares = np.full(len(shares), 1 / 2)
    z = np.array([NormalDist().inv_cdf(1 - (1 - CONFIDENCE) * share) for share in shares.tolist()])

    def low_ends(first: Ints, second: Ints) -> Floats:
        ahead = rates[part, first]
        behind = rates[part, second]
        least, _ = _wilson(ahead, rows[part, first], z)
        _, most = _wilson(behind, rows[part, second], z)
        if not measure.ratio:
            return ahead - behind - np.hypot(ahead - least, most - behind)
        with np.errstate(divide="ignore", invalid="ignore"):
            quotient = ahead / behind / np.exp(np.hypot(np.log(ahead / least), np.log(most / behind)))
        return measure.lead(np.where(ahead * behind > 0, quotient, least / most), 1.0)

    return low_ends(first, second), -low_ends(second, first)


def rate_intervals(sampling: Sampling, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Each rate, [part, group], and the two ends of Wilson's interval for it by itself."""
    rates, rows = _rates_and_rows(sampling, sizes)
    lows, highs = _wilson(rates, rows, np.array(NormalDist().inv_cdf((1 + CONFIDENCE) / 2)))
    return rates, np.minimum(lows, rates), np.clip(highs, rates, 1)


def gap_interval(sampling: Sampling, sizes: Floats) -> list[float]:
    """The interval for the lead of group 0 over group 1, from the weight in each [event, group, decision]."""
    return [float(ends[0]) for ends in lead_intervals(sampling, sizes)]


def ratio_interval(sampling: Sampling, sizes: Floats) -> list[float]:
    """The interval for the lowest group's rate over the highest, from the weight in each [event, group, answer]."""
    lows, highs = lead_intervals(sampling.as_ratio(), sizes)
    return [float(ratio_of(max(ends.max(), 0))) for ends in (highs, lows)]


def hidden_interval(sampling: Sampling, counts: Floats, pairs: Sequence[GroupPair]) -> list[float]:
    """The interval for the largest share of any of these pairs' gaps that an explainer hides.

    It comes from populations that are drawn to fit the counts, [event, group, decision, prediction], and is widened to
    hold the share on this table. Its low end may be minus infinity.
    """
    measure = sampling.measure
    drawn = _drawn_populations(sampling, counts)
    index = tuple(np.array(pairs).T)

    def hidden(tables: Floats) -> Floats:
        shown = np.maximum(measure.pair_leads(measure.rates(tables), index), 0)
        black_box = np.maximum(measure.pair_leads(measure.black_box_rates(tables), index), 1e-300)
        return 1 - shown / black_box

    shares = np.sort(hidden(drawn), 0)
    tail = (1 - CONFIDENCE) / 2 * len(drawn)
    # Any pair may raise the low end by chance. The high end need only hold for the pair that is truly the worst.
    low = shares[int(tail / len(pairs))].max()
    high = shares[-int(tail) - 1].max()
    observed = hidden(counts).max()
    return [float(min(low, observed)) if low > -1e100 else -np.inf, float(max(high, observed))]


def violation_noise(sampling: Sampling, counts: Floats, pairs: Sequence[GroupPair], fitted_rows: Floats) -> Floats:
    """By how much an explainer's gap may differ from the black box's on these rows by chance, for each pair.

    The explainer is taken to show every gap exactly on other rows, to which it was fitted, so the noise of both tables
    counts. All pairs are within their noise 95% of the time.

    Args:
        counts: The explainer's counts on these rows, [event, group, decision, prediction].
        fitted_rows: The effective number of those other rows, [part, group].
    """
    measure = sampling.measure
    drawn = _drawn_populations(sampling, counts)
    part, first, second = index = tuple(np.array(pairs).T)
    violations = measure.pair_leads(measure.black_box_rates(drawn), index) - measure.pair_leads(
        measure.rates(drawn), index
    )
    variance_here, variance_there = (
        1 / rows[part, first] + 1 / rows[part, second]
        for rows in (sampling.effective_rows(counts.sum(-1)), fitted_rows)
    )
    z = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / len(pairs))
    return z * violations.std(0) * np.sqrt(1 + variance_there / variance_here)


def _drawn_populations(sampling: Sampling, counts: Floats) -> Floats:
    """Populations that could have given these counts, [population, event, group, decision, prediction]."""
    units = sampling.units[..., None]
    prior = counts.any((-2, -1), keepdims=True) * PRIOR / len(counts)
    return populations(counts / units, np.random.RandomState(0), prior) * units


def _rates_and_rows(sampling: Sampling, sizes: Floats) -> tuple[Floats, Floats]:
    """Each rate, [part, group], and the number of equal rows whose mean would be as certain as that weighted one."""
    row_weights = sampling.measure.weights(sizes.sum(-1))[..., None]
    totals = (row_weights * sizes).sum(1)
    squares = (row_weights**2 * sampling.units * sizes).sum(1)
    rates = totals[..., 1] / totals.sum(-1)
    group_units = squares.sum(-1, keepdims=True) / totals.sum(-1, keepdims=True)
    units = np.where(totals > 0, squares / divisor(totals), group_units)
    return rates, totals.sum(-1) / (rates * units[..., 0] + (1 - rates) * units[..., 1])


def _wilson(rates: Floats, rows: Floats, z: Floats) -> tuple[Floats, Floats]:
    """The low and the high end of Wilson's interval for each rate, at z standard errors."""
    centres = (rates + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half_widths = z * np.sqrt(rates * (1 - rates) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return np.maximum(centres - half_widths, 0), centres + half_widths
