"""What all checks share: their outcomes, and how the chance of a false alarm is divided."""

from collections.abc import Iterable
from statistics import NormalDist
from typing import Literal

import numpy as np

from detect.arrays import Floats

Outcome = Literal["fail", "open", "skipped", "pass"]
WORST_FIRST: tuple[Outcome, ...] = ("fail", "open", "skipped", "pass")
ROUNDING = 1e-12  # a figure on the very edge of a limit is within it
# The share of the false alarms that each check may raise. The fifth accuses no one by itself.
SHARES_OF_FALSE_ALARMS = {"gap": 0.55, "errors": 0.2, "subgroups": 0.2, "fidelity": 0.05}


def worst_of(outcomes: Iterable[Outcome]) -> Outcome:
    """The worst of these outcomes. With none, nothing was found at fault."""
    return min(outcomes, key=WORST_FIRST.index, default="pass")


def divided(level: float, sizes: Floats) -> Floats:
    """The level of each of several comparisons, which have these sizes in rows. They add up to `level`.

    Half is divided equally and half by size, so that neither many small groups nor one large one takes it all.
    """
    return level * (1 / len(sizes) + sizes / sizes.sum()) / 2


def critical_values(levels: Floats) -> Floats:
    """For each level, the number of standard errors that noise exceeds, either way, just so often."""
    return np.array([-NormalDist().inv_cdf(level / 2) for level in levels.tolist()])
