"""Run a detector on one explainer, and refuse the tables on which its score or the gap is undefined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from detect.counts import confusion, fidelity
from detect.detectors.base import Detector
from detect.detectors.kl import divergence_of
from detect.detectors.violation import ViolationTest
from detect.errors import InputError
from detect.measures.base import RATE_NAMES, Measure
from detect.messages import Joined, Message
from detect.pairs import PairGap, pair_gaps, significant_pairs
from detect.reprs import brief
from detect.sampling import Sampling
from detect.theorem import Violation, split_violation

MAX_GROUPS_NAMED = 5  # in one error


@brief()
@dataclass(frozen=True)
class ConfusionTable:
    """One group's rows, by the black box's decision (the truth here) and the explainer's prediction."""

    group: str
    true_negatives: float
    false_positives: float
    false_negatives: float
    true_positives: float


@brief()
@dataclass(frozen=True)
class Pair:
    """One comparison of two groups. The first is the reference or, under `violation`, the one with the higher rate.

    Attributes:
        rate: Under `violation`, the rate that is compared; otherwise None.
        kl: KL(reference || group), in nats; None if it is undefined.
        score: The detector's score for these two.
        flagged: Whether `score` is above delta; None without a delta.
        floor: Under `joint`, the least score that any explainer can have; otherwise None.
    """

    reference: str
    group: str
    rate: str | None
    kl: float | None
    score: float
    flagged: bool | None
    floor: float | None


@brief("detector", "score", "flagged", "hidden", "fidelity")
@dataclass(frozen=True)
class Detection:
    """A detector's result for one explainer.

    Attributes:
        score: The detector's score: the largest of the pairs'.
        kl: The KL that `divergence` names, in nats; None if it is undefined. It is the score of a KL.
        flagged: Whether the score is above `delta`; None without a delta.
        fidelity: The share of rows on which explainer and black box agree.
        measure: The fairness measure.
        rate: The rate that its gap follows, such as "true-positive".
        black_box_gap: The black box's rate in `groups[0]` less that in `groups[1]`; for a ratio, over the higher.
        explainer_gap: The same for the explainer.
        explainer_spread: The same for its highest group rate and its lowest.
        hidden: The share that it hides of the gap of `pair`; None if the black box has no gap.
        pair: Of the pairs whose gap is beyond noise, the one of which it hides the most. None before format 3.
        floor: Under `joint`, the least score that any explainer can have; otherwise None.
        worst: The group whose comparison gives the score; None for a user's detector.
        pairs: Each comparison. A user's detector has none.
        confusion: Each group's confusion table.
        violation: Theorem 1's split of black_box_gap - explainer_gap.
    """

    kl: float | None
    score: float
    flagged: bool | None
    delta: float | None
    fidelity: float
    black_box_gap: float
    explainer_gap: float
    explainer_spread: float
    hidden: float | None
    pair: PairGap | None
    floor: float | None
    groups: list[str]
    reference: str
    worst: str | None
    measure: str
    rate: str
    detector: str
    divergence: str
    smoothing: float
    pairs: list[Pair]
    confusion: list[ConfusionTable]
    violation: Violation


def examine(
    by_event: Floats, names: Sequence[str], sampling: Sampling, detector: Detector, delta: float | None = None
) -> Detection:
    """Run the detector on an explainer's counts, [event, group, decision, prediction]."""
    measure = sampling.measure
    counts = confusion(by_event)
    sizes = by_event.sum(-1)
    require_defined_score(detector, sizes.sum(0), names)
    detector.check(counts, names)
    require_defined_gap(by_event, names, measure)

    divergence = divergence_of(detector)
    floors = detector.floors(counts.sum(-1))
    pairs = _scored_pairs(by_event, names, sampling, detector, delta)
    score = float(detector.score_under(sampling, by_event))
    rates = measure.rates(by_event)
    black_box_gap = float(measure.gap(measure.black_box_rates(by_event)))
    explainer_spread = float(measure.spread(rates))
    worst_gap = pair_gaps(measure, by_event, names, significant_pairs(sampling, sizes))[0]
    return Detection(
        kl=reported_kl(detector, counts),
        score=score,
        flagged=None if delta is None else score > delta,
        delta=delta,
        fidelity=float(fidelity(counts)),
        black_box_gap=black_box_gap,
        explainer_gap=float(measure.gap(rates)),
        explainer_spread=explainer_spread,
        hidden=worst_gap.hidden,
        pair=worst_gap,
        floor=None if floors is None else float(floors.max()),
        groups=list(names),
        reference=names[detector.reference],
        worst=max(pairs, key=lambda pair: pair.score).group if pairs else None,
        measure=measure.name,
        rate=measure.rate_name,
        detector=detector.name,
        divergence=divergence.name,
        smoothing=detector.smoothing,
        pairs=pairs,
        confusion=[ConfusionTable(name, *table.ravel().tolist()) for name, table in zip(names, counts, strict=True)],
        violation=split_violation(measure.tally(by_event)[0]),
    )


def _scored_pairs(
    by_event: Floats, names: Sequence[str], sampling: Sampling, detector: Detector, delta: float | None
) -> list[Pair]:
    """A `Pair` for each two groups that the detector compares. Of several comparisons of two, the highest counts."""
    counts = confusion(by_event)
    divergence = divergence_of(detector)
    compared = detector.compared_under(sampling, by_event.sum(-1))
    scores = detector.comparisons_under(sampling, by_event).tolist()
    floors = detector.floors(counts.sum(-1))
    highest: dict[tuple[int, frozenset[int]], Pair] = {}
    for position, ((part, first, second), score) in enumerate(zip(compared, scores, strict=True)):
        key = (part, frozenset((first, second)))
        if key not in highest or score > highest[key].score:
            highest[key] = Pair(
                reference=names[first],
                group=names[second],
                rate=RATE_NAMES[sampling.measure.about[part]] if isinstance(detector, ViolationTest) else None,
                kl=reported_kl(replace(divergence, reference=0), counts[[first, second]]),
                score=score,
                flagged=None if delta is None else score > delta,
                floor=None if floors is None else float(floors[position]),
            )
    return list(highest.values())


def reported_kl(detector: Detector, counts: Floats) -> float | None:
    """The KL that is reported beside a detector's score, from [group, decision, prediction]; None if undefined."""
    divergence = divergence_of(detector)
    return None if divergence.unscorable(counts.sum(-1)).any() else float(divergence.score(counts))


def require_defined_score(detector: Detector, sizes: Floats, names: Sequence[str], where: Message | str = "") -> None:
    """Raise InputError if the detector can score no explainer on a table with these rows, [group, decision].

    `where` starts the message, as in "In the held-out rows: ".
    """
    unscorable = np.flatnonzero(detector.unscorable(sizes)).tolist()
    if not unscorable:
        return
    reasons = [_lacks_a_decision(names[group], sizes[group]) for group in unscorable[:MAX_GROUPS_NAMED]]
    if len(unscorable) > MAX_GROUPS_NAMED:
        more = len(unscorable) - MAX_GROUPS_NAMED
        reasons.append(Message("more-such-groups", "So it is for {count} more groups.", count=more))
    raise InputError(
        Message(
            "undefined-score",
            "{where}{reasons} The {detector} score needs that rate. Give {--detector violation}, which does not.",
            where=where,
            reasons=Joined(" ", reasons),
            detector=detector.name,
        )
    )


def _lacks_a_decision(group: str, sizes: Floats) -> Message:
    """Say which rate is undefined in a group whose rows, [decision], all have the same decision."""
    if sizes[1]:
        return Message(
            "group-always-positive",
            "Group {group!r} always gets the positive decision, so an explainer's false-positive rate there is "
            "undefined.",
            group=group,
        )
    return Message(
        "group-never-positive",
        "Group {group!r} never gets the positive decision, so an explainer's true-positive rate there is undefined.",
        group=group,
    )


def require_defined_gap(
    by_event: Floats,
    names: Sequence[str],
    measure: Measure,
    who: Message | str = "The explainer",
    remedy: Message | str = "",
) -> None:
    """Raise InputError if an explainer's gap is undefined, as a ratio is when both rates are 0.

    Args:
        by_event: The explainer's counts, [event, group, decision, prediction].
        who: The subject of the message.
        remedy: Something else that the user could give instead of another measure, ending in ", or ".
    """
    if not np.isnan(measure.gap(measure.rates(by_event))):
        return
    where: Message | str = ""
    if by_event[..., 1].any():
        where = Message("in-two-groups", " in groups {first!r} and {second!r}", first=names[0], second=names[1])
    raise InputError(
        Message(
            "undefined-ratio",
            "{who} approves no one{where}, so its ratio of rates is undefined. "
            "Give {remedy}{--measure parity}, which compares the rates by their difference.",
            who=who,
            where=where,
            remedy=remedy,
        )
    )
