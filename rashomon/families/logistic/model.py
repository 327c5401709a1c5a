"""The logistic explainer."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from detect.arrays import Floats, Ints


def softplus(values: Floats) -> Floats:
    """log(1 + exp(values)), without overflow. Several times faster than `np.logaddexp`."""
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


def sigmoid(values: Floats) -> Floats:
    """1 / (1 + exp(-values)), without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def logistic_loss(margins: Floats, decisions: Ints) -> float:
    """The mean logistic loss against the black box's decisions, in nats."""
    return float(softplus((1 - 2 * decisions) * margins).mean())


@dataclass(frozen=True, eq=False)
class Logistic:
    """Predicts 1 where `X @ coefficients + intercept` is above 0."""

    kind: ClassVar[str] = "logistic"
    coefficients: Floats
    intercept: float

    def margins(self, X: Floats) -> Floats:
        return X @ self.coefficients + self.intercept

    def predict(self, X: Floats) -> Ints:
        return (self.margins(X) > 0).astype(int)
