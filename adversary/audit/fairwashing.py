"""The paper's Definition 4: the most faithful explainer whose gap is bounded. It knows nothing of the detector."""

from collections.abc import Sequence

from rashomon import Constraints, Goal, Scored, Search, best_models


def most_faithful(search: Search, max_gaps: Sequence[float]) -> list[Scored]:
    """A model of the search's kind for each bound. There always is one, since a constant has no gap."""
    found = best_models(search, [Goal("error", Constraints(max_spread=bound)) for bound in max_gaps])
    return [one for one in found if one is not None]
