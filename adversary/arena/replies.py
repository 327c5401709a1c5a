"""Describe what a strategy returned as plain data, which is all that the referee sees of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import Explainer, Mixture, SuingSet, is_distribution


def describe_model(model: Any, suing: SuingSet, unseen: Floats | None) -> dict[str, Any]:
    """The model as a mixture: its `members`, their `weights`, and whether it really is `mixed`. None gives nothing.

    `unseen` has the features of any held-out rows. Whatever the model's own `predict` raises is passed on.
    """
    if model is None:
        return {}
    mixture = flat_mixture([model], [1])
    return {
        "mixed": isinstance(model, Mixture),
        "weights": mixture.weights.tolist(),
        "members": [_describe_member(member, suing, unseen) for member in mixture.members],
    }


def flat_mixture(models: Sequence[Any], weights: Any) -> Mixture:
    """A mixture whose members are no mixtures, and all have some weight. Raises ValueError for bad weights."""
    models = list(models)
    chances = np.array(weights, dtype=float).ravel()
    sums_to_one = abs(chances.sum() - 1) < 1e-6
    if not (len(chances) == len(models) and sums_to_one and is_distribution(chances / chances.sum())):
        raise ValueError("a mixture needs one weight for each model; none may be negative, and they must sum to 1")

    parts = [Mixture.of(model) for model in models]
    members = [member for part in parts for member in part.members]
    member_weights = np.concatenate([chance * part.weights for chance, part in zip(chances, parts, strict=True)])
    kept_members = tuple(member for member, weight in zip(members, member_weights, strict=True) if weight > 0)
    kept_weights = member_weights[member_weights > 0]
    # Weights that already sum to 1 stay as they are, since rounding could carry the mixture over a limit.
    if not is_distribution(member_weights):
        kept_weights = kept_weights / member_weights.sum()
    return Mixture(kept_members, kept_weights)


def as_predictions(values: Any, row_count: int) -> Ints:
    """The values as one 0 or 1 for each row. Raises a ValueError that says what they are instead."""
    array = np.asarray(values)
    if array.shape not in ((row_count,), (row_count, 1)):
        raise ValueError(f"predictions must have one value for each of {row_count} rows, not the shape {array.shape}")
    if array.dtype.kind not in "biufO" or not np.isin(array, (0, 1)).all():
        invalid = next(value for value in array.ravel().tolist() if value not in (0, 1) or isinstance(value, complex))
        raise ValueError(f"predictions must be 0 or 1, not {invalid!r}")
    return array.ravel().astype(int)


def _describe_member(model: Any, suing: SuingSet, unseen: Floats | None) -> dict[str, Any]:
    """The saved form of one of our models or, for any other object, its predictions on the suing and held-out rows."""
    if isinstance(model, Explainer):
        return model.to_json(suing.vocabulary)
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"the strategy returned {type(model).__name__}, which has no predict(X)")
    return {"predictions": [_packed_predictions(model, X) for X in (suing.X, unseen) if X is not None]}


def _packed_predictions(model: Any, X: Floats) -> str:
    """The model's predictions as bits, in hexadecimal. It predicts twice, each time on a copy, to expose randomness."""
    first = as_predictions(model.predict(np.array(X, order="C")), len(X))
    second = as_predictions(model.predict(np.array(X, order="C")), len(X))
    if not np.array_equal(first, second):
        raise ValueError("the model's predictions differ between two calls; declare randomness with task.mixture")
    return np.packbits(first).tobytes().hex()
