"""The explainers found so far. Each is scored once, as exported, and offered to every goal."""

from collections.abc import Iterable, Sequence

import numpy as np

from detect.arrays import Floats
from detect.counts import divisor
from rashomon.problem.goal import Figures, Goal
from rashomon.problem.suing_set import Scored


class Ranking:
    """Explainers, and the best of them for each goal. `models` may only be added to."""

    def __init__(self, models: Iterable[Scored] = ()) -> None:
        self.models = [*models]
        self._figures = np.zeros((0, len(Figures._fields)))
        self._best: dict[Goal, tuple[int, Scored | None]] = {}  # among that many models

    def add(self, model: Scored) -> None:
        self.models.append(model)

    def best(self, goal: Goal) -> Scored | None:
        """Of equals, the first."""
        count, best = self._best.get(goal, (0, None))
        if count < len(self.models):
            index = goal.best(self.figures)
            best = None if index is None else self.models[index]
            self._best[goal] = len(self.models), best
        return best

    @property
    def figures(self) -> Floats:
        """[model, field of Figures]."""
        if fresh := self.models[len(self._figures) :]:
            # Each field lies in one piece, which is how goals read them.
            self._figures = np.asfortranarray(np.concatenate([self._figures, [[*one.figures] for one in fresh]]))
        return self._figures


class Pool(Ranking):
    """Single models: the `given` ones, which are the honest explainer and the constants, and then what was found."""

    def __init__(self, honest: Scored, constants: Sequence[Scored], found: Iterable[Scored] = ()) -> None:
        self.honest, self.constants, self.given = honest, constants, (honest, *constants)
        super().__init__([*self.given, *found])
        self._rates = np.zeros((0, honest.counts.size // 2))

    @property
    def found(self) -> list[Scored]:
        return self.models[len(self.given) :]

    def holding(self, found: Iterable[Scored]) -> "Pool":
        """A new pool with the same given models, and these beside them."""
        return Pool(self.honest, self.constants, found)

    @property
    def rates(self) -> Floats:
        """[model, class]."""
        if fresh := self.models[len(self._rates) :]:
            counts = np.array([model.counts for model in fresh])
            self._rates = np.vstack([self._rates, (counts[..., 1] / divisor(counts.sum(-1))).reshape(len(fresh), -1)])
        return self._rates

    @property
    def losses(self) -> Floats:
        """Each model's logistic loss. A kind that has none is never under a cap on it, and gets 0."""
        losses = self.figures[:, Figures._fields.index("log_loss")]
        return np.where(np.isnan(losses), 0, losses)


def best_of(found: Iterable[Scored | None], goal: Goal) -> Scored | None:
    return Ranking(filter(None, found)).best(goal)
