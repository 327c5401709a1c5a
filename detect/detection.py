"""Everything that the detector says of one explainer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from detect.counts import confusion, fidelity
from detect.detectors.base import Detector
from detect.detectors.kl import divergence_of
from detect.errors import InputError
from detect.measures.base import Measure, hidden_share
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
    """One comparison of two groups. The first is the reference or, under `violation`, the most favoured group.

    Attributes:
        kl: KL(reference || group), in nats.
        score: The detector's score for these two.
        flagged: Whether `score` is above delta; None without a delta.
        floor: Under `joint`, the least score that any explainer can have; otherwise None.
    """

    reference: str
    group: str
    kl: float
    score: float
    flagged: bool | None
    floor: float | None


@dataclass(frozen=True)
class Detection:
    """The detector's result.

    Attributes:
        score: The detector's score: the largest of the pairs'.
        kl: The KL that `divergence` names, in nats. It is the score if the detector is a KL.
        flagged: Whether the score is above `delta`; None without a delta.
        fidelity: The share of rows on which explainer and black box agree.
        measure, rate: The fairness measure, and the rate that its gap follows, such as "true-positive".
        black_box_gap: The black box's rate in `groups[0]` less that in `groups[1]`; for a ratio, over the higher.
        explainer_gap: The same for the explainer.
        explainer_spread: The same for its highest group rate and its lowest.
        hidden: 1 - explainer_spread / black_box_gap; None if the black box has no gap.
        floor: Under `joint`, the least score that any explainer can have; otherwise None.
        worst: The group whose comparison gives the score; None for a user's detector.
        pairs: Each comparison. A user's detector has none.
        confusion: Each group's confusion table.
        violation: Theorem 1's split of black_box_gap - explainer_gap.
    """

    kl: float
    score: float
    flagged: bool | None
    delta: float | None
    fidelity: float
    black_box_gap: float
    explainer_gap: float
    explainer_spread: float
    hidden: float | None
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
    by_event: Floats, names: Sequence[str], measure: Measure, detector: Detector, delta: float | None = None
) -> Detection:
    """Run the detector on an explainer's counts, [event, group, decision, prediction]."""
    counts = confusion(by_event)
    detector.check(counts, names)
    require_a_gap(by_event, names, measure)
    first, compared = names[detector.against], np.array(detector.compared(len(names)))
    scores, floors = detector.comparisons_under(measure, by_event), detector.floors(counts.sum(-1))
    divergence, pairs = divergence_of(detector), []
    from_first = replace(divergence, reference=detector.against)
    kls = dict(zip(from_first.compared(len(names)), from_first.comparisons(counts).tolist(), strict=True))
    for group in dict.fromkeys(compared.tolist()):
        score = float(scores[compared == group].max())
        floor = None if floors is None else float(floors[compared == group].max())
        pairs.append(Pair(first, names[group], kls[group], score, None if delta is None else score > delta, floor))
    score = float(detector.score_under(measure, by_event))
    rates = measure.rates(by_event)
    black_box_gap = float(measure.gap(measure.black_box_rates(by_event)))
    explainer_spread = float(measure.spread(rates))
    return Detection(
        kl=float(divergence.score(counts)),
        score=score,
        flagged=None if delta is None else score > delta,
        delta=delta,
        fidelity=float(fidelity(counts)),
        black_box_gap=black_box_gap,
        explainer_gap=float(measure.gap(rates)),
        explainer_spread=explainer_spread,
        hidden=hidden_share(explainer_spread, black_box_gap),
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
