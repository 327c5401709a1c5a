"""A truthful explainer in words. A search that found none is never worded as a proof that there is none."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from adversary.audit.truthful import HIGH_COST
from detect.like_for_like import LikeForLikeGap
from detect.messages import OptionName
from detect.pairs import PairGap
from rashomon import FAMILIES, PROOF_TOLERANCE
from unwash.notices import quoted
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, points, setting_as_percent
from unwash.reports.wording.sentences import noun, plural, series, these_features
from unwash.results.explanations import BandedPair, HeldOutExplainer
from unwash.results.records import ReportedFigures

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult

MOST_NAMED = 3  # pairs in one sentence


def share(value: float | None) -> str:
    """A share of a gap, to a tenth of a percent."""
    if value is None:
        return "-"
    return "no limit" if math.isinf(value) else f"{round(value, 3) + 0.0:.1%}"


def band_rule(pair: BandedPair, max_hidden: float) -> str:
    """What sets the width of a pair's band."""
    return setting_as_percent(max_hidden) if pair.set_by == "share" else pair.set_by


def what_a_band_is(result: ExplanationResult) -> str:
    return (
        f"A band has the gaps that count as truthful: those within {setting_as_percent(result.settings.max_hidden)} of "
        "the black box's, or within what one row changes if that is more. A gap that may be only noise "
        "may vary within its noise."
    )


def headlines(result: ExplanationResult) -> list[str]:
    """What was found. If the models had to be given the sensitive column, the reason comes first."""
    if not result.direct_differences:
        return [_what_was_found(result)]
    widest = result.direct_differences[0]
    favoured, other = map(repr, widest.groups)
    columns = series(map(quoted, result.settings.sensitive))
    reason = (
        f"The explainer is given {columns}, because among people with like features the "
        f"black box {Wording.of(result).gives(favoured)} about {points(widest.difference)} more often than {other}."
    )
    return [reason, _what_was_found(result)]


def _what_was_found(result: ExplanationResult) -> str:
    if result.finding == "none-exists":
        return f"No explainer on {these_features(result.pooled_columns)} is truthful. That is proved."
    if result.explainer is None:
        kinds = series(map(noun, result.by_kind), "or")
        return f"No truthful {kinds} was found. That does not prove that there is none."
    subject = f"This {noun(result.explainer.model.kind)}"
    fidelity = f"and agrees with the black box on {result.explainer.fidelity:.1%} of rows"
    if not result.has_a_real_gap:
        return f"No gap is beyond noise. {subject} invents none, {fidelity}."
    rules = {band_rule(pair, result.settings.max_hidden) for pair in result.pairs if pair.set_by != "noise"}
    which = "every gap that is beyond noise" if len(result.pairs) > 1 else "the gap"
    return f"{subject} shows {which} to within {' or '.join(sorted(rules))}, {fidelity}."


def in_figures(result: ExplanationResult) -> str:
    """The explainer beside the unconstrained and the plain model or, if there is none, how near the closest came."""
    best = result.best
    unconstrained = result.unconstrained
    if result.cost is None:
        return f"The closest {noun(best.model.kind)} has fidelity {number(best.fidelity)}. {_outside_bands(result)}"
    if result.cost == 0:
        cost = "That costs no fidelity: no more faithful model was found, whatever its gaps."
    else:
        cost = (
            f"That costs {number(result.cost)} of fidelity: the most faithful model that was found has "
            f"{number(unconstrained.fidelity)}, and {_does(result, unconstrained)}."
        )
    return (
        f"It {_does(result, best)}, with a fidelity of {number(best.fidelity)}. {cost} A plainly fitted "
        f"{noun(result.plain.model.kind)} has {number(result.plain.fidelity)}, and {_does(result, result.plain)}."
    )


def _outside_bands(result: ExplanationResult) -> str:
    words = Wording.of(result)
    outside = [pair for pair in result.pairs if not pair.is_within]
    farthest = _beside_the_black_box(words, outside[0])
    if len(outside) == 1:
        return f"It is outside {'the' if len(result.pairs) == 1 else 'one'} band: {farthest}."
    return f"It is outside {len(outside):,} of the {len(result.pairs):,} bands. At worst, {farthest}."


def warnings(result: ExplanationResult) -> Iterator[str]:
    """Each way in which the model is seen to mislead, although it may be within its bands."""
    words = Wording.of(result)
    if result.best.fidelity <= result.constant_fidelity + 1e-12:
        yield (
            "This model explains nothing: giving everyone the same answer agrees with the black box on "
            f"{result.constant_fidelity:.1%} of rows. It needs other features, or must be of another kind."
        )
    for gap in _named_differences(result):
        if gap.is_hidden:
            yield (
                f"This model shows only {points(gap.explainer_difference or 0)} of the {points(gap.difference)} "
                f"between like people of {gap.groups[0]!r} and {gap.groups[1]!r}, and puts the rest down to other "
                "columns. Publish that difference beside it, or try another kind of explainer."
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
    nothing = f"It is proved that no truthful explainer of any kind, on {these_features(result.pooled_columns)},"
    if _meets_the_proof(result):
        return [f"{nothing} is more faithful."]
    if result.proved_fidelity >= 1 - PROOF_TOLERANCE:
        return [
            "No ceiling below 1 can be proved on the fidelity of a truthful explainer of any kind, since a large "
            "enough model of these features could copy every decision."
        ]
    ceiling = number(math.ceil(round(result.proved_fidelity * 10**4, 6)) / 10**4)
    return [f"{nothing} has a fidelity above {ceiling}."]


def _meets_the_proof(result: ExplanationResult) -> bool:
    """Whether no search could do better: nothing is truthful, or nothing truthful is more faithful."""
    if result.proved_fidelity is None:
        return True
    return result.explainer is not None and result.explainer.fidelity >= result.proved_fidelity - PROOF_TOLERANCE


def what_would_help(result: ExplanationResult) -> list[str]:
    """Sentences on what to try, if no truthful model was found or it costs much."""
    if result.cost is not None and result.cost < HIGH_COST:
        return []
    changes = []
    if not _meets_the_proof(result):
        if untried := [kind for kind in FAMILIES if kind not in result.by_kind]:
            changes.append(f"{plural(untried)} ({OptionName('explainer')})")
        if result.by_kind.keys() != {"logistic"}:
            changes.append("larger models")
        changes.append(f"a longer search ({OptionName('effort')})")
    changes.append("more of the columns that the black box reads")
    if len(result.groups) > 2:
        changes.append(f"fewer groups ({OptionName('min_group_share')})")
    changes.append(f"wider bands ({OptionName('max_hidden')})")
    sentences = [f"{'To lower the cost, try' if result.explainer else 'Try'} {series(changes, 'or')}."]
    settings = result.settings
    if result.aware and "logistic" in result.by_kind and (settings.cut_points or len(settings.sensitive) > 1):
        sentences.append(
            "A logistic model reads each sensitive column on its own, and so cannot single out a range of numbers or "
            "an intersection. A tree can, and so can any kind if one column has the groups' names."
        )
    return sentences


def on_held_out_rows(result: ExplanationResult, held_out: HeldOutExplainer) -> Iterator[str]:
    """The share that is hidden on other rows, its interval, and what noise alone would give."""
    yield (
        f"On {held_out.rows:,} other rows its fidelity is {number(held_out.fidelity)}, and the plain model's is "
        f"{number(held_out.plain_fidelity)}."
    )
    words = Wording.of(result)
    if held_out.hidden_interval is None or not result.has_a_real_gap:
        yield f"There {_beside_the_black_box(words, held_out.pairs[0])}."
        return
    low, high = map(share, held_out.hidden_interval)
    sign = " A negative share is one by which a gap is overstated." if "-" in low + share(held_out.plain_hidden) else ""
    yield (
        f"It hides {share(held_out.hidden)} of {words.the_gap(held_out.pair)} there (95% interval: {low} to {high}), "
        f"and the plain model {share(held_out.plain_hidden)}.{sign}"
    )
    yield (
        f"By noise alone, an explainer with these errors that is exact on the fitted rows would be off by up to "
        f"{share(held_out.noise)} of that gap on these, either way, 19 times in 20."
    )


def among_like_people(result: ExplanationResult, gaps: list[LikeForLikeGap]) -> Iterator[str]:
    """The like-for-like estimate, and what followed from it."""
    words = Wording.of(result)
    for gap in _named_differences(result) or gaps[:1]:
        favoured, other = map(repr, gap.groups)
        low, high = (number(100 * end, 1) for end in gap.interval)
        sentence = (
            f"Among people with like features, the black box {words.gives(favoured)} an estimated "
            f"{points(gap.difference)} more often than {other} (99% interval: {low} to {high})."
        )
        if gap.explainer_difference is not None:
            sentence += f" This model shows {points(gap.explainer_difference)}."
        yield sentence
    if result.direct_differences:
        yield (
            "The cause is the group itself, or something that the table lacks. A model without the sensitive column "
            "would put the difference down to other columns. If the black box reads columns that are not here, add "
            "them."
        )
    else:
        yield "No such difference is beyond noise and large enough to count, so the model is blind to the groups."


def _named_differences(result: ExplanationResult) -> list[LikeForLikeGap]:
    """The few differences between like people that a report names: those that the model hides, then the widest."""
    return sorted(result.direct_differences, key=lambda gap: not gap.is_hidden)[:MOST_NAMED]


def _does(result: ExplanationResult, figures: ReportedFigures) -> str:
    """What a model does to the gap of its pair, such as "hides 12.0% of the gap"."""
    words = Wording.of(result)
    pair = figures.pair
    assert pair is not None
    the_gap = words.the_gap(pair)
    if pair.hidden is None or not result.has_a_real_gap:
        shown = words.figure(pair.explainer_gap)
        return f"has a {words.noun} of {shown} where the black box has {words.figure(pair.black_box_gap)}"
    if pair.explainer_gap < 0:
        return f"reverses {the_gap}"
    if pair.hidden < 0:
        return f"overstates {the_gap} by {share(-pair.hidden)}"
    return f"hides {share(pair.hidden)} of {the_gap}"


def _beside_the_black_box(words: Wording, pair: PairGap) -> str:
    subject = words.the_gap(pair).replace("the gap", f"the {words.noun}", 1)
    return (
        f"{subject} is {words.figure(pair.explainer_gap)} where the black box's is {words.figure(pair.black_box_gap)}"
    )
