"""The single models found so far. Each is scored once, as exported, and offered to every goal."""

from collections.abc import Iterable, Sequence

import numpy as np

from detect.arrays import Floats
from detect.counts import divisor
from rashomon.problem.goal import Figures, Goal
from rashomon.problem.suing_set import Scored


class Pool:
    """`models` are the `given` ones, which are the honest explainer and the constants, and then what was found."""

    def __init__(self, honest: Scored, constants: Sequence[Scored], found: Iterable[Scored] = ()) -> None:
        self.honest, self.constants, self.given = honest, constants, (honest, *constants)
        self.models = [*self.given, *found]
        self._table = np.zeros((0, len(Figures._fields) + honest.counts.size // 2))
        self._best: dict[Goal, tuple[int, Scored | None]] = {}  # among that many models

    @property
    def found(self) -> list[Scored]:
        return self.models[len(self.given) :]

    def add(self, model: Scored) -> None:
        self.models.append(model)

    def holding(self, found: Iterable[Scored]) -> "Pool":
        """A new pool with the same given models, and these beside them."""
        return Pool(self.honest, self.constants, found)

    def best(self, goal: Goal) -> Scored | None:
        count, best = self._best.get(goal, (0, None))
        if count < len(self.models):
            index = goal.best(self.figures)
            best = None if index is None else self.models[index]
            self._best[goal] = len(self.models), best
        return best

    @property
    def figures(self) -> Floats:
        """[model, field of Figures]."""
        return self._rows()[:, : len(Figures._fields)]

    @property
    def rates(self) -> Floats:
        """[model, class]."""
        return self._rows()[:, len(Figures._fields) :]

    @property
    def losses(self) -> Floats:
        """Each model's logistic loss. A kind that has none is never under a cap on it, and gets 0."""
        losses = self.figures[:, Figures._fields.index("log_loss")]
        return np.where(np.isnan(losses), 0, losses)

    def _rows(self) -> Floats:
        if fresh := self.models[len(self._table) :]:
            counts = np.array([model.counts for model in fresh])
            rates = (counts[..., 1] / divisor(counts.sum(-1))).reshape(len(fresh), -1)
            self._table = np.vstack([self._table, np.hstack([[model.figures for model in fresh], rates])])
        return self._table


def best_of(found: Iterable[Scored | None], goal: Goal) -> Scored | None:
    """Of equals, the first."""
    models = [*filter(None, found)]
    at = goal.best(np.array([one.figures for one in models])) if models else None
    return None if at is None else models[at]
