"""The logistic explainer: its predictions, its whitened coordinates, and its saved form."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from detect.arrays import Floats, Ints
from rashomon.families.base import Number, SavedForm, StrictModel
from rashomon.problem.explainer import Explainer
from rashomon.problem.scored import Scored
from rashomon.problem.vocabulary import Feature, Vocabulary, shortest_repr
from rashomon.problem.whitening import WhitenedRows


@dataclass(frozen=True, eq=False)
class Logistic(Explainer):
    """A model that predicts 1 where `X @ coefficients + intercept` is above 0.

    Attributes:
        coefficients: In the user's units, shape (n_features,).
        theta: The model in whitened coordinates, if a search found it.
    """

    kind: ClassVar[str] = "logistic"
    format: ClassVar[int] = 1
    coefficients: Floats
    intercept: float
    theta: Floats | None = None

    @classmethod
    def from_theta(cls, whitened: WhitenedRows, theta: Floats) -> "Logistic":
        """The model with these whitened coordinates."""
        coefficients = whitened.transform @ theta[1:]
        return cls(coefficients, float(theta[0] - whitened.centre @ coefficients), theta)

    def to_theta(self, whitened: WhitenedRows) -> Floats:
        """The whitened coordinates, theta, that give the same margins."""
        suing = whitened.suing
        return whitened.Z.T @ np.bincount(whitened.point_of_row, suing.weighted(self.margins(suing.X))) / suing.total

    def rounding(self, whitened: WhitenedRows) -> float:
        """The most by which rounding could move a margin, in whatever order its terms are summed."""
        reach = whitened.reach
        return 4e-16 * (len(reach) + 2) * float(reach @ np.abs(self.coefficients) + abs(self.intercept))

    def margins(self, X: Floats) -> Floats:
        return X @ self.coefficients + self.intercept

    def predict(self, X: Floats) -> Ints:
        return (self.margins(X) > 0).astype(int)

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        """The saved form, with a term for every category, even the baseline and each of those that are pooled."""
        weights = {
            column: {Feature(column, (value,)): 0.0 for value in categories}
            for column, categories in vocabulary.columns.items()
        }
        for feature, weight in zip(vocabulary.features, self.coefficients.tolist(), strict=True):
            for part in feature.parts:
                weights[part.column][part] = weights[part.column].get(part, 0.0) + weight
        terms = [_term_json(part, weight) for column in weights.values() for part, weight in column.items()]
        return {"kind": self.kind, "intercept": float(self.intercept), "terms": terms}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        """The model as lines of text, with every digit: where large terms nearly cancel, rounding changes a model."""
        yield "predict 1 if this sum is above 0:"
        yield f"  {shortest_repr(self.intercept, signed=True)}"
        weights = dict(zip(vocabulary.features, self.coefficients, strict=True))
        for feature in vocabulary.in_table_order:
            if weight := weights[feature]:
                operator = "if" if feature.values else "*"
                yield f"  {shortest_repr(weight, signed=True)} {operator} {vocabulary.term(feature)}"


def export(whitened: WhitenedRows, theta: Floats) -> Scored:
    """The model with these whitened coordinates, in the user's units and scored by `score_clear`."""
    model = Logistic.from_theta(whitened, theta)
    return score_clear(whitened, model, model.margins(whitened.suing.X))


def score_clear(whitened: WhitenedRows, model: Logistic, margins: Floats) -> Scored:
    """A model with these margins, scored after its boundary is moved clear of any row that rounding could flip."""
    rounding = model.rounding(whitened)
    shift = 0.0
    while np.abs(margins - shift).min() < rounding:
        shift += 3 * rounding
    if shift:
        return whitened.suing.score(replace(model, intercept=model.intercept - shift))
    return whitened.suing.score(model, margins)


def theta_of(scored: Scored) -> Floats:
    """The whitened coordinates of a model that `export` gave."""
    assert isinstance(scored.model, Logistic) and scored.model.theta is not None
    return scored.model.theta


def _term_json(feature: Feature, weight: float) -> dict[str, Any]:
    """The saved form of the weight on a number, or on a single category."""
    if not feature.values:
        return {"column": feature.column, "weight": weight}
    if feature.values[0] is None:
        return {"column": feature.column, "missing": True, "weight": weight}
    return {"column": feature.column, "equals": feature.values[0], "weight": weight}


class _Term(StrictModel):
    """A saved weight: on a column's number, on one of its categories, or on its being missing."""

    column: str
    weight: Number
    equals: str | int | float | bool | None = None
    missing: Literal[True] | None = None

    @model_validator(mode="after")
    def _check_one_test(self) -> Self:
        if self.missing and self.equals is not None:
            raise ValueError("a term has both `equals` and `missing`")
        return self

    @property
    def feature(self) -> Feature:
        if self.equals is None:
            return Feature(self.column, (None,) if self.missing else ())
        label = str(self.equals).strip()
        return Feature(self.column, (label.removesuffix(".0") if isinstance(self.equals, float) else label,))


class SavedLogistic(SavedForm):
    """The JSON of a logistic model."""

    intercept: Number
    terms: list[_Term]

    def reads(self) -> dict[Feature, float]:
        weights: dict[Feature, float] = {}
        for term in self.terms:
            feature = term.feature
            weights[feature] = weights.get(feature, 0.0) + term.weight
        return weights

    def build(self, vocabulary: Vocabulary) -> Logistic:
        unused = self.reads()
        # An encoded feature that pools several categories needs the same weight on each of them.
        weight_sets = [{unused.pop(part, 0.0) for part in feature.parts} for feature in vocabulary.features]
        if any(unused.values()) or any(len(weights) > 1 for weights in weight_sets):
            raise ValueError("it has a term that is none of the encoded features")
        return Logistic(np.array([weights.pop() for weights in weight_sets], dtype=float), self.intercept)
