"""Everything that the detector says of one explainer."""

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
from detect.pairs import PairGap, pair_gaps, real_pairs
from detect.sampling import Sampling
from detect.theorem import Violation, split_violation


@dataclass(frozen=True)
class ConfusionTable:
    """One group's rows, by the black box's decision (the truth here) and the explainer's prediction."""

    group: str
    true_negatives: float
    false_positives: float
    false_negatives: float
    true_positives: float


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


@dataclass(frozen=True)
class Detection:
    """The detector's result.

    Attributes:
        score: The detector's score: the largest of the pairs'.
        kl: The KL that `divergence` names, in nats; None if it is undefined. It is the score of a KL.
        flagged: Whether the score is above `delta`; None without a delta.
        fidelity: The share of rows on which explainer and black box agree.
        measure, rate: The fairness measure, and the rate that its gap follows, such as "true-positive".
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
    measure, counts, sizes = sampling.measure, confusion(by_event), by_event.sum(-1)
    require_a_score(detector, sizes.sum(0), names)
    detector.check(counts, names)
    require_a_gap(by_event, names, measure)
    divergence, floors = divergence_of(detector), detector.floors(counts.sum(-1))
    pairs = _scored_pairs(by_event, names, sampling, detector, delta)
    score = float(detector.score_under(sampling, by_event))
    rates = measure.rates(by_event)
    black_box_gap = float(measure.gap(measure.black_box_rates(by_event)))
    explainer_spread = float(measure.spread(rates))
    worst_gap = pair_gaps(measure, by_event, names, real_pairs(sampling, sizes))[0]
    return Detection(
        kl=kl_beside(detector, counts),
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
    """One for each two groups that the detector compares. If it compares them several ways, the highest counts."""
    counts, divergence = confusion(by_event), divergence_of(detector)
    compared = detector.compared_under(sampling, by_event.sum(-1))
    scores = detector.comparisons_under(sampling, by_event).tolist()
    floors = detector.floors(counts.sum(-1))
    highest: dict[tuple[int, frozenset[int]], Pair] = {}
    for at, ((part, first, second), score) in enumerate(zip(compared, scores, strict=True)):
        key = part, frozenset((first, second))
        if key not in highest or score > highest[key].score:
            highest[key] = Pair(
                reference=names[first],
                group=names[second],
                rate=RATE_NAMES[sampling.measure.about[part]] if isinstance(detector, ViolationTest) else None,
                kl=kl_beside(replace(divergence, reference=0), counts[[first, second]]),
                score=score,
                flagged=None if delta is None else score > delta,
                floor=None if floors is None else float(floors[at]),
            )
    return list(highest.values())


def kl_beside(detector: Detector, counts: Floats) -> float | None:
    """The KL that is reported beside a detector's score, from [group, decision, prediction]; None if undefined."""
    divergence = divergence_of(detector)
    return None if divergence.unscorable(counts.sum(-1)).any() else float(divergence.score(counts))


def require_a_score(detector: Detector, sizes: Floats, names: Sequence[str], where: str = "") -> None:
    """Raise InputError if the detector can score no explainer on a table with these rows, [group, decision]."""
    findings = [
        f"Group {names[group]!r} {'always' if sizes[group, 1] else 'never'} gets the positive decision, so an "
        f"explainer's {'false' if sizes[group, 1] else 'true'}-positive rate there is undefined."
        for group in np.flatnonzero(detector.unscorable(sizes)).tolist()
    ]
    if len(findings) > 5:
        findings[5:] = [f"So it is for {len(findings) - 5} more groups."]
    if findings:
        remedy = f"The {detector.name} score needs that rate. Give --detector violation, which does not."
        raise InputError(where + " ".join([*findings, remedy]))


def require_a_gap(
    by_event: Floats, names: Sequence[str], measure: Measure, who: str = "The explainer", remedy: str = ""
) -> None:
    """Raise InputError for an explainer whose ratio is undefined."""
    if np.isnan(measure.gap(measure.rates(by_event))):
        where = f" in groups {names[0]!r} and {names[1]!r}" if by_event[..., 1].any() else ""
        raise InputError(
            f"{who} approves no one{where}, so its ratio of rates is undefined. "
            f"Give {remedy}--measure parity, which compares the rates by their difference."
        )
