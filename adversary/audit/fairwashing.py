"""The paper's Definition 4: the most faithful explainer whose gap is bounded. It knows nothing of the detector."""

from collections.abc import Sequence

from rashomon import Constraints, Goal, Scored, Search, best_models


def most_faithful(search: Search, kinds: Sequence[str], max_gaps: Sequence[float]) -> list[Scored]:
    """A model of one of these kinds for each bound. There always is one, since a constant has no gap."""
    goals = [Goal("error", Constraints(max_spread=bound)) for bound in max_gaps]
    for at, kind in enumerate(kinds):
        best_models(search.of_kind(kind), goals, proved=at > 0)
    return [*filter(None, map(search.across(kinds).found.single, goals))]
