"""An explainer together with what it does on a suing set."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Bools, Floats
from rashomon.problem.explainer import Explainer


class Figures(NamedTuple):
    """An explainer's gap, spread, detector score, fidelity and logistic loss on the suing set.

    `log_loss` is NaN for a model that has none. Under a ratio, `gap` is NaN for a model that approves no one, and no
    constraints admit that model.

    A *table of figures* is an array of shape (n_explainers, 5), with these fields as its columns.
    """

    gap: float
    spread: float
    score: float
    fidelity: float
    log_loss: float


@dataclass(frozen=True, eq=False)
class Scored:
    """An explainer that has been run on a suing set. A mixture's figures and counts are expected values.

    Attributes:
        counts: The rows, or their weight, in each [event, group, decision, prediction].
        members: The models of a mixture. It is empty for a single model.
        packed_predictions: One bit for each row, as from `np.packbits`. None for a mixture, whose members have them.
        linear_values: A cache of the values of linear functions, by their digests.
    """

    model: Explainer
    figures: Figures
    counts: Floats
    members: tuple["Scored", ...] = ()
    packed_predictions: NDArray[np.uint8] | None = field(default=None, repr=False)
    linear_values: dict[bytes, float] = field(default_factory=dict, repr=False)

    def predictions(self, row_count: int) -> Bools:
        """A single model's prediction for each row."""
        assert self.packed_predictions is not None
        return np.unpackbits(self.packed_predictions, count=row_count).view(bool)
