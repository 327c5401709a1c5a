"""Numbers in single precision, as the decimals that they show."""

import numpy as np

from detect.arrays import Floats

POWERS = 10.0 ** np.arange(23)  # all that double precision holds exactly


def as_shown(values: Floats) -> Floats:
    """Each value as the shortest decimal that it is the nearest to, in double precision.

    In single precision 0.3 is 0.30000001, which a rule `above 0.3` would take in. This gives what reading the printed
    numbers gives, many times faster.
    """
    single, shown = values.astype(np.float32), values.astype(float)
    (left,) = np.nonzero(np.isfinite(shown) & (shown != 0))
    magnitudes = np.floor(np.log10(np.abs(shown[left]))).astype(int)
    extreme = np.abs(magnitudes) > 14
    shown[left[extreme]] = single[left[extreme]].astype(str).astype(float)
    left, magnitudes = left[~extreme], magnitudes[~extreme]
    for digits in range(6, 10):  # every decimal of six digits has a value of its own, and nine tell any two apart
        decimals = digits - 1 - magnitudes
        up, down = POWERS[np.maximum(decimals, 0)], POWERS[np.maximum(-decimals, 0)]
        rounded = np.rint(shown[left] * up / down) * down / up
        same = rounded.astype(np.float32) == single[left]
        shown[left[same]] = rounded[same]
        left, magnitudes = left[~same], magnitudes[~same]
    return shown
