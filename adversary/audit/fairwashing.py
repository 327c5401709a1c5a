"""The paper's Definition 4: the most faithful explainer whose gap is bounded. It ignores the detector."""

from collections.abc import Sequence

from rashomon import Constraints, Goal, Scored, Search, best_models


def most_faithful(search: Search, kinds: Sequence[str], max_gaps: Sequence[float]) -> list[Scored]:
    """For each bound on the gap, the most faithful model of these kinds that is found within it.

    There always is one, since a constant model has no gap.
    """
    goals = [Goal("error", Constraints(max_spread=max_gap)) for max_gap in max_gaps]
    for position, kind in enumerate(kinds):
        best_models(search.of_kind(kind), goals, proved=position > 0)  # the first kind's proofs serve the others
    findings = search.across(kinds).findings
    return [model for goal in goals if (model := findings.single(goal))]
