"""The score as exponential cones, for conic solvers."""

import numpy as np

from detect.arrays import Floats
from detect.detectors.kl import Detector


def cone_sides(detector: Detector, sizes: Floats) -> tuple[Floats, Floats]:
    """The two arguments of every term p log(p / q), as affine maps of (F_0, T_0, F_1, T_1, ..., 1).

    Each map has one row for each pair and vector entry. A pair's score is at most the sum of its four t
    wherever p exp(-t / p) <= q, that is, where (-t, p, q) lies in the exponential cone.
    """
    offset, slope = detector.affine(sizes)
    group_count = len(sizes)
    vectors = np.zeros((group_count, 4, 2 * group_count + 1))
    for group in range(group_count):
        vectors[group, np.arange(4), 2 * group + np.arange(4) // 2] = slope[group]
    vectors[..., -1] = offset
    others = detector.others(group_count)
    return np.tile(vectors[detector.reference], (len(others), 1)), np.concatenate(vectors[others])
