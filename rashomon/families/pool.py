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
        self._best: dict[Goal, tuple[int, Scored | None]] = {}  # the number of models compared, and their best

    def add(self, model: Scored) -> None:
        self.models.append(model)

    def best(self, goal: Goal) -> Scored | None:
        """The best model within the goal's limits, if there is one. Of equals, it is the first."""
        n_compared, best = self._best.get(goal, (0, None))
        if n_compared < len(self.models):
            index = goal.best(self.figures)
            best = None if index is None else self.models[index]
            self._best[goal] = (len(self.models), best)
        return best

    @property
    def figures(self) -> Floats:
        """Each model's `Figures`, shape (n_models, n_figures)."""
        if new_models := self.models[len(self._figures) :]:
            new_figures = [list(model.figures) for model in new_models]
            # Goals read one figure at a time, so each column is kept contiguous.
            self._figures = np.asfortranarray(np.concatenate([self._figures, new_figures]))
        return self._figures


class Pool(Ranking):
    """Single models: the `given` ones, which are the honest explainer and the constants, and then what was found."""

    def __init__(self, honest: Scored, constants: Sequence[Scored], models: Iterable[Scored] = ()) -> None:
        self.honest = honest
        self.constants = constants
        self.given = (honest, *constants)
        super().__init__([*self.given, *models])
        self._rates = np.zeros((0, honest.counts.size // 2))

    @property
    def found(self) -> list[Scored]:
        """The models that searches have added."""
        return self.models[len(self.given) :]

    def holding(self, models: Iterable[Scored]) -> "Pool":
        """A new pool with the same honest and constant explainers, and these models beside them."""
        return Pool(self.honest, self.constants, models)

    @property
    def rates(self) -> Floats:
        """Each model's share of positive predictions in each class, shape (n_models, n_classes)."""
        if new_models := self.models[len(self._rates) :]:
            counts = np.array([model.counts for model in new_models])
            new_rates = counts[..., 1] / divisor(counts.sum(-1))
            self._rates = np.vstack([self._rates, new_rates.reshape(len(new_models), -1)])
        return self._rates

    @property
    def losses(self) -> Floats:
        """Each model's logistic loss. A kind that has none is never under a cap on it, and gets 0."""
        losses = self.figures[:, Figures._fields.index("log_loss")]
        return np.where(np.isnan(losses), 0, losses)


def best_of(candidates: Iterable[Scored | None], goal: Goal) -> Scored | None:
    """The best of these models within the goal's limits, if there is one. Any None among them is skipped."""
    return Ranking(filter(None, candidates)).best(goal)
