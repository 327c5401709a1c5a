"""How much a model relies on a column: by how much its fidelity falls when that column is shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from detect.arrays import Floats
from rashomon.families.conditions.model import ConditionModel
from rashomon.families.logistic.model import Logistic
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.explainer import Explainer
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows


def features_of(suing: SuingSet, column: str) -> list[int]:
    """The positions of a column's encoded features. One that never varies has none."""
    return [*suing.vocabulary.by_column.get(column, ())]


def reads(model: Explainer, suing: SuingSet, column: str) -> bool:
    """Whether a model has a weight or a condition on this column."""
    if isinstance(model, Logistic):
        return bool(model.coefficients[features_of(suing, column)].any())
    assert isinstance(model, ConditionModel)
    return any(condition.tested.column == column for condition in model.conditions)


def without_column(suing: SuingSet, column: str) -> SuingSet:
    """The suing set in which this column is the same for all, so that no model can use it."""
    X = suing.X.copy()
    X[:, features_of(suing, column)] = 0
    return replace(suing, X=X)


def fall_when_shuffled(rows: DistinctRows, models: Sequence[Scored], column: str) -> dict[Scored, float]:
    """Each model's fidelity, less its mean fidelity over all shuffles of the column. No shuffle is drawn.

    Over all shuffles, each row gets each row's value equally often or, with sample weights, as often as it weighs.
    """
    suing = rows.suing
    falls = dict.fromkeys(models, 0.0)
    readers = [scored for scored in falls if reads(scored.model, suing, column)]
    chances = {
        scored: _chances_by_conditions(rows, scored.model, column)
        for scored in readers
        if isinstance(scored.model, ConditionModel)
    }
    logistic = {scored: scored.model for scored in readers if isinstance(scored.model, Logistic)}
    if logistic:
        chances |= zip(logistic, _chances_by_weights(rows, [*logistic.values()], column), strict=True)
    for scored, chance in chances.items():
        fidelity = rows.positive_mass @ chance + (rows.mass - rows.positive_mass) @ (1 - chance)
        falls[scored] = scored.figures.fidelity - float(fidelity)
    return falls


def rounding_in_fall(whitened: WhitenedRows, model: Explainer, column: str) -> float:
    """How far another machine's fall may be from ours: the share of shuffled rows that rounding could decide."""
    if not (isinstance(model, Logistic) and reads(model, whitened.suing, column)):
        return 0.0
    shifted = [replace(model, intercept=model.intercept + sign * model.rounding(whitened)) for sign in (-1, 1)]
    lower, higher = _chances_by_weights(whitened, shifted, column)
    return float(whitened.mass @ (higher - lower))


def _chances_by_weights(rows: DistinctRows, models: list[Logistic], column: str) -> list[Floats]:
    """Each point's chance of a 1: the share of rows whose term in the column lifts the rest of its margin above 0."""
    X = rows.suing.X
    features = features_of(rows.suing, column)
    weights = np.array([model.coefficients for model in models])
    terms = (weights[:, features] @ X[:, features].T)[:, rows.first_row]
    weights[:, features] = 0
    others = (weights @ X.T)[:, rows.first_row]
    chances = []
    for model, term, rest in zip(models, terms, others, strict=True):
        by_term = np.argsort(term)
        share_above = np.append(np.cumsum(rows.mass[by_term][::-1])[::-1], 0)
        needed = -(rest + model.intercept)
        by_need = np.argsort(needed)  # a search for values in order is several times faster
        chance = np.empty(len(term))
        chance[by_need] = share_above[np.searchsorted(term[by_term], needed[by_need], side="right")]
        chances.append(chance)
    return chances


def _chances_by_conditions(rows: DistinctRows, model: ConditionModel, column: str) -> Floats:
    """Each point's chance of a 1. Values that meet the same conditions are alike, so one row stands for each kind."""
    holds = cache(lambda condition: condition.holds(rows.suing.X)[rows.first_row])
    everyone = np.ones(len(rows.mass), dtype=bool)
    kinds = np.zeros(len(rows.mass), dtype=int)
    on_column = {condition for condition in model.conditions if condition.tested.column == column}
    for condition in on_column:
        kinds = pd.factorize(2 * kinds + holds(condition))[0]
    _, donors = np.unique(kinds, return_index=True)
    chances = np.zeros(len(rows.mass))
    for donor, share in zip(donors, np.bincount(kinds, rows.mass), strict=True):
        donated = {condition: everyone & holds(condition)[donor] for condition in on_column}
        answers = {condition: holds(condition) for condition in model.conditions} | donated
        chances += share * model.decide(answers.__getitem__, everyone)
    return chances
