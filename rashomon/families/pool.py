"""The explainers found so far. Each is scored once, as exported, and offered to every goal."""

from collections.abc import Iterable, Sequence

import numpy as np

from detect.arrays import Floats
from detect.counts import divisor
from rashomon.master.prices import Prices
from rashomon.problem.goal import Goal
from rashomon.problem.linear import LinearFunction
from rashomon.problem.scored import Figures, Scored
from rashomon.problem.suing_set import SuingSet


class Ranking:
    """Explainers, and the best of them for each goal. `models` may only be added to."""

    def __init__(self, models: Iterable[Scored] = ()) -> None:
        self.models = [*models]
        self._table = np.zeros((0, len(Figures._fields)))
        self._figures = Figures(*self._table.T)
        self._values: dict[LinearFunction, Floats] = {}
        self._best: dict[Goal, tuple[int, Scored | None]] = {}  # the number of models compared, and their best

    def add(self, model: Scored) -> None:
        self.models.append(model)

    def best(self, goal: Goal) -> Scored | None:
        """The best model within the goal's limits, if there is one. Of equals, it is the first."""
        n_compared, best = self._best.get(goal, (0, None))
        if n_compared < len(self.models):
            index = goal.best(self)
            best = None if index is None else self.models[index]
            self._best[goal] = (len(self.models), best)
        return best

    @property
    def figures(self) -> Figures:
        """The models' figures. Each field is an array of shape (n_models,)."""
        if len(self._table) < len(self.models):
            new_figures = [list(model.figures) for model in self.models[len(self._table) :]]
            # Goals read one figure at a time, so each column is kept contiguous.
            self._table = np.asfortranarray(np.concatenate([self._table, new_figures]))
            self._figures = Figures(*self._table.T)
        return self._figures

    def values(self, function: LinearFunction) -> Floats:
        """A linear function's value for each model, shape (n_models,)."""
        values = self._values.get(function, np.zeros(0))
        if len(values) < len(self.models):
            values = np.append(values, [function.value(model) for model in self.models[len(values) :]])
            self._values[function] = values
        return values


class Pool(Ranking):
    """Single models: the `initial` ones, which are the honest explainer and the constants, and then what was found."""

    def __init__(self, honest: Scored, constants: Sequence[Scored], models: Iterable[Scored] = ()) -> None:
        self.honest = honest
        self.constants = constants
        self.initial = (honest, *constants)
        super().__init__([*self.initial, *models])
        self._rates = np.zeros((0, honest.counts.size // 2))

    @property
    def discovered(self) -> list[Scored]:
        """The models that searches have added."""
        return self.models[len(self.initial) :]

    def with_models(self, models: Iterable[Scored]) -> "Pool":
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
        losses = self.figures.log_loss
        return np.where(np.isnan(losses), 0, losses)

    def costs(self, prices: Prices, suing: SuingSet) -> Floats:
        """Each model's cost by these prices, leaving out the loss and the constant of `prices.without_linear()`."""
        costs = self.rates @ prices.without_linear().lagrangian(suing).rate_slopes
        for function, multiplier in prices.linear_multipliers.items():
            costs += multiplier * self.values(function)
        return costs


def best_of(candidates: Iterable[Scored | None], goal: Goal) -> Scored | None:
    """The best of these models within the goal's limits, if there is one. Any None among them is skipped."""
    return Ranking(filter(None, candidates)).best(goal)
