"""The check `errors`: do the explainer's mistakes fall on the groups more unevenly than honest explainers' do?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from detect.arrays import Floats
from detect.checks.outcomes import Outcome, divided, worst_of
from detect.checks.tallies import Tallies
from detect.counts import confusion, divisor, error_rates, perfect_copy
from detect.detectors.kl import RatesKL
from detect.reprs import brief
from detect.sampling import other_suing_sets

COPY = "a perfect copy"
SCORE_ROUNDING = 1e-6  # a threshold comes from counts that are rounded


@brief()
@dataclass(frozen=True)
class GroupErrors:
    """How often the explainer is wrong about one group.

    Attributes:
        false_positives: Of those who got the negative decision, the share whom it gives the positive one.
        false_negatives: The same the other way round. Either is None if the group has no such people.
        score: FRAUD-Detect's score of this group against the reference. None for the reference itself.
        threshold: An estimate: the score that each of the spared explainers would seldom exceed on other such tables.
    """

    group: str
    false_positives: float | None
    false_negatives: float | None
    score: float | None
    threshold: float | None
    outcome: Outcome


@brief("outcome", "score", "threshold")
@dataclass(frozen=True)
class ErrorsCheck:
    """FRAUD-Detect's finding. `groups` has the reference, and then the others from the highest score for its threshold.

    Attributes:
        score: That of the first group after the reference.
        threshold: That group's threshold. None if the check is skipped.
        spared: The explainers that the thresholds spare.
    """

    outcome: Outcome
    score: float
    threshold: float | None
    spared: list[str]
    groups: list[GroupErrors]


def check_errors(
    tallies: Tallies, names: Sequence[str], honest: Mapping[str, Floats], detector: RatesKL, level: float, seed: int
) -> ErrorsCheck:
    """Score each group against the reference. Each has its own threshold, so that small ones do not set it for all.

    Args:
        honest: The counts of the explainers to spare beside a perfect copy, by name. With none, the check is skipped.
        detector: FRAUD-Detect, with its smoothing in rows.
        level: How often the check may fail an explainer that errs as one of them does, among all such people.
    """
    counts = confusion(tallies.counts)
    # Weighted rows say as much as fewer equal ones. One heavy row among the mistakes must not count as many.
    units = (confusion(tallies.squares) / divisor(counts)).max(-1, keepdims=True)
    units = np.where(units > 0, units, units.max(-2, keepdims=True))
    spared = {COPY: perfect_copy(counts.sum(-1))} | {name: confusion(theirs) for name, theirs in honest.items()}
    others = detector.compared(len(names))
    rows = (counts / units).sum((1, 2))
    levels = divided(level, 1 / (1 / rows[detector.reference] + 1 / rows[others]))
    pairwise = replace(detector, reference=0)

    def described(group: int, score: float | None, threshold: float | None, outcome: Outcome) -> GroupErrors:
        false_positives, true_positives = error_rates(counts[group]).tolist()
        negatives, positives = counts[group].sum(-1)
        rates = (false_positives if negatives else None), (1 - true_positives if positives else None)
        return GroupErrors(names[group], *rates, score, threshold, outcome)

    compared = []
    for group, group_level in zip(others, levels.tolist(), strict=True):
        pair = [detector.reference, group]
        score = float(pairwise.score((counts / units)[pair]))
        if not honest:
            compared.append(described(group, score, None, "skipped"))
            continue
        # The counts are rounded, since the last digit of a sum of weights must not change what is drawn.
        tables = [tuple((theirs / units)[pair].round(6).ravel().tolist()) for theirs in spared.values()]
        threshold = max(_threshold(pairwise, table, group_level, seed) for table in tables)
        compared.append(described(group, score, threshold, "fail" if score > threshold + SCORE_ROUNDING else "pass"))
    compared.sort(key=lambda group: -round((group.score or 0) / (group.threshold or 1), 9))
    worst = compared[0]
    return ErrorsCheck(
        outcome=worst_of(group.outcome for group in compared),
        score=worst.score or 0.0,
        threshold=worst.threshold,
        spared=list(spared) if honest else [],
        groups=[described(detector.reference, None, None, "pass" if honest else "skipped"), *compared],
    )


@lru_cache(maxsize=4096)  # several explainers on one table have the same thresholds
def _threshold(detector: RatesKL, table: tuple[float, ...], level: float, seed: int) -> float:
    """A score that an explainer does not exceed with these two groups' counts, and about so often on others.

    A resample has the noise of two tables, so it lies as far out at 1 / sqrt(2) times as many standard errors.
    """
    normal = NormalDist()
    quantile = normal.cdf(normal.inv_cdf(1 - level) / math.sqrt(2))
    counts = np.reshape(table, (2, 2, 2))
    resampled = detector.score(other_suing_sets(counts, seed))
    return float(max(detector.score(counts), np.quantile(resampled, quantile, method="higher")))
