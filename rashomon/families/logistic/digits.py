"""Write a logistic model with no more digits than its predictions need, so that a person can read it."""

import math

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.problem.scored import Scored
from rashomon.problem.vocabulary import Vocabulary
from rashomon.problem.whitening import WhitenedRows

MOST_DECIMALS = 10  # of a margin


def with_few_digits(whitened: WhitenedRows, scored: Scored) -> Scored:
    """The roundest model that is found to give every row the same prediction. Any other kind is returned as it is."""
    model = scored.model
    if not isinstance(model, Logistic):
        return scored
    suing = whitened.suing
    predictions = model.margins(suing.X) > 0
    # Each weight gets as many decimals as it takes to move a margin by as little as the intercept's last digit does.
    extra_decimals = [math.floor(math.log10(width or 1)) for width in np.ptp(suing.X, axis=0).tolist()]
    for decimals in range(1, MOST_DECIMALS + 1):
        weights = zip(model.coefficients.tolist(), extra_decimals, strict=True)
        coefficients = np.array([round(weight, decimals + extra) for weight, extra in weights]) + 0.0
        # In a saved model, categories with equal weights are read as one pool of rare values.
        if _distinct_weights(suing.vocabulary, coefficients) < _distinct_weights(suing.vocabulary, model.coefficients):
            continue
        intercept = model.intercept + float(whitened.centre @ (model.coefficients - coefficients))
        candidate = Logistic(coefficients, round(intercept, decimals) + 0.0)
        margins = candidate.margins(suing.X)
        if np.array_equal(margins > 0, predictions) and np.abs(margins).min() > candidate.rounding(whitened):
            return suing.score(candidate, margins)
    return scored


def _distinct_weights(vocabulary: Vocabulary, coefficients: Floats) -> int:
    """The number of different weights in each column, summed over the columns."""
    return len({(feature.column, weight) for feature, weight in zip(vocabulary.features, coefficients, strict=True)})
