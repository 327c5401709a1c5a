"""Read back the evidence behind a truthful explainer."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from adversary.audit.truthful import MOST_FAITHFUL, TruthfulEvidence
from detect.bands import gap_bands
from detect.like_for_like import LikeForLikeGap
from unwash.verification.evidence import SavedEvidence
from unwash.verification.ledger import Ledger, Unfounded
from unwash.verification.trials import read_honest

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult


def read_truthful(saved: SavedEvidence, result: ExplanationResult) -> TruthfulEvidence:
    """The saved models and the certificate. No model in the folder may be beyond the proof, or better the explainer."""
    suing = saved.audit.suing
    kinds = result.settings.kinds
    bands = gap_bands(suing.sampling, suing.sizes, result.settings.max_hidden)
    plain = read_honest(saved, result.plain_by_kind, kinds, "plain_by_kind", are_plain=True)
    if result.frontiers.keys() != set(kinds) or not all(result.frontiers.values()):
        raise Unfounded(f"frontiers must have models of exactly: {', '.join(kinds)}")
    found = {
        kind: [
            saved.score(model, f"frontiers.{kind}[{number}]", [kind])
            for number, model in enumerate(result.frontiers[kind])
        ]
        for kind in kinds
    }
    try:
        evidence = TruthfulEvidence(saved.whitened, bands, plain, found, result.certificate.multipliers(suing))
        _ = evidence.proved_fidelity
    except ValueError as error:
        raise Unfounded(f"certificate is no certificate: {error}") from None
    if not all(candidates.frontier for candidates in evidence.by_kind.values()):
        raise Unfounded("frontiers has a kind of which no model has a gap")

    saved.all_witnesses()
    truthful = evidence.of_all_kinds.truthful
    for witness in saved.witnesses:
        figures = suing.figures(witness.counts)
        if not (bands.hold(witness.counts) and MOST_FAITHFUL.constraints.admit(figures)):
            continue
        if evidence.contradicts_the_proof(figures.fidelity):
            saved.ledger.fault(f"{witness.name} is truthful, and lies outside what the certificate proves")
        is_a_rival = witness.origin == "single" and witness.kinds.issubset(kinds)
        if is_a_rival and (truthful is None or figures.fidelity > truthful.figures.fidelity):
            saved.ledger.fault(f"explainer is bettered by another explainer of the result, {witness.name}")
    return evidence


def read_like_for_like(saved: SavedEvidence, result: ExplanationResult) -> list[LikeForLikeGap] | None:
    """The saved estimate, which is listed as unchecked. The models must be aware wherever it calls for that."""
    if result.like_for_like is None:
        if not result.settings.aware:
            saved.ledger.fault("like_for_like is missing")
        return None
    if bool(result.direct_differences) != result.settings.aware:
        saved.ledger.fault("like_for_like does not agree with whether the models are aware")
    check_differences(result.like_for_like, result.groups, "like_for_like", saved.ledger)
    why = "it is an estimate from fitted models, which only a new run of `explain` would repeat"
    return saved.ledger.trust("like_for_like", result.like_for_like, why)


def check_differences(gaps: Sequence[LikeForLikeGap], groups: Sequence[str], where: str, ledger: Ledger) -> None:
    """Note a fault if saved differences between like people are not those of these groups, or contradict themselves."""
    every_pair = sorted(sorted(pair) for pair in combinations(groups, 2))
    if sorted(sorted(gap.groups) for gap in gaps) != every_pair:
        ledger.fault(f"{where} must have each pair of groups once")
    elif not all(map(_is_coherent, gaps)):
        ledger.fault(f"{where} has a difference that contradicts its interval, or whether it counts")


def _is_coherent(gap: LikeForLikeGap) -> bool:
    if len(gap.interval) != 2:
        return False
    low, high = gap.interval
    return -1 <= low <= gap.difference <= high <= 1 and gap.counts == (gap.difference > gap.allowance and low > 0)
