"""Demographic parity (the paper's Definition 1)."""

import numpy as np

from detect.arrays import Floats, Ints
from detect.measures.base import Measure


class Parity(Measure):
    """A group's rate is its share of positive predictions, with every row counted alike."""

    def events(self, rows: int) -> Ints:
        return np.zeros(rows, dtype=int)

    def weights(self, sizes: Floats) -> Floats:
        return np.ones_like(sizes)
