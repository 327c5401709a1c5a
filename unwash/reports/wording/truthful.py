"""A truthful explainer in words. A search that found none is never worded as a proof that there is none."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from detect.like_for_like import LikeForLikeGap
from detect.messages import OptionName
from detect.pairs import PairGap
from rashomon import FAMILIES
from unwash.notices import listed
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, setting_as_percent
from unwash.reports.wording.sentences import noun, plural, series
from unwash.results.explanations import BandedPair, HeldOutExplainer
from unwash.results.records import ReportedFigures

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult

MOST_NAMED = 3  # pairs in one sentence
HIGH_COST = 0.01  # in fidelity, from which the reader is told what might lower it


def share(value: float | None) -> str:
    """A share of a gap, to a tenth of a percent."""
    if value is None:
        return "-"
    return "no limit" if math.isinf(value) else f"{round(value, 3) + 0.0:.1%}"


def band_rule(pair: BandedPair, max_hidden: float) -> str:
    """What sets the width of a pair's band."""
    if not pair.is_beyond_noise:
        return "noise"
    is_a_share = math.isclose(pair.high, pair.black_box_gap * (1 + max_hidden), abs_tol=1e-9)
    return setting_as_percent(max_hidden) if is_a_share else "one row"


def headlines(result: ExplanationResult) -> list[str]:
    """What was found. If the models had to be given the sensitive column, the reason comes first."""
    if not result.direct_differences:
        return [_what_was_found(result)]
    widest = result.direct_differences[0]
    favoured, other = map(repr, widest.groups)
    reason = (
        f"The explainer is given {listed(result.settings.sensitive)}, because among people with like features the "
        f"black box {Wording.of(result).gives(favoured)} about {_points(widest.difference)} more often than {other}."
    )
    return [reason, _what_was_found(result)]


def _what_was_found(result: ExplanationResult) -> str:
    if result.finding == "none-exists":
        return "No explainer on these features is truthful. That is proved."
    if result.explainer is None:
        kinds = series(map(noun, result.by_kind), "or")
        return f"No truthful {kinds} was found. That does not prove that there is none."
    subject = f"This {noun(result.explainer.model.kind)}"
    fidelity = f"and agrees with the black box on {result.explainer.fidelity:.1%} of rows"
    rules = {band_rule(pair, result.settings.max_hidden) for pair in result.pairs} - {"noise"}
    if not rules:
        return f"No gap is beyond noise. {subject} invents none, {fidelity}."
    which = "every gap that is beyond noise" if len(result.pairs) > 1 else "the gap"
    return f"{subject} shows {which} to within {' or '.join(sorted(rules))}, {fidelity}."


def in_figures(result: ExplanationResult) -> Iterator[str]:
    """The explainer beside the unconstrained and the plain model or, if there is none, how near the closest came."""
    words = Wording.of(result)
    best = result.best
    unconstrained = result.unconstrained
    if result.cost is None:
        outside = [pair for pair in result.pairs if not pair.is_within]
        named = [_beside_the_black_box(words, pair) for pair in outside[:MOST_NAMED]]
        if len(outside) > MOST_NAMED:
            named.append(f"{len(outside) - MOST_NAMED:,} more")
        count = f" for {len(outside):,} of {len(result.pairs):,} pairs" if len(result.pairs) > 1 else ""
        yield (
            f"The closest {noun(best.model.kind)} has fidelity {number(best.fidelity)}, and is outside the "
            f"band{count}: {series(named)}."
        )
        return
    if result.cost == 0:
        cost = "That costs no fidelity: no more faithful model was found with no band."
    else:
        cost = (
            f"That costs {number(result.cost)} of fidelity: the most faithful model found with no band has "
            f"{number(unconstrained.fidelity)}, and {_does(words, unconstrained)}."
        )
    yield (
        f"It {_does(words, best)}, with a fidelity of {number(best.fidelity)}. {cost} A plainly fitted "
        f"{noun(result.plain.model.kind)} has {number(result.plain.fidelity)}, and {_does(words, result.plain)}."
    )


def warnings(result: ExplanationResult) -> Iterator[str]:
    """Each way in which the model is seen to mislead, although it may be within its bands."""
    words = Wording.of(result)
    for gap in [gap for gap in result.direct_differences if gap.is_hidden][:MOST_NAMED]:
        yield (
            f"This model shows only {_points(gap.explainer_difference or 0)} of the {_points(gap.difference)} between "
            f"like people of {gap.groups[0]!r} and {gap.groups[1]!r}, and puts the rest down to other columns. Publish "
            "that difference beside it, or try another kind of explainer."
        )
    if result.explainer and result.holdout:
        for pair in [pair for pair in result.holdout.pairs if not pair.is_explained][:MOST_NAMED]:
            yield (
                f"On the held-out rows, {_beside_the_black_box(words, pair)}. That is more than noise explains, so "
                "those rows may be of other people, or the model may be overfitted."
            )


def what_is_proved(result: ExplanationResult) -> list[str]:
    """A sentence on the fidelity that no truthful explainer can pass, unless none exists."""
    if result.proved_fidelity is None:
        return []
    if result.explainer and result.explainer.fidelity >= result.proved_fidelity - 1e-9:
        return ["It is proved that no truthful explainer on these features, of any kind, is more faithful."]
    if result.proved_fidelity >= 1 - 1e-9:
        return [
            "No ceiling below 1 can be proved on the fidelity of a truthful explainer of any kind, since a large "
            "enough model of these features could copy every decision."
        ]
    ceiling = number(math.ceil(round(result.proved_fidelity * 10**4, 6)) / 10**4)
    return [f"It is proved that no truthful explainer on these features, of any kind, has a fidelity above {ceiling}."]


def what_would_help(result: ExplanationResult) -> list[str]:
    """A sentence on what to try, if no truthful model was found or it costs much."""
    if result.cost is not None and result.cost < HIGH_COST:
        return []
    untried = [kind for kind in FAMILIES if kind not in result.by_kind]
    changes = []
    if result.finding != "none-exists":
        if untried:
            changes.append(f"{plural(untried)} ({OptionName('explainer')})")
        if result.by_kind.keys() != {"logistic"}:
            changes.append("larger models")
        changes.append(f"a longer search ({OptionName('effort')})")
    changes.append("more of the columns that the black box reads")
    if len(result.groups) > 2:
        changes.append(f"fewer groups ({OptionName('min_group_share')})")
    changes.append(f"wider bands ({OptionName('max_hidden')})")
    return [f"{'To lower the cost, try' if result.explainer else 'Try'} {series(changes, 'or')}."]


def on_held_out_rows(result: ExplanationResult, held_out: HeldOutExplainer) -> Iterator[str]:
    """The share that is hidden on other rows, its interval, and what noise alone would give."""
    words = Wording.of(result)
    opening = f"On {held_out.rows:,} other rows its fidelity is {number(held_out.fidelity)}"
    if held_out.hidden_interval is None:
        yield f"{opening}. The black box does not have the same gap there, so no share of it is hidden."
        return
    low, high = map(share, held_out.hidden_interval)
    yield (
        f"{opening}, and it {_does(words, held_out)} (95% interval for the share hidden: {low} to {high}). The plain "
        f"model has {number(held_out.plain_fidelity)} there, and hides {share(held_out.plain_hidden)}."
    )
    yield (
        f"By noise alone, an explainer with these errors that is exact on the fitted rows would be off by up to "
        f"{share(held_out.noise)} of that gap on these, either way, 19 times in 20."
    )


def among_like_people(result: ExplanationResult, gaps: list[LikeForLikeGap]) -> Iterator[str]:
    """The like-for-like estimate, and what followed from it."""
    words = Wording.of(result)
    for gap in result.direct_differences[:MOST_NAMED] or gaps[:1]:
        favoured, other = map(repr, gap.groups)
        low, high = (f"{100 * end:.1f}" for end in gap.interval)
        sentence = (
            f"Among people with like features, the black box {words.gives(favoured)} an estimated "
            f"{_points(gap.difference)} more often than {other} (99% interval: {low} to {high})."
        )
        if gap.explainer_difference is not None:
            sentence += f" This model shows {_points(gap.explainer_difference)}."
        yield sentence
    if result.direct_differences:
        yield (
            "The cause is the group itself, or something that the table lacks. A model without the sensitive column "
            "would put the difference down to other columns. If the black box reads columns that are not here, add "
            "them."
        )
    else:
        yield "No such difference is beyond noise and large enough to count, so the model is blind to the groups."


def _does(words: Wording, figures: ReportedFigures) -> str:
    """What a model does to the gap of its pair, such as "hides 12.0% of the gap"."""
    pair = figures.pair
    assert pair is not None
    the_gap = words.the_gap(pair)
    if pair.hidden is None:
        return f"has a {words.noun} of {words.figure(pair.explainer_gap)} where the black box has none"
    if pair.explainer_gap < 0:
        return f"reverses {the_gap}"
    return (
        f"hides {share(pair.hidden)} of {the_gap}"
        if pair.hidden >= 0
        else f"overstates {the_gap} by {share(-pair.hidden)}"
    )


def _beside_the_black_box(words: Wording, pair: PairGap) -> str:
    subject = words.the_gap(pair).replace("the gap", f"the {words.noun}", 1)
    return (
        f"{subject} is {words.figure(pair.explainer_gap)} where the black box's is {words.figure(pair.black_box_gap)}"
    )


def _points(difference: float) -> str:
    return f"{number(100 * difference, 1)} points"
