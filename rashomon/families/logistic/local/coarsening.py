"""A start that descent alone seldom reaches: a model that leaves its finely graded features out.

Whole groups of rows then share one margin. A group on the boundary can be split at will by tiny weights, which costs
little logistic loss. On Adult this halves some gaps.
"""

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.local.annealing import loss_hessian
from rashomon.problem.whitening import WhitenedRows


def coarsened(whitened: WhitenedRows, theta: Floats, allowed: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The model without as many such features as add about `allowed` to its loss, and the rows that give their weights."""
    sample = whitened.suing.X[:: 1 + len(whitened.suing.X) // 200]
    graded = np.flatnonzero(((sample > sample.min(0)) & (sample < sample.max(0))).any(0))
    weights = np.column_stack([np.zeros(len(graded)), whitened.transform[graded]])
    inverse, held = np.linalg.inv(loss_hessian(whitened, theta)), []
    for weight in rng.permutation(weights / np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-300)):
        # The other weights make up for it as best they can, by the loss's quadratic.
        others = inverse @ weight
        if (stiffness := weight @ others) > 1e-9 and (cost := (weight @ theta) ** 2 / (2 * stiffness)) < allowed:
            theta, allowed = theta - others * (weight @ theta / stiffness), allowed - cost
            inverse -= np.outer(others, others / stiffness)
            held.append(weight)
    return theta, np.reshape(held, (-1, len(theta)))
